/* The checks of an array: is it whole, does a member lag, and does its redundancy agree? */
#include "probes/raid/report.h"

#include <math.h>

#include "core/engine/quality_flags.h"
#include "core/result/verdict.h"
#include "probes/shared/array_fault.h"
#include "probes/shared/command.h"
#include "probes/shared/health/card.h"

static uint32_t measured_missing(const struct raid_state *raid)
{
    return raid->layout.outcome == LAYOUT_FOUND ? raid->layout.missing : 0;
}

/* Why a check that was to be made has no outcome. */
static const char *why_untimed(const struct raid_state *raid)
{
    if (raid->failed)
        return "the run ended early";
    if (raid->scaling_flags[0] & QUALITY_CACHED)
        return "memory answered the reads";
    return raid->out_of_time ? "time ran out" : "no members could be told apart";
}

static void add_faults(struct text *text, const struct array_disks *disks)
{
    for (int slot = 0; disks->condition.degraded && disks->count < ARRAY_DISKS_MAX &&
                       slot < (int)disks->condition.slots;
         slot++) {
        bool taken = false;
        for (const struct array_disk *disk = disks->at; disk < disks->at + disks->count; disk++)
            taken |=
                disk->array == disks->array && disk->slot == slot && disk->state != MEMBER_FAILED;
        if (!taken)
            text_add(text, "; slot %d is empty", slot);
    }
    for (size_t i = 0; i < disks->count; i++) {
        const enum member_state state = disks->at[i].state;
        if (state != MEMBER_FAILED && state != MEMBER_REBUILDING)
            continue;
        text_add(text, "; ");
        disks_add_names(text, disks, UINT64_C(1) << i);
        text_add(text, state == MEMBER_FAILED ? " has failed" : " is being filled");
    }
}

/* A disk may have failed in an array that is whole: a spare took over, or it is the journal. */
static void describe_condition(struct text *text, const struct array_disks *disks)
{
    const struct array_condition *condition = &disks->condition;
    text_add(text, "%s is %s", disks->array->label, condition->degraded ? "DEGRADED" : "");
    if (condition->activity)
        text_add(text, "%s%s", condition->degraded ? " and " : "", condition->activity);
    if (condition->activity && isfinite(condition->progress))
        text_add(text, " (%s done)", show(UNIT_FRACTION, condition->progress).text);
    if (condition->degraded)
        text_add(text, ": it lacks %u of its %u members", condition->degraded, condition->slots);
    else if (!condition->activity)
        text_add(text, "complete");
    add_faults(text, disks);
}

/* Returns whether a member is missing or has failed. */
static bool check_members(const struct raid_state *raid, struct result *result)
{
    const struct array_disks *disks = &raid->disks;
    const struct card *card = raid->card;
    const char *card_fault = card ? card_array_fault(card, &result->arena) : NULL;
    const bool known_bad =
        card_fault || disks->condition.degraded || disks_in_state(disks, MEMBER_FAILED);
    const char *activity = card && card->activity ? card->activity : disks->condition.activity;
    const char *name = card ? card->name : disks->array ? disks->array->label : "";
    const bool vouched = disks->array || (card && card->state == LOGICAL_OPTIMAL);
    struct text *state = arena_text(&result->arena);
    if (card_fault)
        text_add(state, "%s", card_fault);
    else if (disks->array)
        describe_condition(state, disks);
    else if (activity)
        text_add(state, "%s is %s", name, activity);
    if (known_bad)
        check_fail(result, CHECK_MEMBERS, RAID_TARGET, "%s", text_string(state));
    else if (activity)
        check_skip(result, CHECK_MEMBERS, RAID_TARGET, "%s", text_string(state));
    else if (measured_missing(raid))
        check_fail(result, CHECK_MEMBERS, RAID_TARGET,
                   "it seems DEGRADED: the chunks of %u of its %u members are read from all the "
                   "others",
                   raid->layout.missing, raid->layout.columns);
    else if (vouched || raid->members.known)
        check_pass(result, CHECK_MEMBERS, RAID_TARGET, "%s shows no missing member",
                   disks->array ? "the kernel"
                   : vouched    ? "the card"
                                : "timing");
    else
        check_skip(result, CHECK_MEMBERS, RAID_TARGET, "%s", why_untimed(raid));

    if (disks->condition.degraded || (measured_missing(raid) && !card_fault))
        result_warn_about(result, RAID_TARGET, "degraded",
                          "these are the figures of a degraded array. To see the cost, compare "
                          "this run with a healthy one");
    else if (known_bad)
        result_warn_about(result, RAID_TARGET, "degraded", "%s", text_string(state));
    if (activity) {
        result_warn_about(result, RAID_TARGET, "rebuilding",
                          "%s is %s, which slows every figure here", name, activity);
        result_conclude(result, "Run this again when %s has finished.", name);
    } else if (known_bad || measured_missing(raid)) {
        result_conclude(result, "%s what has failed, let the array rebuild, and run this again.",
                        known_bad ? "Replace" : "Ask the controller for the disk, replace");
    }
    return known_bad || measured_missing(raid);
}

/* A member that is slower than the rest. */
struct laggard {
    enum operation op;
    uint64_t disks;  /* none if the system does not tell */
    uint32_t column; /* then this is all that is known */
    const char *how;
    bool slight; /* by no more than sound models differ */
};

static bool has_like(const struct array_disks *disks, uint64_t which, uint64_t slow)
{
    for (size_t i = 0; i < disks->count; i++)
        if (which >> i & 1 && disk_peers(disks, i, true) & ~slow)
            return true;
    return which == 0;
}

/*
 * Adds it to `suspects` if a disk of its own model does better. `slow` are all the disks that lag.
 * Timing's own order of members is no slot number, so it is never given as a name.
 */
static void accuse(const struct raid_state *raid, struct laggard laggard, uint64_t slow,
                   struct text *suspects, struct result *result)
{
    const char *check = laggard.op == OP_READ ? CHECK_READS : CHECK_WRITES;
    struct text *text = arena_text(&result->arena);
    text_add(text, laggard.disks & (laggard.disks - 1) ? "the mirror of " : "");
    disks_add_names(text, &raid->disks, laggard.disks);
    if (!laggard.disks)
        text_add(text, "the member that holds byte %s",
                 show_count(raid->job.offset + layout_column_offset(&raid->layout, laggard.column))
                     .text);
    text_add(text, " %s", laggard.how);
    if (!has_like(&raid->disks, laggard.disks, slow)) {
        check_skip(result, laggard.slight ? CHECK_UNLIKE : check, RAID_TARGET,
                   "%s, but they are of another model", text_string(text));
        return;
    }
    const struct notice notice = {
        "slow-member", RAID_TARGET,
        .advice = laggard.disks ? "Check its cable and its health, or replace it"
                                : "The system does not tell which disk that is: look for errors in "
                                  "the controller's own tool before you pull one"};
    result_add_warning(result, notice, "%s", text_string(text));
    text_add(suspects, "%s%s", suspects->length ? "; " : "", text_string(text));
    check_suspect(result, check, RAID_TARGET, "%s", text_string(suspects));
}

static void accuse_lagging(const struct raid_state *raid, const struct lag *lag, enum operation op,
                           struct text *suspects, struct result *result)
{
    const bool of_disks = lag != &raid->column_writes;
    const bool parity = !of_disks && raid->measured.data_members != raid->layout.columns;
    for (uint32_t i = 0; i < ARRAY_DISKS_MAX; i++) {
        if (!(lag->slow >> i & 1))
            continue;
        const char *how = arena_format(&result->arena, "%stakes %s as long for a %s as its peers",
                                       parity ? "or its parity " : "",
                                       show(UNIT_RATIO, lag->ns[i] / lag->peer_ns[i]).text,
                                       op == OP_READ ? "read" : "write");
        accuse(raid, (struct laggard){op, (uint64_t)of_disks << i, i, how}, lag->slow, suspects,
               result);
    }
}

/* This and the next return whether a member is suspect. */
static bool check_reads(const struct raid_state *raid, struct result *result)
{
    const struct members *members = &raid->members;
    const uint32_t columns = members->known ? raid->layout.columns : 0;
    struct text *suspects = arena_text(&result->arena);
    accuse_lagging(raid, &raid->disk_reads, OP_READ, suspects, result);
    uint64_t slow = raid->disk_reads.slow;
    for (uint32_t i = 0; i < columns; i++)
        slow |= members->slow[i] ? members->disks[i] : 0;
    for (uint32_t i = 0; i < columns; i++) {
        if (!members->slow[i] || members->disks[i] & raid->disk_reads.slow)
            continue;
        const char *how =
            arena_format(&result->arena, "reads at %s of its peers' rate",
                         show(UNIT_FRACTION, members->iops[i] / members->typical_iops).text);
        accuse(raid, (struct laggard){OP_READ, members->disks[i], i, how, true}, slow, suspects,
               result);
    }
    if (suspects->length || raid->disk_reads.slow)
        return suspects->length > 0;
    const bool timed = members->known || (raid->disk_reads.known && raid->disks.array);
    if (!timed || raid->scaling_flags[0] & QUALITY_CACHED)
        check_skip(result, CHECK_READS, RAID_TARGET, "%s", why_untimed(raid));
    else
        check_pass(result, CHECK_READS, RAID_TARGET, "no member %s its like",
                   members->known ? "reads slower than" : "takes twice as long for a read as");
    if (!timed && !raid->failed && !raid->out_of_time && raid->disks.count > 1) {
        struct text *words = arena_text(&result->arena);
        for (size_t i = 0; i < raid->disks.count; i++)
            command_add_target(words, raid->disks.at[i].node->path);
        result_conclude(result, "To look for a slow disk: strata compare%s", text_string(words));
    }
    return false;
}

static bool check_writes(const struct raid_state *raid, struct result *result)
{
    const struct lag *lag = raid->column_writes.known ? &raid->column_writes : &raid->disk_writes;
    const bool hidden = !lag->known && raid->cache.kind == CACHE_UNFLUSHABLE;
    if (raid->may_write && !hidden)
        check_declare(result, CHECK_WRITES, RAID_TARGET);
    struct text *suspects = arena_text(&result->arena);
    accuse_lagging(raid, lag, OP_WRITE, suspects, result);
    if (lag->slow)
        return suspects->length > 0;
    if (lag->known)
        check_pass(result, CHECK_WRITES, RAID_TARGET, "none takes twice as long for a write");
    else
        check_skip(result, CHECK_WRITES, RAID_TARGET, "%s",
                   !raid->may_write ? "a member that is slow only at writing shows with --destroy"
                   : hidden         ? "the cache hides how long each member takes for a write"
                                    : why_untimed(raid));
    return false;
}

/* Only the kernel can read each copy and the parity, so this goes by its last check. */
static void check_redundancy(const struct node *array, struct result *result)
{
    const struct array_condition *condition = &array->array;
    const bool parity = array_has_parity(condition);
    if (!*condition->sync_action) /* it has none */
        return;
    if (condition->mismatched_sectors == 0) {
        if (condition->checked && !condition->activity)
            check_pass(result, CHECK_REDUNDANCY, RAID_TARGET,
                       "the last check of %s found no mismatch", array->label);
        else
            check_skip(result, CHECK_REDUNDANCY, RAID_TARGET,
                       "no finished check of %s is on record", array->label);
        return;
    }
    const char *text = arena_format(&result->arena,
                                    "the last check of %s found %s sectors whose %s (mismatch_cnt)",
                                    array->label, show_count(condition->mismatched_sectors).text,
                                    parity ? "parity is wrong" : "copies differ");
    const struct notice notice = {
        "mismatch", RAID_TARGET,
        .advice = parity ? "A rebuild would give wrong data there. Find the cause, then have the "
                           "array repaired and checked again"
                         : "Swap or direct I/O on a mirror can do that harmlessly. Else find the "
                           "cause, then have the array repaired and checked again"};
    result_add_warning(result, notice, "%s", text);
    check_settle(result, parity ? CHECK_FAIL : CHECK_SUSPECT, CHECK_REDUNDANCY, RAID_TARGET, "%s",
                 text);
}

static void check_bad_blocks(const struct node *array, struct result *result)
{
    const char *text = array_bad_blocks(array, &result->arena);
    if (!text)
        return;
    const struct notice notice = {"bad-blocks", RAID_TARGET,
                                  .advice = "Check that member's health, or replace it"};
    result_add_warning(result, notice, "the %s", text);
    check_suspect(result, CHECK_MEMBERS, RAID_TARGET, "the %s", text);
}

void raid_check(const struct raid_state *raid, struct result *result)
{
    const bool disagrees = raid_check_geometry(raid, result);
    const struct array_disks *disks = &raid->disks;
    const bool degraded = check_members(raid, result);
    const bool slow_reads = check_reads(raid, result), slow_writes = check_writes(raid, result);
    const struct write_timing timing = {raid->cache.write_ns + raid->cache.flush_ns,
                                        raid->cache.read_ns};
    if (raid->card)
        card_check_cache(raid->card, timing, RAID_TARGET, result);
    double mismatched = NAN;
    EACH_NODE (device, target_graph(raid->job.route.target)->devices) {
        const struct array_condition *array = &device->whole->array;
        check_redundancy(device->whole, result);
        check_bad_blocks(device->whole, result);
        if (array->checked)
            mismatched = fmax(mismatched, 0) + (double)array->mismatched_sectors;
    }
    FIELDS_SAVE(
        result_find(result, "state", json_object()),
        field_number("degraded", NULL, UNIT_COUNT,
                     disks->array ? (double)disks->condition.degraded : NAN),
        field_text("sync_action", NULL, disks->condition.sync_action),
        field_number("mismatched_sectors", NULL, UNIT_COUNT, mismatched),
        field_number("measured_missing", NULL, UNIT_COUNT,
                     raid->layout.outcome == LAYOUT_FOUND ? (double)raid->layout.missing : NAN));

    static const char *const otherwise[] = {[VERDICT_PASS] = "healthy",
                                            [VERDICT_INCONCLUSIVE] = "inconclusive",
                                            [VERDICT_SUSPECT] = "suspect",
                                            [VERDICT_FAIL] = "suspect"};
    const enum verdict verdict = verdict_of(result, RAID_TARGET, NULL);
    result_find(result, "verdict",
                json_text(degraded                    ? "degraded"
                          : slow_reads || slow_writes ? "slow-member"
                          : mismatched > 0            ? "mismatch"
                          : result_has_warning(result, (struct notice){"rebuilding", RAID_TARGET})
                              ? "rebuilding"
                          : raid->failed ? "inconclusive"
                          : disagrees    ? "disagreement"
                                         : otherwise[verdict]));
    if (verdict == VERDICT_PASS && !raid->failed)
        result_conclude(result, "This is one step of an acceptance test. Whether the array keeps "
                                "data is for verify, stress and powercut to show.");
}
