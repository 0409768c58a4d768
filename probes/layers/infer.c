#include "probes/layers/infer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "probes/layers/estimate.h"

#define CACHED_BELOW 0.5     /* of the bytes asked for reach the device */
#define BUSY_ABOVE 0.25      /* others' requests for each of ours */
#define MISMATCHES_ABOVE 0.1 /* for each good pair */

void samples_add(struct samples *samples, double ns)
{
    if (samples->count == samples->capacity) {
        samples->capacity = 2 * samples->capacity + 1024;
        samples->ns = must_resize(samples->ns, samples->capacity, sizeof ns);
    }
    samples->ns[samples->count++] = ns;
}

void samples_free(struct samples *samples)
{
    free(samples->ns);
    *samples = (struct samples){0};
}

struct round_counts rounds_sum(const struct counted_rounds *counts)
{
    struct round_counts sum = {.top.known = counts->count > 0, .bottom.known = counts->count > 0};
    for (size_t i = 0; i < counts->count; i++) {
        const struct round_counts *round = &counts->rounds[i];
        sum.operations += round->operations;
        sum.bytes += round->bytes;
        sum.elapsed_ns += round->elapsed_ns;
        sum.top = counters_sum(&sum.top, &round->top);
        sum.bottom = counters_sum(&sum.bottom, &round->bottom);
    }
    return sum;
}

static double per(uint64_t amount, uint64_t count)
{
    return count ? (double)amount / (double)count : 0;
}

static void set_cost(struct breakdown *breakdown, enum layer layer, struct interval cost_ns)
{
    breakdown->has[layer] = true;
    breakdown->cost_ns[layer] = cost_ns;
}

static void add_up(struct breakdown *breakdown)
{
    breakdown->total_ns = 0;
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        if (breakdown->has[layer])
            breakdown->total_ns += breakdown->cost_ns[layer].value;
}

double breakdown_share(const struct breakdown *breakdown, enum layer layer)
{
    double sum_ns = 0;
    for (enum layer other = 0; other < LAYER_COUNT; other++)
        if (breakdown->has[other])
            sum_ns += fmax(breakdown->cost_ns[other].value, 0);
    if (layer == LAYER_DEVICE && !breakdown->has[layer] && breakdown->has[LAYER_MEDIA])
        return breakdown_share(breakdown, LAYER_MEDIA) +
               breakdown_share(breakdown, LAYER_CONTROLLER);
    return breakdown->has[layer] && sum_ns > 0 ? fmax(breakdown->cost_ns[layer].value, 0) / sum_ns
                                               : 0;
}

/* The layer whose cost lies outside every other's interval, and theirs outside its own. */
static enum layer clear_leader(const struct breakdown *breakdown)
{
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        const struct interval cost = breakdown->cost_ns[layer];
        const bool sets_pace = layer == LAYER_BLOCK && breakdown->throttled; /* and the noise */
        bool leads = breakdown->has[layer] && cost.low > 0;
        for (enum layer other = 0; leads && other < LAYER_COUNT; other++)
            leads = other == layer || !breakdown->has[other] ||
                    (cost.low > breakdown->cost_ns[other].value &&
                     (sets_pace || cost.value > breakdown->cost_ns[other].high));
        if (leads)
            return layer;
    }
    return LAYER_NONE;
}

static void merge_layer(struct breakdown *breakdown, enum layer from, enum layer into)
{
    set_cost(breakdown, into,
             estimate_combine(breakdown->cost_ns[into], 1, breakdown->cost_ns[from]));
    breakdown->stalls[into] |= breakdown->stalls[from];
    breakdown->has[from] = false;
}

static void decide(struct breakdown *breakdown)
{
    if (breakdown->obstacle != OBSTACLE_NONE)
        return;
    breakdown->verdict = clear_leader(breakdown);
    if (breakdown->verdict == LAYER_NONE && breakdown->has[LAYER_MEDIA]) {
        struct breakdown merged = *breakdown;
        merge_layer(&merged, LAYER_MEDIA, LAYER_DEVICE);
        merge_layer(&merged, LAYER_CONTROLLER, LAYER_DEVICE);
        if (clear_leader(&merged) == LAYER_DEVICE)
            breakdown->verdict = LAYER_DEVICE;
    }
    if (breakdown->verdict == LAYER_NONE)
        breakdown->obstacle = OBSTACLE_CLOSE;
}

/* By most rounds, so that one burst of write-back does not hide a cache. */
static bool mostly_cached(const struct counted_rounds *counts, bool writing)
{
    size_t cached = 0;
    for (size_t i = 0; i < counts->count; i++) {
        const struct round_counts *round = &counts->rounds[i];
        const uint64_t seen_bytes = writing ? round->top.write_bytes : round->top.read_bytes;
        cached += round->top.known && per(seen_bytes, round->bytes) < CACHED_BELOW;
    }
    return 2 * cached > counts->count;
}

/* Requests that take about as long as a limit allows are held back by it. */
static bool limit_binds(struct limit limit, double total_ns)
{
    return limit.floor_ns > 0 && total_ns > 0.6 * limit.floor_ns && total_ns < 1.5 * limit.floor_ns;
}

static struct interval typical(const struct samples *samples)
{
    return estimate_typical(samples->ns, samples->count);
}

/*
 * Each level less the next. A throttle's stalls fall at random on all the levels above it, so
 * the levels that add no stalls of their own are pooled to measure those of the one below.
 */
static void subtract_levels(const struct paired_evidence *evidence, enum level top,
                            struct breakdown *breakdown)
{
    static const enum layer layer_under[] = {LAYER_FILESYSTEM, LAYER_VOLUME, LAYER_BLOCK};
    const size_t count = evidence->paired[top].count;
    const double scale_ns = typical(evidence->top_alone).value;
    double *gaps = must_allocate(count, sizeof *gaps), *pool = must_allocate(count, sizeof *pool);
    memcpy(pool, evidence->paired[top].ns, count * sizeof *pool);
    double weight = 1;
    for (enum level upper = top, lower = top + 1; lower < LEVEL_COUNT; lower++) {
        if (!evidence->has[lower])
            continue;
        const enum layer layer = layer_under[upper];
        const double *below = evidence->paired[lower].ns;
        for (size_t i = 0; i < count; i++)
            gaps[i] = evidence->paired[upper].ns[i] - below[i];
        struct interval cost = estimate_typical(gaps, count);
        for (size_t i = 0; i < count; i++)
            gaps[i] = pool[i] - below[i];
        breakdown->stalls[layer] = estimate_stalls(gaps, count, scale_ns, &cost);
        set_cost(breakdown, layer, cost);
        if (breakdown->stalls[layer])
            weight = 0;
        for (size_t i = 0; i < count; i++)
            pool[i] = (weight * (pool[i] - cost.value) + below[i]) / (weight + 1);
        weight++;
        upper = lower;
    }
    free(gaps);
    free(pool);
}

/* A re-read says what the link costs only if the drive really answers it from a cache. */
static void split_device(const struct paired_evidence *evidence, struct breakdown *breakdown)
{
    const struct samples *alone = evidence->bottom_alone;
    struct interval whole = typical(alone);
    const bool stalls = estimate_stalls(alone->ns, alone->count, whole.value, &whole);
    if (evidence->ping.count < LEAST_ROUNDS) {
        set_cost(breakdown, LAYER_DEVICE, whole);
        breakdown->stalls[LAYER_DEVICE] = stalls;
        return;
    }
    struct interval controller = typical(&evidence->ping);
    const struct interval reread = typical(&evidence->paired[LEVEL_RAW]);
    breakdown->ping_ns = controller.value;
    breakdown->drive_caches =
        typical(&evidence->second_read).high < 0.5 * typical(&evidence->first_read).low;
    if (breakdown->drive_caches && reread.value > controller.value)
        controller = reread;
    set_cost(breakdown, LAYER_CONTROLLER, controller);
    set_cost(breakdown, LAYER_MEDIA, estimate_combine(whole, -1, controller));
    breakdown->stalls[LAYER_MEDIA] = stalls;
}

/* The time for each request across rounds: all of it, or the part that the disks counted. */
static struct interval time_by_rounds(const struct counted_rounds *counts, bool at_disks)
{
    double ns[ROUNDS];
    for (size_t i = 0; i < counts->count; i++) {
        const struct round_counts *round = &counts->rounds[i];
        ns[i] = per(min_u64(at_disks ? round->bottom.read_ns : UINT64_MAX, round->elapsed_ns),
                    round->operations);
    }
    return median_interval(ns, counts->count, CONFIDENCE);
}

/*
 * A throttle earns credit while other levels are read, so pairs understate it: its cost is a
 * sustained run less the other layers. It is the block layer's work even when set on a volume,
 * and the disks' counters start after it.
 */
static void place_throttle(const struct paired_evidence *evidence, struct breakdown *breakdown)
{
    struct interval block = time_by_rounds(evidence->sustained, false);
    breakdown->throttled = limit_binds(evidence->limit, block.value);
    if (!breakdown->throttled)
        return;
    if (evidence->limit.on_volume && breakdown->has[LAYER_VOLUME]) {
        breakdown->has[LAYER_VOLUME] = false;
    } else if (!evidence->has[LEVEL_RAW]) {
        if (!rounds_sum(evidence->sustained).bottom.known)
            return;
        set_cost(breakdown, LAYER_DEVICE, time_by_rounds(evidence->sustained, true));
        breakdown->stalls[LAYER_BLOCK] = breakdown->stalls[LAYER_DEVICE];
        breakdown->stalls[LAYER_DEVICE] = false;
    }
    for (enum layer layer = LAYER_VOLUME; layer < LAYER_COUNT; layer++)
        if (layer != LAYER_BLOCK && breakdown->has[layer])
            block = estimate_combine(block, -1, breakdown->cost_ns[layer]);
    set_cost(breakdown, LAYER_BLOCK, block);
}

/* Too much time is in no layer, or a layer saves so much that those under it mean little. */
static bool fails_to_add_up(const struct paired_evidence *evidence, enum level top,
                            const struct breakdown *breakdown)
{
    const struct samples *alone = evidence->top_alone, *paired = &evidence->paired[top];
    const double total_ns = breakdown->total_ns;
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        if (breakdown->has[layer] && breakdown->cost_ns[layer].high < -total_ns)
            return true;
    return estimate_mean(alone->ns, alone->count, CONFIDENCE).low > 3 * total_ns ||
           sample_mean(paired->ns, paired->count) > 4 * total_ns ||
           evidence->limit.floor_ns > 2 * total_ns;
}

struct breakdown infer_paired(const struct paired_evidence *evidence)
{
    struct breakdown breakdown = {.verdict = LAYER_NONE, .ping_ns = NAN, .device_share = NAN};
    enum level top = LEVEL_FILE;
    while (top < LEVEL_DISK && !evidence->has[top])
        top++;
    const size_t pairs = evidence->paired[top].count;
    if ((double)evidence->mismatches > MISMATCHES_ABOVE * (double)pairs)
        breakdown.obstacle = OBSTACLE_CHANGING;
    else if (evidence->bottom_alone->count < LEAST_ROUNDS ||
             evidence->disk_counts->count < LEAST_ROUNDS ||
             (pairs < LEAST_ROUNDS && evidence->top_alone != evidence->bottom_alone))
        breakdown.obstacle = OBSTACLE_TOO_FEW;
    if (breakdown.obstacle != OBSTACLE_NONE)
        return breakdown;

    if (pairs > 0)
        subtract_levels(evidence, top, &breakdown);
    split_device(evidence, &breakdown);
    if (top == LEVEL_FILE && (evidence->buffered || mostly_cached(evidence->top_counts, false))) {
        breakdown.obstacle = OBSTACLE_CACHED;
        breakdown.has[LAYER_FILESYSTEM] = false;
    }
    if (evidence->sustained && evidence->sustained->count >= LEAST_ROUNDS)
        place_throttle(evidence, &breakdown);
    add_up(&breakdown);
    if (breakdown.obstacle == OBSTACLE_NONE && fails_to_add_up(evidence, top, &breakdown))
        breakdown.obstacle = OBSTACLE_UNEXPLAINED;
    decide(&breakdown);
    return breakdown;
}

/* What the device takes over the I/O that one operation asks for, and no more than that. */
static double requested_ns(const struct counted_evidence *evidence,
                           const struct round_counts *round, const struct device_counters *counters)
{
    if (!evidence->writing)
        return per(counters->read_ns, round->operations);
    if (!evidence->flushing)
        return per(counters->write_ns, counters->write_ios);
    /* The time of a write that carries a flush includes the flush's. */
    const uint64_t flush_ns = min_u64(round->bottom.flush_ns, counters->write_ns);
    return per(counters->write_ns - flush_ns, counters->write_ios) +
           per(round->bottom.flush_ns, round->bottom.flushes);
}

static void share_out_rounds(const struct counted_evidence *evidence, struct breakdown *breakdown)
{
    const size_t count = evidence->counts->count;
    double above[ROUNDS], volume[ROUNDS], device[ROUNDS];
    for (size_t i = 0; i < count; i++) {
        const struct round_counts *round = &evidence->counts->rounds[i];
        const double whole_ns = per(round->elapsed_ns, round->operations);
        device[i] = fmin(requested_ns(evidence, round, &round->bottom), whole_ns);
        volume[i] = fmax(fmin(requested_ns(evidence, round, &round->top), whole_ns) - device[i], 0);
        above[i] = whole_ns - device[i] - volume[i];
    }
    set_cost(breakdown, LAYER_FILESYSTEM, median_interval(above, count, CONFIDENCE));
    if (evidence->has_volume)
        set_cost(breakdown, LAYER_VOLUME, median_interval(volume, count, CONFIDENCE));
    set_cost(breakdown, LAYER_DEVICE, median_interval(device, count, CONFIDENCE));
    add_up(breakdown);
}

/* Requests that overlap count twice in the sum of their times; busy time is only sampled. */
static double device_share(const struct round_counts *sum)
{
    const uint64_t summed_ns = sum->top.read_ns + sum->top.write_ns;
    return fmin(per(summed_ns ? summed_ns : sum->top.busy_ns, sum->elapsed_ns), 1);
}

struct breakdown infer_counted(const struct counted_evidence *evidence)
{
    struct breakdown breakdown = {.verdict = LAYER_NONE, .ping_ns = NAN, .device_share = NAN};
    const struct round_counts sum = rounds_sum(evidence->counts);
    if (evidence->counts->count < LEAST_ROUNDS)
        breakdown.obstacle = OBSTACLE_TOO_FEW;
    else if (!sum.top.known || !sum.bottom.known)
        breakdown.obstacle = OBSTACLE_NO_DEVICE;
    else if ((evidence->buffered && !evidence->flushing) ||
             mostly_cached(evidence->counts, evidence->writing))
        breakdown.obstacle = OBSTACLE_CACHED;
    if (breakdown.obstacle != OBSTACLE_NONE)
        return breakdown;

    share_out_rounds(evidence, &breakdown);
    breakdown.device_share = device_share(&sum);
    const double operation_ns = per(sum.elapsed_ns, sum.operations);
    breakdown.throttled = limit_binds(evidence->limit, operation_ns);
    if (breakdown.throttled) { /* the wait comes before the counters of the device that it limits */
        const bool under_volume = evidence->has_volume && !evidence->limit.on_volume;
        merge_layer(&breakdown, under_volume ? LAYER_VOLUME : LAYER_FILESYSTEM, LAYER_BLOCK);
    }
    if (evidence->background_ios_per_s * operation_ns / (double)NS_PER_S > BUSY_ABOVE)
        breakdown.obstacle = OBSTACLE_BUSY;
    else if (evidence->in_pieces && !breakdown.throttled)
        breakdown.obstacle = OBSTACLE_PIECES;
    decide(&breakdown);
    return breakdown;
}
