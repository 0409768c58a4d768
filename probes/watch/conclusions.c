/* The sentences that say where each workload's time goes. */
#include "probes/watch/report.h"

#include <math.h>
#include <string.h>

#include "core/base/units.h"
#include "drivers/graph/slowdowns.h"
#include "probes/watch/own_work.h"

#define SECOND_PLACE_SHARE 0.2
#define QUEUE_TOLD_SHARE 0.1
#define OWN_QUEUE_SHARE 0.25
#define HOT_RATIO 2 /* of an even share */

static bool mounted_sync(const struct topology *topology)
{
    for (size_t i = 0; i < topology->source_count; i++)
        if (mounted_with(topology->sources[i].target->device, "sync"))
            return true;
    return false;
}

static void name_disks(struct text *out, const struct topology *topology,
                       const struct attribution *attribution)
{
    const size_t count = attribution->level_count;
    if (count > LEVELS_NAMED)
        text_add(out, "%zu disks, most of all ", count);
    if (count == 1 || count > LEVELS_NAMED)
        text_add(out, "%s", node_title(topology->levels[attribution->level].node).text);
    else
        for (size_t i = 0; i < count; i++)
            text_add(out, "%s%s",
                     i == 0          ? ""
                     : i + 1 < count ? ", "
                                     : " and ",
                     node_title(topology->levels[attribution->levels[i]].node).text);
}

struct node_title place_in_brief(const struct topology *topology,
                                 const struct attribution *attribution)
{
    static const char *const forms[] = {[BLAME_VOLUME] = "",
                                        [BLAME_THROTTLE] = " throttle",
                                        [BLAME_QUEUE] = " queue",
                                        [BLAME_BLOCK] = " queue",
                                        [BLAME_DEVICE] = ""};
    struct node_title place = {"filesystem"};
    if (attribution->blame > BLAME_FILESYSTEM)
        text_format(place.text, sizeof place.text, "%s%s%s",
                    topology->levels[attribution->level].node->label, forms[attribution->blame],
                    attribution->level_count > 1 ? " and others" : "");
    return place;
}

/* These count as disks, but the time is not their own. */
static const char *stands_for(const struct topology *topology, size_t level)
{
    if (topology->levels[level].node->kind == NODE_LOOP)
        return "the file behind ";
    return level_member_count(topology, level) > 0 ? "the paths of " : "";
}

static void name_place(struct text *out, const struct analysis *analysis,
                       const struct attribution *attribution)
{
    const struct topology *topology = analysis->sample->topology;
    const char *top = top_level_name(topology, analysis->focus);
    switch (attribution->blame) {
    case BLAME_FILESYSTEM:
        if (strcmp(top, "system call") == 0 || strcmp(top, "filesystem") == 0)
            text_add(out, "the %s", top);
        else
            text_add(out, "the filesystem (%s)", top);
        return;
    case BLAME_THROTTLE:
        text_add(out, "a cgroup's throttle on ");
        break;
    case BLAME_QUEUE:
        text_add(out, "the queue of ");
        break;
    case BLAME_BLOCK:
        text_add(out, "the block layer above ");
        break;
    default:
        text_add(out, "%s",
                 attribution->blame == BLAME_DEVICE && attribution->level_count == 1
                     ? stands_for(topology, attribution->level)
                     : "");
        break;
    }
    name_disks(out, topology, attribution);
}

/* Otherwise a list of disks would read as if all were short of speed. */
static void add_hot_disk(struct text *out, const struct analysis *analysis, enum io_class class)
{
    const struct latency_split *split = &analysis->splits[class];
    const struct attribution *first = analysis->attributions[class];
    if (first->blame != BLAME_DEVICE || first->level_count < 2 || analysis->neighbour.found)
        return;
    const struct level_time *time = &split->levels[first->level];
    const double share = (time->own + time->behind) / iostat_mean_ns(&split->timed);
    if (share >= HOT_RATIO * first->share / (double)first->level_count)
        text_add(out, " %s alone has %s.",
                 analysis->sample->topology->levels[first->level].node->label,
                 show(UNIT_FRACTION, share).text);
}

static void add_reason(struct text *out, const struct analysis *analysis, enum io_class class)
{
    const struct topology *topology = analysis->sample->topology;
    const struct latency_split *split = &analysis->splits[class];
    const enum blame blame = analysis->attributions[class][0].blame;
    double behind_ns = 0;
    for (size_t i = 0; i < topology->level_count; i++)
        behind_ns += split->levels[i].behind;
    const double behind = behind_ns / iostat_mean_ns(&split->timed);
    if (blame == BLAME_FILESYSTEM && class == CLASS_WRITE && mounted_sync(topology))
        text_add(out, " It is mounted with sync, so each write waits for its metadata too.");
    else if (is_due_to_worker(analysis, class))
        text_add(out, " There they compete with %s.",
                 own_work_name(analysis->sample, analysis->worker).text);
    else if (blame == BLAME_DEVICE && behind >= QUEUE_TOLD_SHARE && !analysis->neighbour.found)
        text_add(out, " That includes %s in the queue%s.", show(UNIT_FRACTION, behind).text,
                 behind >= OWN_QUEUE_SHARE ? ": more is sent than can be served at once" : "");
    else if (blame == BLAME_BLOCK && analysis->attributions[class][0].share > 0.5 &&
             iostat_mean_ns(&split->timed) > 1e6)
        text_add(out, " The disk was idle meanwhile: look at the scheduler and at io.cost, "
                      "io.latency and writeback throttling.");
}

/* A setting that is known to cost such requests speed, at the level that has their time. */
static void add_setting(struct text *out, const struct analysis *analysis, enum io_class class)
{
    const struct topology *topology = analysis->sample->topology;
    const struct attribution *first = analysis->attributions[class];
    if (class != CLASS_WRITE || (first->blame != BLAME_VOLUME && first->blame != BLAME_DEVICE))
        return;
    for (size_t i = 0; i < topology->source_count; i++) {
        const struct graph *graph = target_graph(topology->sources[i].target);
        const struct node *node = graph_find(graph, topology->levels[first->level].node->name);
        if (node &&
            say_slowdown(graph, first->blame == BLAME_VOLUME ? COST_STRIPE_CACHE : COST_WRITE_CACHE,
                         node, out))
            return;
    }
}

/* With `more`, it leads on to where the time of the others goes. */
static void add_cached(struct text *out, const struct latency_split *split, enum io_class class,
                       bool more)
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

void conclude_workload(const struct analysis *analysis, enum io_class class, struct result *result)
{
    const struct latency_split *split = &analysis->splits[class];
    const struct attribution *attributions = analysis->attributions[class];
    struct text *line = arena_text(&result->arena);
    if (split->ios + split->timed.ios == 0)
        return;
    text_add(line, "%s: ", class_title(class));
    if (split->cached.ios > 0)
        add_cached(line, split, class, attributions->blame != BLAME_NOTHING);
    else if (only_disks_count(analysis->sample, class))
        text_add(line, "counters show only the disks' flushes, which take %s each.",
                 show(UNIT_NS, iostat_mean_ns(&split->timed)).text);
    else if (attributions->blame == BLAME_NOTHING)
        text_add(line, "only %s, too few to tell where the time goes.",
                 show_count(split->timed.ios).text);
    for (size_t i = 0; i < 2 && attributions[i].share >= (i ? SECOND_PLACE_SHARE : 1e-9); i++) {
        text_add(line, i ? ", and %s in " : "%s of the time is in ",
                 show(UNIT_FRACTION, attributions[i].share).text);
        name_place(line, analysis, &attributions[i]);
    }
    if (attributions->blame != BLAME_NOTHING) {
        text_add(line, ".");
        add_reason(line, analysis, class);
        add_hot_disk(line, analysis, class);
        add_setting(line, analysis, class);
    }
    result_conclude(result, "%s", text_string(line));
}

/* A watched device of which the counters tell nothing; else NULL. */
static const struct node *find_uncounted(const struct sample *sample)
{
    const struct topology *topology = sample->topology;
    for (const struct bdev *bdev = topology->bdevs;
         !sample->traced && bdev < topology->bdevs + topology->bdev_count; bdev++)
        if (bdev->source != NOWHERE && !sample->uses[bdev->level].known)
            return bdev->node->whole;
    return NULL;
}

void report_conclusions(const struct analysis *analysis, struct result *result)
{
    const struct sample *sample = analysis->sample;
    uint64_t ios = 0;
    for (enum io_class class = 0; class < WORKLOADS; class ++)
        ios += analysis->splits[class].ios + analysis->splits[class].timed.ios;
    const struct node *uncounted = find_uncounted(sample);
    if (ios == 0 && !uncounted)
        result_conclude(result, "No read, write or sync %sfinished in %s.",
                        analysis->services.count > 0 ? "of those watched " : "",
                        show_ns(sample->elapsed_ns).text);
    else if (ios > 0 && analysis->focus != NOWHERE && sample->topology->source_count > 1)
        result_conclude(result, "Of %zu filesystems and disks, %s suffers the most.",
                        sample->topology->source_count,
                        sample->topology->sources[analysis->focus].target->path);
    for (enum io_class class = 0; class < WORKLOADS; class ++)
        conclude_workload(analysis, class, result);
    if (uncounted)
        result_conclude(
            result, "The kernel counts no request on %s, so where its time goes is not known.%s",
            node_title(uncounted).text,
            uncounted->kind == NODE_MD
                ? " Older ones, such as Linux 5.10, count only those of its members."
                : "");
    conclude_causes(analysis, result);
}
