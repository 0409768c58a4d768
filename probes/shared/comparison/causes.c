/* Holding each candidate against the fastest, in the workload in which it trails most. */
#include "probes/shared/comparison/causes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "probes/shared/comparison/blame.h"
#include "probes/shared/comparison/costs.h"
#include "probes/shared/comparison/differences.h"
#include "probes/shared/comparison/pairs.h"

#define CAUSES_TOLD 5

struct trailer {
    struct pair pair; /* its baseline is the leader */
    struct gap_evidence evidence;
    enum gap_cause cause;
};

static bool is_named(const struct row *row, const char *name)
{
    return row->id.name && strcmp(row->id.name, name) == 0;
}

/* The two that leave the media out are evidence, and no work of anyone's. */
static bool is_work(const struct row *row)
{
    return row->metric == METRIC_IOPS && !is_named(row, "command") && !is_named(row, "cached");
}

/* By the geometric mean of its rates, each over the row's best. */
static size_t find_leader(const struct comparison *comparison)
{
    size_t leader = NOBODY;
    double most = -INFINITY;
    for (size_t i = 0; i < comparison->candidate_count; i++) {
        double sum = 0, rows = 0;
        for (size_t k = 0; k < comparison->row_count; k++) {
            const struct row *row = &comparison->rows[k];
            const struct score *own = row_score(row, i);
            if (!is_work(row) || !own || own->odd || row->score_count < 2)
                continue;
            double best = 0;
            for (size_t j = 0; j < row->score_count; j++)
                best = fmax(best, row->scores[j].estimate.value);
            sum += log(own->estimate.value / best);
            rows++;
        }
        if (!comparison->candidates[i].trouble && sum / rows > most) {
            leader = i;
            most = sum / rows;
        }
    }
    return leader;
}

bool causes_apply(const struct comparison *comparison)
{
    return find_leader(comparison) != NOBODY;
}

/* Its row is NULL unless the candidate is certainly slower in some. */
static struct pair widest_gap(const struct comparison *comparison, size_t leader, size_t candidate)
{
    struct pair widest = {0};
    size_t judged = 0;
    for (size_t i = 0; i < comparison->row_count; i++)
        judged += is_work(&comparison->rows[i]) ? comparison->candidate_count - 1 : 0;
    for (const struct row *row = comparison->rows; row < comparison->rows + comparison->row_count;
         row++) {
        struct pair pair = {row, row_score(row, leader), row_score(row, candidate)};
        if (!is_work(row) || !pair.baseline || !pair.other)
            continue;
        pair_judge(comparison, &pair, row_confidence(judged));
        if (pair.verdict == STANDING_SLOWER &&
            (!widest.row || pair.speed.value < widest.speed.value))
            widest = pair;
    }
    return widest;
}

static const struct row *find_row(const struct comparison *comparison, const char *name)
{
    for (const struct row *row = comparison->rows; row < comparison->rows + comparison->row_count;
         row++)
        if (row->metric <= METRIC_LATENCY && is_named(row, name) && row->id.depth == 1)
            return row;
    return NULL;
}

static double time_in(const struct row *row, size_t candidate)
{
    const struct score *score = row ? row_score(row, candidate) : NULL;
    return !score                       ? NAN
           : row->metric == METRIC_IOPS ? 1e9 / score->estimate.value
                                        : score->estimate.value;
}

static struct side_times times_of(const struct comparison *comparison, const struct row *row,
                                  const struct score *score)
{
    const size_t who = score->candidate;
    struct side_times times = {time_in(find_row(comparison, "command"), who),
                               time_in(find_row(comparison, "cached"), who),
                               time_in(find_row(comparison, "seek"), who),
                               time_in(row, who),
                               score->costs ? score->costs->cpu.ns : NAN,
                               score->costs && score->costs->cpu.grade == CPU_COST_LEAST,
                               .queue_depth = NAN};
    struct graph *graph = candidate_graph(&comparison->candidates[who]);
    EACH_NODE (node, graph->nodes) {
        const struct queue_limits *queue = &node->queue;
        const bool by_requests = node->kind == NODE_DISK && queue->requests > 0 &&
                                 (!queue->device_depth || queue->requests < queue->device_depth);
        if (by_requests || queue->device_depth > 0) {
            times.queue_depth = fmax(0, times.queue_depth) +
                                (double)(by_requests ? queue->requests : queue->device_depth);
            times.queue_setting = by_requests ? "nr_requests" : "queue_depth";
        }
        times.on_volume |= node->kind == NODE_DM || node->kind == NODE_MD;
        times.programmed_io |= text_starts_with(node->link.mode, "PIO");
    }
    graph_free(graph);
    return times;
}

static struct dearer_part dearer_in(const struct pair *pair)
{
    return dearest_part(pair->baseline->costs->split, pair->other->costs->split);
}

/* Under a file lies a filesystem too, which these workloads cannot tell from the rest. */
static struct trailer examine(const struct comparison *comparison, struct pair pair)
{
    const struct row *command = find_row(comparison, "command");
    struct trailer trailer = {
        pair,
        {times_of(comparison, pair.row, pair.other), times_of(comparison, pair.row, pair.baseline),
         (double)pair.row->id.record_bytes, (double)pair.row->id.depth * pair.row->id.threads,
         command && strcmp(command->id.op, "ping") == 0}};
    const struct cpu_part *part =
        pair.baseline->costs && pair.other->costs ? dearer_in(&pair).part : NULL;
    trailer.evidence.dearer_above = part && part->layer <= CPU_SYSTEM;
    const struct candidate *candidates = comparison->candidates;
    if (strcmp(candidate_fact(&candidates[pair.other->candidate], "kind"), "disk") == 0 &&
        strcmp(candidate_fact(&candidates[pair.baseline->candidate], "kind"), "disk") == 0)
        trailer.cause = gap_cause(&trailer.evidence);
    return trailer;
}

static const struct {
    const char *key, *words;
} places[] = {
    [GAP_UNPLACED] = {NULL},
    [GAP_PROCESSOR] = {"driver", "the driver"},
    [GAP_SYSTEM] = {"system", "the system above the driver"},
    [GAP_PROGRAMMED_IO] = {"controller", "the controller and link"},
    [GAP_COMMAND] = {"controller", "the controller and link"},
    [GAP_TRANSFER] = {"controller", "the controller and link"},
    [GAP_QUEUE] = {"controller", "the controller and link"},
    [GAP_MEDIA] = {"disk", "the disk"},
    [GAP_UNCACHED] = {"device", "the controller and link, or in the disk"},
    [GAP_SCALING] = {"device", "the controller and link, or in the disk"},
};

/* "The driver" alone would be taken for the controller's. */
static const char *place_of(const struct trailer *trailer)
{
    const struct cpu_part *part =
        trailer->cause == GAP_PROCESSOR ? dearer_in(&trailer->pair).part : NULL;
    /* That limit is the card's by default, but anybody may lower it. */
    if (trailer->cause == GAP_QUEUE &&
        strcmp(trailer->evidence.slow.queue_setting, "nr_requests") == 0)
        return "the queue";
    if (trailer->cause == GAP_PROCESSOR && !part && trailer->evidence.slow.on_volume)
        return "the driver of a volume or of its disks";
    return part && part->layer == CPU_VOLUME  ? "the driver of a volume"
           : part && part->layer == CPU_BLOCK ? "the block layer"
                                              : places[trailer->cause].words;
}

static void add_against(struct text *out, const char *what, double slow_ns, double fast_ns)
{
    text_add(out, "%s takes %s, against %s", what, show(UNIT_NS, slow_ns).text,
             show(UNIT_NS, fast_ns).text);
}

static void add_reason(struct text *out, const struct trailer *trailer)
{
    const struct side_times *slow = &trailer->evidence.slow, *fast = &trailer->evidence.fast;
    if (trailer->cause == GAP_PROCESSOR || trailer->cause == GAP_SYSTEM) {
        const struct dearer_part dearer = dearer_in(&trailer->pair);
        text_add(out, "a request takes %s of processor time, against %s%s",
                 show(UNIT_NS, slow->cpu_ns).text, show(UNIT_NS, fast->cpu_ns).text,
                 fast->cpu_is_bound ? " or more" : "");
        if (dearer.part)
            text_add(out, ", with %s in %s", show(UNIT_NS, dearer.other_ns).text,
                     dearer.part->name);
    } else if (trailer->cause == GAP_PROGRAMMED_IO) {
        text_add(out, "its transfer mode is PIO");
    } else if (trailer->cause == GAP_COMMAND) {
        add_against(out, trailer->evidence.pinged ? "a command with no data" : "a cached sector",
                    slow->command_ns, fast->command_ns);
    } else if (trailer->cause == GAP_TRANSFER) {
        add_against(out, "128 KiB from the drive's cache", slow->cached_ns, fast->cached_ns);
    } else if (trailer->cause == GAP_QUEUE) {
        text_add(out, "the disk is given only %.0f at a time (%s)", slow->queue_depth,
                 slow->queue_setting);
    } else if (trailer->cause == GAP_MEDIA) {
        text_add(out, "commands, cached transfers and processor time explain under half of it");
    } else {
        text_add(out,
                 trailer->cause == GAP_SCALING
                     ? "it gains less from a queue. Swap the disks to tell which"
                     : "a second read is no quicker than the first. Swap the disks to tell which");
    }
}

static void conclude(const struct comparison *comparison, const struct trailer *trailer,
                     struct result *result)
{
    const struct pair *pair = &trailer->pair;
    struct text *out = arena_text(&result->arena);
    if (trailer->cause == GAP_PROCESSOR && json_array_size(finding_list(result, "dearer")) > 0) {
        result_conclude(result, "So the difference in speed lies in %s.", place_of(trailer));
        return;
    }
    const bool told = comparison->candidate_count == 2; /* who is slower, and by how much */
    if (told)
        text_add(out, "In %s, the", pair->row->label);
    else
        text_add(out, "%s trails %s most in %s (%s the speed).",
                 comparison->candidates[pair->other->candidate].name,
                 comparison->candidates[pair->baseline->candidate].name, pair->row->label,
                 show(UNIT_RATIO, pair->speed.value).text);
    if (trailer->cause != GAP_UNPLACED) {
        text_add(out, "%s difference lies in %s: ", told ? "" : " The", place_of(trailer));
        add_reason(out, trailer);
        text_add(out, ".");
    }
    result_conclude(result, "%s", text_string(out));
}

static int slowest_last(const void *left, const void *right)
{
    const struct pair *a = &((const struct trailer *)left)->pair;
    const struct pair *b = &((const struct trailer *)right)->pair;
    return (a->speed.value < b->speed.value) - (a->speed.value > b->speed.value);
}

static void conclude_whole(const struct comparison *comparison, size_t leader,
                           const struct trailer *trailers, size_t count, struct result *result)
{
    const struct candidate *first = &comparison->candidates[leader];
    size_t sound = 0;
    for (size_t i = 0; i < comparison->candidate_count; i++)
        sound += !comparison->candidates[i].failure && !comparison->candidates[i].trouble;
    if (count == 0) {
        result_conclude(result,
                        "%s has the best rates, but the rounds vary too much to say where a "
                        "difference lies; a longer --time or more --rounds would tell.",
                        first->name);
        return;
    }
    report_differences_of_ends(result, first,
                               &comparison->candidates[trailers[count - 1].pair.other->candidate],
                               !comparison_is_tabled(comparison));
    if (count + 1 == sound)
        result_conclude(result, "%s is the fastest overall.", first->name);
    else
        result_conclude(
            result,
            "%s has the best rates; its lead over %zu of the other %zu is within the noise.",
            first->name, sound - 1 - count, sound - 1);
}

void causes_conclude(const struct comparison *comparison, bool whole, struct result *result)
{
    const size_t leader = find_leader(comparison);
    if (leader == NOBODY)
        return;
    struct trailer *trailers =
        arena_allocate(&result->arena, comparison->candidate_count, sizeof *trailers);
    size_t count = 0, unplaced = 0;
    for (size_t i = 0; i < comparison->candidate_count; i++) {
        const struct pair gap = i == leader || comparison->candidates[i].trouble
                                    ? (struct pair){0}
                                    : widest_gap(comparison, leader, i);
        if (gap.row)
            trailers[count++] = examine(comparison, gap);
    }
    qsort(trailers, count, sizeof *trailers, slowest_last);
    if (whole)
        conclude_whole(comparison, leader, trailers, count, result);
    for (const struct trailer *at = trailers; at < trailers + count; at++) {
        FIELDS_SAVE(candidate_record(&comparison->candidates[at->pair.other->candidate],
                                     finding_list(result, "causes")),
                    field_count("leader", NULL, UNIT_COUNT, leader),
                    field_text("workload", NULL, at->pair.row->workload),
                    field_number("ratio", NULL, UNIT_RATIO, at->pair.speed.value),
                    field_text("lies_in", NULL, places[at->cause].key));
        unplaced += at->cause == GAP_UNPLACED;
        if ((whole || at->cause != GAP_UNPLACED) && trailers + count - at <= CAUSES_TOLD)
            conclude(comparison, at, result);
    }
    if (whole && unplaced > 0)
        result_conclude(result, "To tell the controller from the disk, compare the disks "
                                "themselves, with no options for the workload.");
}
