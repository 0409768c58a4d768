/* Is the array fit to accept? Its condition opens the conclusion, and the verdict closes it. */
#include "probes/raid/report.h"

#include <math.h>

#include "core/engine/measure.h"

static uint32_t measured_missing(const struct raid_state *raid)
{
    return raid->layout.outcome == LAYOUT_FOUND ? raid->layout.missing : 0;
}

/* As a bit for each. The array is whole all the same if a spare took over, or it is the journal. */
static uint64_t failed_disks(const struct array_disks *disks)
{
    uint64_t failed = 0;
    for (size_t i = 0; i < disks->count; i++)
        failed |= (uint64_t)(disks->at[i].state == MEMBER_FAILED) << i;
    return failed;
}

/* Such as "/dev/sdc (slot 1) and /dev/sdd (slot 2)". False if `which` has no bit. */
static bool add_disk_names(struct text *text, const struct array_disks *disks, uint64_t which)
{
    for (size_t i = 0; i < disks->count; i++) {
        if (!(which >> i & 1))
            continue;
        array_disk_name(text, &disks->at[i]);
        text_add(text, which >> i > 1 ? " and " : "");
    }
    return which != 0;
}

static void add_disks_in_state(struct text *text, const struct array_disks *disks,
                               enum member_state state, const char *words)
{
    for (const struct array_disk *disk = disks->at; disk < disks->at + disks->count; disk++) {
        if (disk->state != state)
            continue;
        text_add(text, "; ");
        array_disk_name(text, disk);
        text_add(text, " %s", words);
    }
}

static void add_empty_slots(struct text *text, const struct array_disks *disks)
{
    for (int slot = 0; slot < (int)disks->condition.slots && disks->count < ARRAY_DISKS_MAX;
         slot++) {
        bool taken = false;
        for (size_t i = 0; i < disks->count; i++)
            taken |= disks->at[i].slot == slot && disks->at[i].state != MEMBER_FAILED;
        if (!taken)
            text_add(text, "; slot %d is empty", slot);
    }
}

static void lead_with_condition(const struct array_disks *disks, struct result *result)
{
    struct text text = {0};
    text_add(&text, "%s is ", disks->name);
    if (disks->condition.degraded)
        text_add(&text, "DEGRADED%s", disks->condition.activity ? " and " : "");
    if (disks->condition.activity)
        text_add(&text, "%s", disks->condition.activity);
    if (disks->condition.activity && isfinite(disks->condition.progress))
        text_add(&text, " (%s done)", show(UNIT_FRACTION, disks->condition.progress).text);
    if (disks->condition.degraded) {
        text_add(&text, ": it lacks %u of its %u members", disks->condition.degraded,
                 disks->condition.slots);
        add_empty_slots(&text, disks);
    }
    add_disks_in_state(&text, disks, MEMBER_FAILED, "has failed");
    add_disks_in_state(&text, disks, MEMBER_REBUILDING, "is being filled");
    result_conclude(result, "%s.", text_string(&text));
    text_free(&text);
}

void raid_report_condition(const struct raid_state *raid, struct result *result)
{
    const struct array_disks *disks = &raid->disks;
    const char *path = raid->job.route.target->path;
    const bool mapped = raid->layout.outcome == LAYOUT_FOUND;
    FIELDS_SAVE(result_find(result, "state", json_object()),
                field_number("degraded", NULL, UNIT_COUNT,
                             *disks->name ? (double)disks->condition.degraded : NAN),
                field_text("sync_action", NULL, disks->condition.sync_action),
                field_number("measured_missing", NULL, UNIT_COUNT,
                             mapped ? (double)raid->layout.missing : NAN));
    if (disks->condition.degraded || disks->condition.activity)
        lead_with_condition(disks, result);
    else if (measured_missing(raid))
        result_conclude(result,
                        "%s seems DEGRADED: the chunks of %u of its %u members are read from all "
                        "the others.",
                        path, raid->layout.missing, raid->layout.columns);
    if (disks->condition.degraded || measured_missing(raid))
        result_warn(result, "degraded",
                    "%s: these are the figures of a degraded array. To see the cost, compare "
                    "this run with a healthy one",
                    path);
    if (disks->condition.activity)
        result_warn(result, "rebuilding", "%s: %s is %s, which slows every figure here", path,
                    disks->name, disks->condition.activity);
}

static void report_slow(const struct raid_state *raid, struct text *name, bool named,
                        const char *how, struct result *result)
{
    result_warn(result, "slow-member", "%s: %s %s", raid->job.route.target->path, text_string(name),
                how);
    result_conclude(result, "Do not accept it yet: %s is slow. %s", text_string(name),
                    named ? "Check its cable and its health, or replace it."
                          : "The system does not tell which disk that is: look for errors in the "
                            "controller's own tool before you pull one.");
    text_free(name);
}

/* Timing's own order of members is no slot number, so it is never given as a name. */
static bool report_slow_members(const struct raid_state *raid, struct result *result)
{
    const struct members *members = &raid->members;
    const struct disk_latencies *latencies = &raid->latencies;
    bool any = latencies->slow != 0;
    char how[64];
    for (size_t i = 0; i < raid->disks.count; i++) {
        struct text name = {0};
        if (!add_disk_names(&name, &raid->disks, latencies->slow & UINT64_C(1) << i))
            continue;
        text_format(how, sizeof how, "takes %s as long for a read as its peers",
                    show(UNIT_RATIO, latencies->read_ns[i] / latencies->typical_ns).text);
        report_slow(raid, &name, true, how, result);
    }
    for (uint32_t i = 0; members->known && i < raid->layout.columns; i++) {
        const uint64_t which = members->disks[i];
        if (!members->slow[i] || which & latencies->slow)
            continue;
        struct text name = {0};
        text_add(&name, which & (which - 1) ? "the mirror of " : "");
        if (!add_disk_names(&name, &raid->disks, which))
            text_add(&name, "the member that holds byte %s",
                     show_count(raid->job.offset + layout_column_offset(&raid->layout, i)).text);
        text_format(how, sizeof how, "reads at %s of its peers' rate",
                    show(UNIT_FRACTION, members->iops[i] / members->typical_iops).text);
        report_slow(raid, &name, which != 0, how, result);
        any = true;
    }
    return any;
}

static const char *conclude_untimed(const struct raid_state *raid, struct result *result)
{
    const struct array_disks *disks = &raid->disks;
    if (disks->count > 1)
        result_conclude(result,
                        "%s members could not be timed one by one, so a slow one would not show. "
                        "To look for it: strata compare %s %s%s",
                        *disks->name ? "The kernel reports no fault, but the" : "The",
                        disks->at[0].node, disks->at[1].node, disks->count > 2 ? " ..." : "");
    return "inconclusive";
}

static void conclude_failed(const struct array_disks *disks, struct result *result)
{
    struct text names = {0};
    add_disk_names(&names, disks, failed_disks(disks));
    result_conclude(result, "Do not accept it: %s failed. Replace what failed, and run this again.",
                    text_string(&names));
    text_free(&names);
}

static const char *conclude(const struct raid_state *raid, bool disagrees, struct result *result)
{
    const struct array_disks *disks = &raid->disks;
    const bool slow = report_slow_members(raid, result);
    if (disks->condition.activity)
        result_conclude(result, "Do not accept it yet: run this again when %s has finished.",
                        disks->name);
    else if (disks->condition.degraded || measured_missing(raid))
        result_conclude(
            result,
            "Do not accept it: %sreplace what is missing, let it rebuild, and run this again.",
            disks->condition.degraded ? "" : "ask the controller which disk has failed, ");
    else if (failed_disks(disks))
        conclude_failed(disks, result);
    if (disks->condition.degraded || measured_missing(raid) || failed_disks(disks))
        return "degraded";
    if (disks->condition.activity || slow)
        return slow ? "slow-member" : "rebuilding";
    if ((!raid->members.known && !(raid->latencies.known && *disks->name)) || raid->failed)
        return raid->failed ? "inconclusive" : conclude_untimed(raid, result);
    if (raid->scaling_flags[0] & QUALITY_CACHED)
        return "inconclusive";
    if (disagrees) {
        result_conclude(result, "No member is missing or slow, but check how the array was built "
                                "before you accept it: timing contradicts what is declared.");
        return "disagreement";
    }
    result_conclude(result, "Fit to accept: no member is missing, and none %s.",
                    raid->members.known ? "is slower than the rest"
                                        : "takes twice as long for a read as the rest");
    return "healthy";
}

void raid_report_verdict(const struct raid_state *raid, bool disagrees, struct result *result)
{
    result_find(result, "verdict", json_text(conclude(raid, disagrees, result)));
}
