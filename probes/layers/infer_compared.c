/* Workloads that counters explain only beside a plainer one: buffered reads, queued writes. */
#include <math.h>

#include "probes/layers/infer.h"

#define SMALLER_BELOW 0.75 /* of the size of direct requests */
#define FULL_GAIN 0.8      /* of the depth */

/* Whether the disks were sent smaller reads. */
static bool reads_are_smaller(const struct round_counts *own, const struct round_counts *other)
{
    const struct device_counters *a = own->bottom.known ? &own->bottom : &own->top;
    const struct device_counters *b = own->bottom.known ? &other->bottom : &other->top;
    return ratio_or_zero(a->read_bytes, a->read_ios) <
           SMALLER_BELOW * ratio_or_zero(b->read_bytes, b->read_ios);
}

/*
 * The layers cost what they do for the same bytes read directly. Time beyond that is read-ahead's,
 * which is set in the block layer, if the requests were smaller; else it is the page cache's.
 */
struct breakdown infer_buffered(const struct counted_rounds *buffered,
                                const struct counted_evidence *direct)
{
    struct breakdown breakdown = infer_counted(direct);
    if (breakdown_lowest(&breakdown) == LAYER_NONE)
        return breakdown;
    if (rounds_mostly_unseen(buffered, false, false)) {
        breakdown = breakdown_empty();
        breakdown.obstacle = OBSTACLE_CACHED;
        return breakdown;
    }
    const struct round_counts own = rounds_sum(buffered), other = rounds_sum(direct->counts);
    const struct interval whole = rounds_operation_ns(buffered);
    const double same_bytes =
        ratio_or_zero(own.bytes, own.operations) / ratio_or_zero(other.bytes, other.operations);
    const double factor = fmin(same_bytes, whole.value / breakdown.total_ns);
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        breakdown.cost_ns[layer] = estimate_scaled(breakdown.cost_ns[layer], factor);
    if (factor == same_bytes) {
        const enum layer layer = reads_are_smaller(&own, &other) ? LAYER_BLOCK : LAYER_FILESYSTEM;
        const struct interval more = estimate_combine(
            whole, -1, estimate_scaled(rounds_operation_ns(direct->counts), factor));
        breakdown_set(&breakdown, layer, estimate_combine(breakdown.cost_ns[layer], 1, more));
    }
    breakdown_decide_again(&breakdown);
    return breakdown;
}

static struct device_counters at_disks(const struct counted_rounds *counts, bool busiest)
{
    struct device_counters sum = {.known = true};
    for (size_t i = 0; i < counts->count; i++) {
        const struct level_counters *at = &counts->rounds[i].at[LEVEL_DISK];
        sum = counters_sum(&sum, busiest ? &at->busiest : &at->all);
    }
    return sum;
}

/*
 * If the busiest disk is offered more than its limit and serves about that many at once: how many
 * times as long as a single one each request is then at the disk. Else 0.
 */
static double stretch_at_limit(const struct queued_evidence *evidence,
                               const struct counted_rounds *queued,
                               const struct counted_rounds *single, uint64_t elapsed_ns)
{
    const struct device_counters all = at_disks(queued, false), busiest = at_disks(queued, true);
    const struct device_counters alone = at_disks(single, false);
    const double limit = evidence->levels[LEVEL_DISK].limit.requests;
    const double offered = evidence->depth * ratio_or_zero(busiest.read_ns + busiest.write_ns,
                                                           all.read_ns + all.write_ns);
    const double served =
        ratio_or_zero(busiest.read_ios + busiest.write_ios, elapsed_ns) *
        ratio_or_zero(alone.read_ns + alone.write_ns, alone.read_ios + alone.write_ios);
    return limit > 0 && limit < offered && served > LIMIT_REACHED * limit ? fmax(limit / served, 1)
                                                                          : 0;
}

/* Requests that a limit holds back wait anywhere above it, so no layer there is charged for that.
 */
static void charge_limit(const struct breakdown *single, double stretch, enum layer holder,
                         struct interval whole, struct breakdown *breakdown)
{
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        const struct interval alone =
            estimate_scaled(single->cost_ns[layer], layer >= LAYER_DEVICE ? stretch : 1);
        if (!breakdown->has[layer])
            continue;
        if (alone.value < breakdown->cost_ns[layer].value)
            breakdown->cost_ns[layer] = alone;
        whole = estimate_combine(whole, -1, breakdown->cost_ns[layer]);
    }
    breakdown_set(breakdown, holder, estimate_combine(breakdown->cost_ns[holder], 1, whole));
    breakdown->at_limit = true;
}

struct breakdown infer_queued_writes(const struct queued_evidence *evidence,
                                     const struct counted_evidence *queued,
                                     const struct counted_rounds *single, uint64_t elapsed_ns)
{
    /* A throttle holds each write for as many turns as were in flight, which short runs lessen. */
    struct counted_evidence together = *queued;
    together.limit.floor_ns *= ratio_or_zero(rounds_sum(queued->counts).elapsed_ns, elapsed_ns);
    struct breakdown breakdown = infer_counted(&together);
    if (breakdown_lowest(&breakdown) == LAYER_NONE)
        return breakdown;
    struct counted_evidence alone = *queued;
    alone.counts = single;
    alone.limit = (struct limit){0};
    const struct breakdown one = infer_counted(&alone);
    const double stretch = stretch_at_limit(evidence, queued->counts, single, elapsed_ns);
    if (stretch > 0 && !breakdown.throttled && breakdown_lowest(&one) != LAYER_NONE)
        charge_limit(&one, stretch,
                     evidence->levels[LEVEL_DISK].limit.of_driver ? LAYER_CONTROLLER : LAYER_BLOCK,
                     rounds_operation_ns(queued->counts), &breakdown);
    breakdown_decide_again(&breakdown);

    /* With no processor to spare, requests wait for that wherever they are, if they wait at all. */
    const bool unhindered =
        evidence->depth > 1 && queued_gain(evidence, LEVEL_FILE) > FULL_GAIN * evidence->depth;
    const bool starved =
        !unhindered && 2 * evidence->levels[LEVEL_FILE].processor_rounds > evidence->rounds;
    if (evidence->obstacle != OBSTACLE_NONE || (starved && !layer_is_volume(breakdown.verdict))) {
        breakdown.verdict = LAYER_NONE;
        breakdown.obstacle = starved ? OBSTACLE_PROCESSOR : evidence->obstacle;
    }
    return breakdown;
}
