/* The cost of each layer, from the time that the kernel counts at each level of a stack. */
#include <math.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/stats/rules.h"
#include "probes/layers/infer.h"

#define BUSY_ABOVE 0.25 /* others' requests for each of ours */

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

struct interval rounds_operation_ns(const struct counted_rounds *counts)
{
    double ns[ROUNDS];
    for (size_t i = 0; i < counts->count; i++)
        ns[i] = ratio_or_zero(counts->rounds[i].elapsed_ns, counts->rounds[i].operations);
    return median_interval(ns, counts->count, CONFIDENCE);
}

/* By most rounds, so that one burst of write-back does not hide a cache. */
bool rounds_mostly_unseen(const struct counted_rounds *counts, bool writing, bool at_bottom)
{
    size_t unseen = 0;
    for (size_t i = 0; i < counts->count; i++) {
        const struct round_counts *round = &counts->rounds[i];
        const struct device_counters *seen = at_bottom ? &round->bottom : &round->top;
        const uint64_t bytes = writing ? seen->write_bytes : seen->read_bytes;
        unseen += seen->known && is_cached(ratio_or_zero(bytes, round->bytes), CACHED_MOSTLY);
    }
    return 2 * unseen > counts->count;
}

/* The mean of one request; less if some operations never came this far. */
static double one_request_ns(uint64_t ns, uint64_t ios, const struct round_counts *round)
{
    return ratio_or_zero(ns, max_u64(ios, round->operations));
}

static double reading_ns(const struct round_counts *round, const struct device_counters *seen)
{
    return one_request_ns(seen->read_ns, seen->read_ios, round);
}

/*
 * One write, and no more: further ones are the cost of the layer that sends them. But a parity
 * array cannot write without reading first, and the time of that read is not the array's own.
 */
static double writing_ns(const struct counted_evidence *evidence, const struct round_counts *round,
                         const struct device_counters *seen)
{
    const double read_ns =
        2 * round->top.read_ios < round->operations ? reading_ns(round, seen) : 0;
    if (!evidence->flushing)
        return read_ns + one_request_ns(seen->write_ns, seen->write_ios, round);
    /* The time of a write that carries a flush includes the flush's. */
    const uint64_t flush_ns = min_u64(round->bottom.flush_ns, seen->write_ns);
    return read_ns + one_request_ns(seen->write_ns - flush_ns, seen->write_ios, round) +
           ratio_or_zero(round->bottom.flush_ns, round->bottom.flushes);
}

/* Under an array that wastes requests, only those that the write needs are the member's cost. */
static double large_write_ns(const struct counted_evidence *evidence,
                             const struct round_counts *round, enum level level)
{
    const struct device_counters *busiest = &round->at[level].busiest;
    const double ns = ratio_or_zero(min_u64(busiest->read_ns + busiest->write_ns, busiest->busy_ns),
                                    round->operations);
    const double needed = ratio_or_zero(evidence->member_requests * round->operations,
                                        busiest->read_ios + busiest->write_ios);
    if (evidence->wasteful != LEVEL_FILE && level > evidence->wasteful)
        return ns * fmin(needed, 1);
    return fmax(ns, one_request_ns(busiest->write_ns, busiest->write_ios, round));
}

/*
 * What a level takes over the I/O that one operation asks for. A write waits for the slowest
 * mirror. A read may arrive in pieces, whose summed time counts their overlaps twice.
 */
static double level_ns(const struct counted_evidence *evidence, const struct round_counts *round,
                       enum level level)
{
    const struct device_counters *all = &round->at[level].all, *busiest = &round->at[level].busiest;
    if (evidence->large)
        return large_write_ns(evidence, round, level);
    if (evidence->writing)
        return fmax(writing_ns(evidence, round, all), writing_ns(evidence, round, busiest));
    return fmax(reading_ns(round, all),
                ratio_or_zero(min_u64(busiest->read_ns, busiest->busy_ns), round->operations));
}

static bool keeps_count(const struct counted_rounds *counts, enum level level)
{
    for (size_t i = 0; i < counts->count; i++) {
        const struct device_counters *seen = &counts->rounds[i].at[level].all;
        if (seen->known && (!seen->may_be_off || seen->read_ios + seen->write_ios > 0))
            return true;
    }
    return false;
}

/* The levels from evidence->level down, as far as their counters are kept. Returns how many. */
static size_t list_levels(const struct counted_evidence *evidence, enum level levels[LEVEL_COUNT])
{
    size_t count = 0;
    enum level level = evidence->level;
    do {
        levels[count++] = level;
        level = level_below(level, evidence->volume_levels);
    } while (level <= LEVEL_DISK && keeps_count(evidence->counts, level));
    return count;
}

/*
 * Volumes count in clock ticks, so a level may seem quicker than the one under it, which it cannot
 * be. Under a rebuild, what the quickest operations did not have to wait for is the array's doing.
 */
static void split_round(const struct counted_evidence *evidence, const struct round_counts *round,
                        const enum level *levels, size_t count, double own_ns[LEVEL_COUNT])
{
    const double whole_ns = ratio_or_zero(round->elapsed_ns, round->operations);
    double below_ns = 0;
    for (size_t i = count; i-- > 0;) {
        double ns = i == 0 ? whole_ns : fmin(level_ns(evidence, round, levels[i]), whole_ns);
        if (evidence->syncing != LEVEL_FILE && levels[i] > evidence->syncing)
            ns = fmin(ns, evidence->quickest_ns);
        own_ns[i] = fmax(ns - below_ns, 0);
        below_ns += own_ns[i];
    }
}

/* A new file takes several writes, one after another. What a volume adds to each is its own. */
static void charge_volumes_in_full(const struct round_counts *round, const enum level *levels,
                                   size_t count, double own_ns[LEVEL_COUNT])
{
    const struct device_counters *top = &round->top;
    const uint64_t under_ns = min_u64(top->read_ns + top->write_ns, top->busy_ns);
    const double one_ns = ratio_or_zero(round->elapsed_ns, round->operations) - own_ns[0];
    const double all_ns = ratio_or_zero(min_u64(under_ns, round->elapsed_ns), round->operations);
    for (size_t i = 1; i < count && levels[i] != LEVEL_DISK && all_ns > one_ns && one_ns > 0; i++) {
        const double more_ns = own_ns[i] * (all_ns / one_ns - 1);
        own_ns[i] += more_ns;
        own_ns[0] -= more_ns;
    }
}

void split_by_counters(const struct counted_evidence *evidence, struct breakdown *breakdown)
{
    const struct counted_rounds *counts = evidence->counts;
    enum level levels[LEVEL_COUNT];
    const size_t count = list_levels(evidence, levels);
    double own_ns[ROUNDS][LEVEL_COUNT], across_ns[ROUNDS];
    for (size_t round = 0; round < counts->count; round++) {
        split_round(evidence, &counts->rounds[round], levels, count, own_ns[round]);
        if (evidence->flushing)
            charge_volumes_in_full(&counts->rounds[round], levels, count, own_ns[round]);
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t round = 0; round < counts->count; round++)
            across_ns[round] = own_ns[round][i];
        breakdown_set(breakdown, levels[i] == LEVEL_DISK ? LAYER_DEVICE : layer_of(levels[i]),
                      median_interval(across_ns, counts->count, CONFIDENCE));
    }
    breakdown->unsplit = levels[count - 1] != LEVEL_DISK;

    const struct round_counts sum = rounds_sum(counts);
    const double operation_s = ratio_or_zero(sum.elapsed_ns, sum.operations) / (double)NS_PER_S;
    if (count > 1 && evidence->background_ios_per_s * operation_s > BUSY_ABOVE)
        breakdown->obstacle = OBSTACLE_BUSY;
}

/* Requests that overlap count twice in the sum of their times; busy time is only sampled. */
static double device_share(const struct round_counts *sum)
{
    const uint64_t summed_ns = sum->top.read_ns + sum->top.write_ns;
    return fmin(ratio_or_zero(summed_ns ? summed_ns : sum->top.busy_ns, sum->elapsed_ns), 1);
}

/* Each command that an operation waits for in turn pays the controller's delay. */
static void split_off_controller(const struct counted_evidence *evidence,
                                 const struct round_counts *sum, struct breakdown *breakdown)
{
    if (!evidence->pings || evidence->pings->count < LEAST_ROUNDS || !breakdown->has[LAYER_DEVICE])
        return;
    const bool flushes = evidence->flushing && sum->bottom.flushes > 0;
    const bool reads_first =
        evidence->writing && !evidence->large && 2 * sum->bottom.read_ios > sum->operations;
    const struct interval ping = estimate_typical(evidence->pings->ns, evidence->pings->count);
    const struct interval device = breakdown->cost_ns[LAYER_DEVICE];
    struct interval controller = estimate_scaled(ping, 1 + flushes + reads_first);
    if (controller.value > device.value)
        controller = device;
    breakdown->ping_ns = ping.value;
    breakdown->with_link = true;
    breakdown->has[LAYER_DEVICE] = false;
    breakdown_set(breakdown, LAYER_CONTROLLER, controller);
    breakdown_set(breakdown, LAYER_MEDIA, estimate_combine(device, -1, controller));
}

struct breakdown infer_counted(const struct counted_evidence *evidence)
{
    struct breakdown breakdown = breakdown_empty();
    const struct round_counts sum = rounds_sum(evidence->counts);
    if (evidence->counts->count < LEAST_ROUNDS)
        breakdown.obstacle = OBSTACLE_TOO_FEW;
    else if (!sum.top.known)
        breakdown.obstacle = OBSTACLE_NO_DEVICE;
    else if ((evidence->buffered && !evidence->flushing) ||
             rounds_mostly_unseen(evidence->counts, evidence->writing, false))
        breakdown.obstacle = OBSTACLE_CACHED;
    if (breakdown.obstacle != OBSTACLE_NONE)
        return breakdown;

    split_by_counters(evidence, &breakdown);
    split_off_controller(evidence, &sum, &breakdown);
    breakdown_add_up(&breakdown);
    breakdown.device_share = device_share(&sum);
    breakdown.throttled =
        limit_binds(evidence->limit, ratio_or_zero(sum.elapsed_ns, sum.operations));
    if (breakdown.throttled) { /* the wait comes before the counters of the device that it limits */
        const uint32_t above = evidence->limit.on_volume ? 0 : evidence->volume_levels;
        breakdown_merge(&breakdown, LAYER_FILESYSTEM + above, LAYER_BLOCK);
    } else if (limit_may_bind(evidence->limit, &sum.bottom, sum.elapsed_ns)) {
        breakdown.obstacle = OBSTACLE_ELASTIC;
    } else if (evidence->in_pieces && breakdown.obstacle == OBSTACLE_NONE) {
        breakdown.obstacle = OBSTACLE_PIECES;
    }
    breakdown_decide(&breakdown);
    return breakdown;
}
