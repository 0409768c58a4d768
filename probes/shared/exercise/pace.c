#include "probes/shared/exercise/pace.h"

#include <stdlib.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/stats/rules.h"

#define LEAST_TURNS 2
#define SCHEDULER_NS (5.0 * NS_PER_MS) /* that a busy processor can add to most requests */

/* Over fewer turns, busy processors alone can make a disk seem slower by up to this ratio. */
#define BUSY_LEAST_TURNS 16
#define BUSY_RATIO 4

/* The time that a lag must have cost, if it shows in most requests and if only in some. */
#define STEADY_LOSS_NS (0.2 * NS_PER_S)
#define FITFUL_LOSS_NS (5.0 * NS_PER_S)

struct disk_pace pace_of(const struct measurement *measurement, bool processors_busy)
{
    const struct histogram *latency = &measurement->latency;
    return (struct disk_pace){
        (double)histogram_quantile(latency, 0.1),
        (double)histogram_quantile(latency, 0.5),
        histogram_mean(latency),
        (double)latency->count /
            (double)max_u64(1, (uint64_t)measurement->depth * measurement->threads),
        processors_busy || is_cpu_bound(measurement->busiest_thread, BUSY_THREAD),
    };
}

static int compare_means(const void *first, const void *second)
{
    const struct disk_pace *a = first, *b = second;
    return (a->mean_ns > b->mean_ns) - (a->mean_ns < b->mean_ns);
}

/* A loaded machine delays some requests of any disk; a slow disk delays its quickest too. */
enum pace_finding pace_judge(struct disk_pace own, struct disk_pace *peers, size_t count,
                             double *ratio)
{
    qsort(peers, count, sizeof *peers, compare_means);
    const struct disk_pace usual = peers[(count - 1) / 2];
    *ratio = own.mean_ns / usual.mean_ns;
    if (own.turns < LEAST_TURNS || usual.turns < LEAST_TURNS)
        return PACE_UNCLEAR;
    if (!is_slow_member(own.mean_ns, usual.mean_ns, TIMED_ABREAST))
        return PACE_KEPT;
    const double loss_ns = (own.mean_ns - usual.mean_ns) * own.turns;
    const bool steady = is_slow_member(own.quick_ns, usual.quick_ns, TIMED_ABREAST) &&
                        is_slow_member(own.median_ns, usual.median_ns, TIMED_ABREAST) &&
                        loss_ns >= STEADY_LOSS_NS;
    if (own.processor_bound && own.turns < BUSY_LEAST_TURNS && *ratio < BUSY_RATIO)
        return PACE_UNCLEAR;
    if (own.processor_bound)
        return steady && own.quick_ns >= usual.median_ns + SCHEDULER_NS ? PACE_LAGS : PACE_UNCLEAR;
    return steady || loss_ns >= FITFUL_LOSS_NS ? PACE_LAGS : PACE_UNCLEAR;
}
