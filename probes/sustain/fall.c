/*
 * A cache may fill in the first second of an hour, so the history is searched at several scales:
 * all of it, its first half, its first quarter. The coarsest scale that shows a fall has the last
 * word, and the first moments of a run cannot pass for a burst that lasted minutes.
 */
#include "probes/sustain/fall.h"

#include <math.h>

#include "core/base/memory.h"
#include "core/stats/shift.h"

#define SLICES 128
#define LEVEL_SLICES 6 /* the shortest level */
#define CUT_SLICES 16  /* an earlier fall is left to a finer scale */

/* Less than this is how a run starts, and no burst. */
#define BURST_LEAST_NS (100 * NS_PER_MS)
#define BURST_LEAST_IOS 50
#define BURST_LEAST_DEPTHS 4

#define RECURRENCE_SPANS 64

static double iops_between(const struct rate_history *history, uint64_t from_ns, uint64_t to_ns)
{
    return slice_iops(rate_history_between(history, from_ns, to_ns));
}

/* The first step down from a level well above the last, not before `least` slices; or 0. */
static uint64_t step_down_ns(const struct rate_history *history, uint64_t span_ns, size_t least,
                             double last_iops)
{
    const uint64_t slice_ns = span_ns / SLICES;
    double rates[SLICES];
    for (size_t i = 0; i < SLICES; i++)
        rates[i] = iops_between(history, i * slice_ns, (i + 1) * slice_ns);
    struct plateau levels[PLATEAUS_MAX];
    const size_t count = find_plateaus(rates, SLICES, LEVEL_SLICES, levels);
    for (size_t i = 1; i < count; i++)
        if (levels[i].first >= least && levels[i].mean < levels[i - 1].mean &&
            levels[i - 1].mean > SHIFT_RATIO * last_iops)
            return levels[i].first * slice_ns;
    return 0;
}

/* A rate that comes back for as long again has only dipped. */
static bool recurs(const struct rate_history *history, uint64_t fall_ns, double iops)
{
    const uint64_t span_ns = fall_ns / 2;
    const uint64_t end_ns = min_u64(history->total.at_ns, RECURRENCE_SPANS * span_ns);
    for (uint64_t at_ns = fall_ns; at_ns + span_ns <= end_ns; at_ns += span_ns / 2)
        if (iops_between(history, at_ns, at_ns + span_ns) > iops / sqrt(SHIFT_RATIO))
            return true;
    return false;
}

static struct fall fall_at(const struct rate_history *history, uint64_t rough_ns, double last_iops,
                           uint64_t depth)
{
    const uint64_t span_ns = min_u64(history->total.at_ns, 3 * rough_ns / 2);
    const uint64_t close_ns = step_down_ns(history, span_ns, SLICES / 2, last_iops);
    const uint64_t fall_ns = close_ns ? close_ns : rough_ns;
    struct fall fall = {.before = rate_history_between(history, 0, fall_ns),
                        .first = rate_history_between(history, 0, fall_ns - fall_ns / 32)};
    const double iops = slice_iops(fall.first);
    fall.found = fall_ns >= BURST_LEAST_NS &&
                 fall.before.ios >= (double)max_u64(BURST_LEAST_IOS, BURST_LEAST_DEPTHS * depth) &&
                 iops > SHIFT_RATIO * last_iops && !recurs(history, fall_ns, iops);
    return fall;
}

struct fall find_fall(const struct rate_history *history, double last_iops, uint64_t depth)
{
    for (uint64_t span_ns = history->total.at_ns; span_ns >= 2 * BURST_LEAST_NS; span_ns /= 2) {
        const uint64_t rough_ns = step_down_ns(history, span_ns, CUT_SLICES, last_iops);
        const struct fall fall =
            rough_ns ? fall_at(history, rough_ns, last_iops, depth) : (struct fall){0};
        if (fall.found)
            return fall;
    }
    return (struct fall){0};
}
