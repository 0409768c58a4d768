/* The sentences that end a watch. What needs attention most comes last. */
#include "probes/watch/report.h"

#include <math.h>
#include <string.h>

#include "core/base/units.h"

#define SECOND_PLACE_SHARE 0.2
#define OWN_QUEUE_SHARE 0.25

static bool mounted_sync(const struct topology *topology)
{
    for (size_t i = 0; i < topology->source_count; i++)
        if (mounted_with(topology->sources[i].target->device, "sync"))
            return true;
    return false;
}

static void name_disks(struct text *out, const struct topology *topology,
                       const struct verdict *verdict)
{
    if (verdict->level_count > 1)
        text_add(out, "%zu disks", verdict->level_count);
    else
        text_add(out, "%s", level_title(&topology->levels[verdict->level]).text);
}

/* These count as disks, but the time is not their own. */
static const char *stands_for(const struct topology *topology, size_t level)
{
    if (text_starts_with(topology->levels[level].name, "loop"))
        return "the file behind ";
    return level_member_count(topology, level) > 0 ? "the paths of " : "";
}

static void name_place(struct text *out, const struct topology *topology,
                       const struct verdict *verdict)
{
    const char *top = top_level_name(topology);
    switch (verdict->blame) {
    case BLAME_FILESYSTEM:
        if (strcmp(top, "system call") == 0 || strcmp(top, "filesystem") == 0)
            text_add(out, "the %s", top);
        else
            text_add(out, "the filesystem (%s)", top);
        return;
    case BLAME_THROTTLE:
        text_add(out, "a cgroup's throttle (io.max) on ");
        break;
    case BLAME_QUEUE:
        text_add(out, "the queue of ");
        break;
    case BLAME_BLOCK:
        text_add(out, "the block layer above ");
        break;
    default:
        text_add(out, "%s",
                 verdict->blame == BLAME_DEVICE && verdict->level_count == 1
                     ? stands_for(topology, verdict->level)
                     : "");
        break;
    }
    name_disks(out, topology, verdict);
}

static void add_reason(struct text *out, const struct analysis *analysis, enum io_class class)
{
    const struct topology *topology = analysis->sample->topology;
    const struct split *split = &analysis->splits[class];
    const enum blame blame = analysis->verdicts[class][0].blame;
    double behind_ns = 0;
    for (size_t i = 0; i < topology->level_count; i++)
        behind_ns += split->levels[i].behind;
    const double behind = behind_ns / tally_mean_ns(&split->timed);
    if (blame == BLAME_FILESYSTEM && class == CLASS_WRITE && mounted_sync(topology))
        text_add(out, " It is mounted with sync, so each write waits for its metadata too.");
    else if (blame == BLAME_DEVICE && behind >= OWN_QUEUE_SHARE && !analysis->neighbour.victim)
        text_add(out, " That includes %s in the queue: more is sent than can be served at once.",
                 show(UNIT_FRACTION, behind).text);
    else if (blame == BLAME_BLOCK && analysis->verdicts[class][0].share > 0.5 &&
             tally_mean_ns(&split->timed) > 1e6)
        text_add(out, " The disk was idle meanwhile: look at the scheduler and at io.cost, "
                      "io.latency and writeback throttling.");
}

/* With `more`, it leads on to where the time of the others goes. */
static void add_cached(struct text *out, const struct split *split, enum io_class class, bool more)
{
    static const char *const sentences[WORKLOADS][2] = {
        {"the page cache served ", " of them without a wait."},
        {"the page cache took ", " of them without a wait."},
        {"", " of them found nothing to write or flush."}};
    static const char *const others[WORKLOADS] = {" For read-ahead and page faults, ",
                                                  " In writing them out, ", " For other flushes, "};
    const double share =
        (double)split->cached.ios / (double)(split->cached.ios + split->waited.ios);
    text_add(out, "%s%s%s", sentences[class][0],
             split->waited.ios ? show(UNIT_FRACTION, fmin(0.99, share)).text : "all",
             sentences[class][1]);
    if (more)
        text_add(out, "%s", split->by_calls ? " For the rest, " : others[class]);
}

static void conclude_workload(const struct analysis *analysis, enum io_class class,
                              struct result *result)
{
    const struct topology *topology = analysis->sample->topology;
    const struct split *split = &analysis->splits[class];
    const struct verdict *verdicts = analysis->verdicts[class];
    struct text line = {0};
    if (split->ios + split->timed.ios == 0)
        return;
    text_add(&line, "%s: ", class_title(class));
    if (split->cached.ios > 0)
        add_cached(&line, split, class, verdicts->blame != BLAME_NOTHING);
    else if (verdicts->blame == BLAME_NOTHING)
        text_add(&line, "only %s, too few to tell where the time goes.",
                 show_count(split->timed.ios).text);
    for (size_t i = 0; i < 2 && verdicts[i].share >= (i ? SECOND_PLACE_SHARE : 1e-9); i++) {
        text_add(&line, i ? ", and %s in " : "%s of the time is in ",
                 show(UNIT_FRACTION, verdicts[i].share).text);
        name_place(&line, topology, &verdicts[i]);
    }
    if (verdicts->blame != BLAME_NOTHING) {
        text_add(&line, ".");
        add_reason(&line, analysis, class);
    }
    result_conclude(result, "%s", text_string(&line));
    text_free(&line);
}

static void conclude_neighbour(const struct analysis *analysis, struct result *result)
{
    const struct neighbour *found = &analysis->neighbour;
    result_find(result, "neighbour", json_null());
    if (!found->victim)
        return;
    const struct process *victim = found->victim, *culprit = found->culprit;
    const char *disk = analysis->sample->topology->levels[found->disk].name;
    result_find(result, "neighbour",
                json_pack("{so so so so so sb}", "pid", json_count(culprit->pid), "name",
                          json_text(culprit->name), "victim_pid", json_count(victim->pid),
                          "victim_name", json_text(victim->name), "device", json_text(disk),
                          "queued", found->queued));
    result_conclude(result,
                    "%s (%u) %s %s (%u), which sends %s of the requests to %s and %s of the bytes.",
                    victim->name, victim->pid,
                    found->queued ? "waits in the queue behind" : "shares a busy disk with",
                    culprit->name, culprit->pid, show(UNIT_FRACTION, found->request_share).text,
                    disk, show(UNIT_FRACTION, found->byte_share).text);
}

static void conclude_throttled(const struct processes *processes, struct result *result)
{
    const struct process *most = NULL;
    for (const struct process *at = processes->at; at < processes->at + processes->count; at++)
        if (at->chosen && at->throttled_ns > at->ns / 2 &&
            (!most || at->throttled_ns > most->throttled_ns))
            most = at;
    if (most)
        result_conclude(result,
                        "%s (%u) is held back by its cgroup, %s for each request: see io.max in "
                        "the group that /proc/%u/cgroup names.",
                        most->name, most->pid, show_ns(most->throttled_ns / most->ios).text,
                        most->pid);
}

/* A stall shows at every level above its cause. */
static void conclude_stalls(const struct sample *sample, struct result *result)
{
    const struct topology *topology = sample->topology;
    for (size_t i = 0; i < topology->level_count; i++) {
        bool lowest = sample->stalls[i].count > 0;
        for (size_t j = 0; lowest && j < topology->port_count; j++)
            lowest = port_flow_from(&topology->ports[j], i) < 0 ||
                     sample->stalls[topology->ports[j].level].count == 0;
        if (!lowest)
            continue;
        const struct level *level = &topology->levels[i];
        const bool suspended = level->sysfs && sysfs_number(level->sysfs, "dm/suspended", 0);
        result_conclude(result, "%s%s has held %s for up to %s.", level_title(level).text,
                        suspended ? " is suspended, and" : "",
                        sample->stalls[i].count > 1 ? "requests" : "a request",
                        show_ns(sample->stalls[i].oldest_ns).text);
        result_warn(result, "stalled",
                    "requests that are still in %s (%s of them) are in none of the figures",
                    level->name, show_count(sample->stalls[i].count).text);
    }
}

void report_conclusions(const struct analysis *analysis, struct result *result)
{
    const struct sample *sample = analysis->sample;
    uint64_t ios = 0;
    for (enum io_class class = 0; class < WORKLOADS; class ++) {
        conclude_workload(analysis, class, result);
        ios += analysis->splits[class].ios + analysis->splits[class].timed.ios;
    }
    if (ios == 0)
        result_conclude(result, "No read, write or sync finished in %s.",
                        show_ns(sample->elapsed_ns).text);
    for (size_t i = 0; i < sample->topology->level_count; i++)
        if (analysis->slow.ratios[i] > 0)
            result_conclude(result, "%s is %.1f times slower than the other members.",
                            level_title(&sample->topology->levels[i]).text,
                            analysis->slow.ratios[i]);
    conclude_throttled(analysis->processes, result);
    conclude_neighbour(analysis, result);
    conclude_stalls(sample, result);
}
