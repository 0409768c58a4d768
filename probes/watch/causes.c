/* The sentences that name a culprit, each also an entry of the finding "causes". */
#include "probes/watch/report.h"

#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/result/field.h"
#include "probes/watch/own_work.h"
#include "probes/watch/stalls.h"

#define THROTTLE_TOLD_SHARE 0.2
#define BACKLOG_LEAST_SHARE 0.5 /* of a limit: the kernel rounds low ones down */
#define BACKLOG_MOST_SHARE 1.25
#define FREEZE_TOLD_NS 200000000

static void add_cause(struct result *result, const char *kind, const char *name,
                      const struct node *device)
{
    FIELDS_SAVE(
        json_push(json_object_get(result_part(result, "findings"), "causes"), json_object()),
        field_text("kind", NULL, kind), field_text("name", NULL, name),
        field_text("device", NULL, device->name));
}

/* "cron.service (tar)", or of a program that goes by its own name "tar (4711)". */
static const char *service_title(struct result *result, const struct process *sum)
{
    return strcmp(sum->service.name, sum->name) == 0
               ? arena_format(&result->arena, "%s (%u)", sum->name, sum->pid)
               : arena_format(&result->arena, "%s (%s)", sum->service.name, sum->name);
}

static void conclude_neighbour(const struct analysis *analysis, struct result *result)
{
    const struct neighbour *found = &analysis->neighbour;
    if (!found->found) {
        result_find(result, "neighbour", json_null());
        return;
    }
    const struct process *victim = &found->victim, *culprit = &found->culprit;
    const struct watched_level *level = &analysis->sample->topology->levels[found->level];
    FIELDS_SAVE(
        result_find(result, "neighbour", json_object()),
        field_count("pid", NULL, UNIT_COUNT, culprit->pid), field_text("name", NULL, culprit->name),
        field_text("service", NULL, culprit->service.name),
        field_count("victim_pid", NULL, UNIT_COUNT, victim->pid),
        field_text("victim_name", NULL, victim->name),
        field_text("victim_service", NULL, victim->service.name),
        field_text("device", NULL, level->node->name), field_flag("queued", NULL, found->queued));
    add_cause(result, "neighbour", culprit->service.name, level->node);
    result_conclude(result, "%s %s %s, which sends %s of the requests to %s and %s of the bytes.",
                    service_title(result, victim),
                    found->queued   ? "waits in the queue behind"
                    : level->volume ? "shares a busy volume with"
                                    : "shares a busy disk with",
                    service_title(result, culprit), show(UNIT_FRACTION, found->request_share).text,
                    level->node->label, show(UNIT_FRACTION, found->byte_share).text);
}

static void conclude_own_work(const struct analysis *analysis, struct result *result)
{
    const struct sample *sample = analysis->sample;
    if (analysis->worker == NOWHERE)
        return;
    const struct node *volume = sample->topology->levels[analysis->worker].node;
    const struct own_work *work = &sample->works[analysis->worker];
    const struct node_title name = own_work_name(sample, analysis->worker);
    const struct shown rate =
        show(UNIT_BYTES_PER_S,
             (double)(work->read_bytes + work->write_bytes) * 1e9 / (double)sample->elapsed_ns);
    const bool array = strcmp(volume->type, "snapshot") != 0;
    add_cause(result, array ? "array" : "snapshot", name.text, volume);
    if (array)
        result_conclude(
            result,
            "%s moves %s over all members, and has %s of the time that requests spend in them. To "
            "slow it, %s.%s",
            name.text, rate.text,
            show(UNIT_FRACTION, own_work_share(sample, analysis->worker)).text,
            volume->kind == NODE_MD
                ? arena_format(
                      &result->arena,
                      "set /sys/block/%s/md/sync_speed_max below the speed in /proc/mdstat",
                      volume->name)
                : "use lvchange --maxrecoveryrate",
            strcmp(work->action, "recover") == 0 ? " The array then lacks redundancy for longer."
                                                 : "");
    else
        result_conclude(result,
                        "Writes wait while the old data is copied to the snapshot %s, which moves "
                        "%s. That lasts until the snapshot is removed.",
                        node_title(volume).text, rate.text);
}

/* A limit below a volume holds bios that no longer show whose they are: its owner is the one. */
static const struct process *find_throttled(const struct processes *loads, size_t level)
{
    const struct process *most = NULL, *limited = NULL;
    for (const struct process *load = loads->at; load < loads->at + loads->count; load++) {
        if (!load->foreign && load->level == level &&
            load->throttled_ns > (most ? most->throttled_ns : 0))
            most = load;
        if (*load->service.limit.value && load->service.limited_level == level &&
            (!limited || (limited->foreign && !load->foreign)))
            limited = load;
    }
    return most ? most : limited;
}

/* The busiest other user of the paths, if no limit holds it; else NULL. */
static const struct process *find_unthrottled(const struct processes *loads,
                                              const struct process *held)
{
    for (const struct process *load = loads->at; load < loads->at + loads->count; load++)
        if (!load->foreign && !load->kernel_thread &&
            strcmp(load->service.name, held->service.name) != 0)
            return load->throttled_ns || *load->service.limit.value ? NULL : load;
    return NULL;
}

static const char *limit_in_words(struct result *result, const struct topology *topology,
                                  const struct service *service)
{
    return arena_format(&result->arena, "the io.max of %s sets %s on %s", service->limit.cgroup,
                        service->limit.value, topology->levels[service->limited_level].node->label);
}

/*
 * Bios are seen to meet a limit. Those that enter its level unseen, and at its rate, have waited
 * there since before the watch. Writeback that no limit applies to is unseen too, but has any rate.
 */
static bool is_backlog(const struct analysis *analysis, const struct process *load)
{
    const struct processes *loads = analysis->loads;
    const double seconds = (double)analysis->sample->elapsed_ns / 1e9;
    struct process sum = {0};
    if (!*load->service.limit.value || load->level != load->service.limited_level)
        return false;
    for (const struct process *part = loads->at; part < loads->at + loads->count; part++)
        if (part->level == load->level && strcmp(part->service.name, load->service.name) == 0)
            process_add(&sum, part);
    const double share = cgroup_limit_share(
        &load->service.limit, sum.write_bytes > sum.read_bytes, (double)sum.ios / seconds,
        (double)max_u64(sum.write_bytes, sum.read_bytes) / seconds);
    return sum.throttled_ns == 0 && share >= BACKLOG_LEAST_SHARE && share <= BACKLOG_MOST_SHARE;
}

static void conclude_backlog(const struct analysis *analysis, struct result *result)
{
    const struct sample *sample = analysis->sample;
    const struct process *load = analysis->loads->at, *const end = load + analysis->loads->count;
    while (load < end && (!is_backlog(analysis, load) || find_unthrottled(analysis->loads, load)))
        load++;
    if (load == end || !sample->throttles_traced)
        return;
    add_cause(result, "throttle", load->service.name, sample->topology->levels[load->level].node);
    result_conclude(result,
                    "%s is held back by its cgroup, which is still letting go of requests from "
                    "before the watch: %s.",
                    load->service.name, limit_in_words(result, sample->topology, &load->service));
}

static void conclude_throttle(const struct analysis *analysis, struct result *result)
{
    const struct topology *topology = analysis->sample->topology;
    size_t level = NOWHERE;
    enum io_class worst = CLASS_READ;
    double most = THROTTLE_TOLD_SHARE;
    for (enum io_class class = 0; class < WORKLOADS; class ++)
        for (size_t i = 0; i < topology->level_count; i++) {
            const struct latency_split *split = &analysis->splits[class];
            const double share = split->levels[i].throttled / iostat_mean_ns(&split->timed);
            if (share >= most && analysis->attributions[class]->blame != BLAME_NOTHING)
                most = share, level = i, worst = class;
        }
    const struct process *held = level == NOWHERE ? NULL : find_throttled(analysis->loads, level);
    if (!held) {
        conclude_backlog(analysis, result);
        return;
    }
    const struct service *service = &held->service;
    const struct process *spared = find_unthrottled(analysis->loads, held);
    const bool own = spared && held->throttled_ns > 0; /* the split's mean is over both */
    add_cause(result, "throttle", service->name, topology->levels[level].node);
    result_conclude(
        result, "%s is held back by its cgroup, %s for each %s: %s.%s", service_title(result, held),
        show(UNIT_NS, own ? (double)held->throttled_ns / (double)held->ios
                          : analysis->splits[worst].levels[level].throttled)
            .text,
        own ? "request" : class_name(worst),
        *service->limit.value ? limit_in_words(result, topology, service)
                              : arena_format(&result->arena,
                                             "see io.max (in version 1, blkio.throttle) in the "
                                             "group that /proc/%u/cgroup names",
                                             held->pid),
        spared ? arena_format(&result->arena, " %s is not held.", service_title(result, spared))
               : "");
}

/* A member that is a volume tells nobody which disk to look at. */
static void conclude_slow_member(const struct node *member, struct slow_member slow,
                                 struct result *result)
{
    const struct node *disk = node_sole_disk(member);
    const char *place = disk && disk != member
                            ? arena_format(&result->arena, ", on %s,", node_title(disk).text)
                            : "";
    add_cause(result, "member", member->label, member);
    result_conclude(
        result,
        "%s%s is %.1f times slower than the other members: %s, its %ss take %s and theirs %s.",
        node_title(member).text, place, slow.ns / slow.usual_ns,
        slow.alone ? "with no queue" : "with no more load", class_name(slow.class),
        show(UNIT_NS, slow.ns).text, show(UNIT_NS, slow.usual_ns).text);
}

/* No cause, since the disk may be sound. */
static void conclude_laden_member(const struct node *disk, struct slow_member slow,
                                  struct result *result)
{
    result_conclude(result,
                    "%s takes %s for a write and the other members %s, but it also has more to do. "
                    "It is slow, or held to a rate: strata compare on the members tells which.",
                    node_title(disk).text, show(UNIT_NS, slow.ns).text,
                    show(UNIT_NS, slow.usual_ns).text);
}

struct longest {
    uint64_t wait_ns,
        served_ns; /* of a bio, and of what the level did, with attempts that timed out */
    bool throttled;
};

static struct longest longest_at(const struct sample *sample, size_t level)
{
    struct iostat arrivals = {0}, served = {0};
    for (enum io_class class = 0; class < WORKLOADS; class ++) {
        add_arrivals(sample, level, class, &arrivals);
        add_served(sample, level, class, &served);
    }
    return (struct longest){arrivals.max_ns, served.timeouts ? arrivals.max_ns : served.max_ns,
                            arrivals.throttled_ns >= arrivals.max_ns / 2};
}

/* What began before the watch is timed by the kernel alone. */
static void conclude_long_mean(const struct sample *sample, size_t level, struct result *result)
{
    const struct level_use *use = &sample->uses[level];
    const uint64_t ios = use->read_ios + use->write_ios;
    if (sample->topology->levels[level].queued && ios > 0 && use->ns / ios >= STALL_NS / 2)
        result_conclude(result, "Requests to %s took %s on average.",
                        node_title(sample->topology->levels[level].node).text,
                        show_ns(use->ns / ios).text);
}

/*
 * Those that ended are in the means, which do not show that a few requests made them. Where a cause
 * is `known`, it explains them.
 */
static void conclude_long_wait(const struct sample *sample, size_t level, bool known,
                               struct result *result)
{
    const struct topology *topology = sample->topology;
    const struct longest longest = longest_at(sample, level);
    const bool in_disk = topology->levels[level].queued && longest.served_ns >= STALL_NS;
    if (longest.wait_ns < STALL_NS && !known)
        conclude_long_mean(sample, level, result);
    if (longest.wait_ns < STALL_NS || known || (!in_disk && longest.throttled))
        return;
    struct text *backlogs = arena_text(&result->arena);
    for (size_t i = 0; i < topology->level_count; i++) {
        if (i == level || !level_rests_on(topology, level, i))
            continue;
        if (longest_at(sample, i).wait_ns >= longest.wait_ns / 2)
            return;
        if (is_behind_backlog(sample, i, longest.wait_ns))
            text_add(backlogs, "%s%s", backlogs->length ? " and " : ", behind the backlog of ",
                     node_title(topology->levels[i].node).text);
    }
    result_conclude(result, "%s%s kept a request waiting for %s%s.",
                    topology->levels[level].queued && !in_disk ? "The queue of " : "",
                    node_title(topology->levels[level].node).text,
                    show_ns(in_disk ? longest.served_ns : longest.wait_ns).text,
                    text_string(backlogs));
}

static void conclude_stall(const struct sample *sample, size_t level, struct result *result)
{
    const struct node *node = sample->topology->levels[level].node;
    const struct stall *stall = &sample->stalls[level];
    const struct notice stalled = {"stalled", level_target(sample->topology, level), node->name};
    add_cause(result, "stall", node->label, node);
    if (stall->unseen) {
        result_conclude(result,
                        "%s has been suspended for %s or more, which holds up every request.",
                        node_title(node).text, show_ns(stall->oldest_ns).text);
        result_add_warning(result, stalled, "requests that wait for it are in none of the figures");
        return;
    }
    result_conclude(result, "%s%s has held %s for %s or more.", node_title(node).text,
                    sample->uses[level].suspended ? " is suspended, and" : "",
                    stall->count > 1 ? "requests" : "a request", show_ns(stall->oldest_ns).text);
    result_add_warning(result, stalled,
                       "requests that are still in it (%s of them) are in none of the figures",
                       show_count(stall->count).text);
}

static void conclude_freeze(const struct sample *sample, size_t source, struct result *result)
{
    const struct freeze freeze = sample->freezes[source];
    const struct topology *topology = sample->topology;
    const char *path = topology->sources[source].target->path;
    const struct bdev *bdev = topology->bdevs, *const end = bdev + topology->bdev_count;
    while (bdev < end && bdev->source != source)
        bdev++;
    if (freeze.ns < FREEZE_TOLD_NS || bdev == end)
        return;
    add_cause(result, "freeze", path, bdev->node);
    result_conclude(
        result,
        "The filesystem of %s was frozen for %s of the watch%s, as by fsfreeze or for a snapshot. "
        "Writes wait for the thaw.",
        path, show_ns(freeze.ns).text, freeze.lasts ? " and still is" : "");
    result_add_warning(
        result,
        (struct notice){"stalled", topology->sources[source].target_index, bdev->node->name},
        "writes that waited for a thaw are in none of the figures");
}

void conclude_causes(const struct analysis *analysis, struct result *result)
{
    const struct sample *sample = analysis->sample;
    const struct topology *topology = sample->topology;
    const json_t *causes = result_find(result, "causes", json_array());
    conclude_neighbour(analysis, result);
    conclude_own_work(analysis, result);
    conclude_throttle(analysis, result);
    for (size_t i = 0; i < topology->level_count; i++)
        if (analysis->slow.at[i].ns > 0)
            conclude_slow_member(topology->levels[i].node, analysis->slow.at[i], result);
    for (size_t i = 0; json_array_size(causes) == 0 && i < topology->level_count; i++)
        if (analysis->slow.laden[i].ns > 0)
            conclude_laden_member(topology->levels[i].node, analysis->slow.laden[i], result);
    for (size_t i = 0; i < topology->level_count; i++)
        if (!topology->levels[i].aside)
            conclude_long_wait(sample, i, json_array_size(causes) > 0, result);
    for (size_t i = 0; i < topology->level_count; i++)
        if (sample->stalls[i].count > 0)
            conclude_stall(sample, i, result);
    for (size_t i = 0; i < topology->source_count; i++)
        conclude_freeze(sample, i, result);
}
