/* The cost of each layer, from reads of the same sectors at one level and at the next. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "probes/layers/infer.h"

#define MISMATCHES_ABOVE 0.1 /* for each good pair */

/* Of a read's time, the part that its data needs at the link's full rate. */
#define LINK_IDLE_BELOW 0.5
#define LINK_FULL_FROM 0.75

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
    const size_t count = evidence->paired[top].count;
    const double scale_ns = typical(evidence->top_alone).value;
    double *gaps = must_allocate(count, sizeof *gaps), *pool = must_allocate(count, sizeof *pool);
    memcpy(pool, evidence->paired[top].ns, count * sizeof *pool);
    double weight = 1;
    for (enum level upper = top, lower = top + 1; lower < LEVEL_COUNT; lower++) {
        if (!evidence->has[lower])
            continue;
        const enum layer layer = layer_of(upper);
        const double *below = evidence->paired[lower].ns;
        for (size_t i = 0; i < count; i++)
            gaps[i] = evidence->paired[upper].ns[i] - below[i];
        struct interval cost = estimate_typical(gaps, count);
        for (size_t i = 0; i < count; i++)
            gaps[i] = pool[i] - below[i];
        breakdown->stalls[layer] = estimate_stalls(gaps, count, scale_ns, &cost);
        if (evidence->several[upper] && !breakdown->stalls[layer])
            estimate_uneven(gaps, count, scale_ns, &cost);
        breakdown_set(breakdown, layer, cost);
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

/*
 * A first read of one sector waits for the media, and moves next to nothing. What a larger read
 * takes beyond that may be the link's as well as the media's, unless the link's rate settles it.
 */
static void weigh_link(const struct paired_evidence *evidence, struct interval whole,
                       struct interval *controller, struct breakdown *breakdown)
{
    const double moving_ns = whole.value - typical(&evidence->first_read).value;
    const double link_share = evidence->link_ns / whole.value;
    if (moving_ns < 0.5 * (whole.value - controller->value))
        return;
    breakdown->link_bound = link_share >= LINK_FULL_FROM && link_share <= 1;
    if (breakdown->link_bound && evidence->link_ns > controller->value)
        *controller = estimate_scaled(whole, link_share);
    breakdown->with_link = !breakdown->link_bound && (evidence->link_suspect || link_share == 0 ||
                                                      link_share > LINK_IDLE_BELOW);
}

/* A re-read says what the link costs only if the drive really answers it from a cache. */
static void split_device(const struct paired_evidence *evidence, struct breakdown *breakdown)
{
    const struct samples *alone = evidence->bottom_alone;
    struct interval whole = typical(alone);
    const bool stalls = estimate_stalls(alone->ns, alone->count, whole.value, &whole);
    if (evidence->several[LEVEL_DISK] && !stalls)
        estimate_uneven(alone->ns, alone->count, whole.value, &whole);
    if (evidence->ping.count < LEAST_ROUNDS) {
        breakdown_set(breakdown, LAYER_DEVICE, whole);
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
    if (!breakdown->drive_caches)
        weigh_link(evidence, whole, &controller, breakdown);

    /* Waiting for a disk takes no processor time: that much is the driver's. */
    const double working = fmin(evidence->processor_ns / whole.value, 1);
    breakdown->busy_driver = working * whole.value > 2 * controller.value;
    if (breakdown->busy_driver)
        controller = estimate_scaled(whole, working);
    breakdown_set(breakdown, LAYER_CONTROLLER, controller);
    breakdown_set(breakdown, LAYER_MEDIA, estimate_combine(whole, -1, controller));
    breakdown->stalls[LAYER_MEDIA] = stalls;
}

/* The time for each request across rounds: all of it, or the part that the disks counted. */
static struct interval time_by_rounds(const struct counted_rounds *counts, bool at_disks)
{
    double ns[ROUNDS];
    for (size_t i = 0; i < counts->count; i++) {
        const struct round_counts *round = &counts->rounds[i];
        ns[i] =
            ratio_or_zero(min_u64(at_disks ? round->bottom.read_ns : UINT64_MAX, round->elapsed_ns),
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
    breakdown->throttled = limit_binds(evidence->bottom.limit, block.value);
    if (!breakdown->throttled)
        return;
    if (evidence->bottom.limit.on_volume && breakdown->has[LAYER_VOLUME]) {
        breakdown->has[LAYER_VOLUME] = false;
    } else if (!evidence->has[LEVEL_RAW] && breakdown->has[LAYER_DEVICE]) {
        if (!rounds_sum(evidence->sustained).bottom.known)
            return;
        breakdown_set(breakdown, LAYER_DEVICE, time_by_rounds(evidence->sustained, true));
        breakdown->stalls[LAYER_BLOCK] = breakdown->stalls[LAYER_DEVICE];
        breakdown->stalls[LAYER_DEVICE] = false;
    }
    for (enum layer layer = LAYER_VOLUME; layer < LAYER_COUNT; layer++)
        if (layer != LAYER_BLOCK && breakdown->has[layer])
            block = estimate_combine(block, -1, breakdown->cost_ns[layer]);
    breakdown_set(breakdown, LAYER_BLOCK, block);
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
           evidence->bottom.limit.floor_ns > 2 * total_ns;
}

struct breakdown infer_paired(const struct paired_evidence *evidence)
{
    struct breakdown breakdown = breakdown_empty();
    enum level top = LEVEL_FILE;
    while (top < LEVEL_DISK && !evidence->has[top])
        top++;
    const size_t pairs = evidence->paired[top].count;
    if ((double)evidence->mismatches > MISMATCHES_ABOVE * (double)pairs)
        breakdown.obstacle = OBSTACLE_CHANGING;
    else if (evidence->bottom_alone->count < LEAST_ROUNDS ||
             evidence->bottom.counts->count < LEAST_ROUNDS ||
             (pairs < LEAST_ROUNDS && evidence->top_alone != evidence->bottom_alone))
        breakdown.obstacle = OBSTACLE_TOO_FEW;
    else if (evidence->stand_ins && !evidence->bottom.buffered &&
             rounds_mostly_unseen(evidence->top_counts, false, true))
        breakdown.obstacle = OBSTACLE_ABSORBED;
    if (breakdown.obstacle != OBSTACLE_NONE)
        return breakdown;

    if (pairs > 0)
        subtract_levels(evidence, top, &breakdown);
    if (evidence->has[LEVEL_DISK])
        split_device(evidence, &breakdown);
    else
        split_by_counters(&evidence->bottom, &breakdown);
    if (top == LEVEL_FILE &&
        (evidence->bottom.buffered || rounds_mostly_unseen(evidence->top_counts, false, false))) {
        breakdown.obstacle = OBSTACLE_CACHED;
        breakdown.has[LAYER_FILESYSTEM] = false;
    }
    if (evidence->sustained && evidence->sustained->count >= LEAST_ROUNDS)
        place_throttle(evidence, &breakdown);
    const struct round_counts lowest = rounds_sum(evidence->bottom.counts);
    if (limit_may_bind(evidence->bottom.limit, &lowest.bottom, lowest.elapsed_ns))
        breakdown.obstacle = OBSTACLE_ELASTIC;
    breakdown_add_up(&breakdown);
    if (breakdown.obstacle == OBSTACLE_NONE && fails_to_add_up(evidence, top, &breakdown))
        breakdown.obstacle = OBSTACLE_UNEXPLAINED;
    breakdown_decide(&breakdown);
    return breakdown;
}
