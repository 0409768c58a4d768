#include "core/engine/timeline.h"

#include "core/base/clock.h"
#include "core/stats/bins.h"

static const struct bins shape = {TIMELINE_BINS, 2};

void timeline_init(struct timeline *timeline)
{
    *timeline = (struct timeline){.bin_ns = NS_PER_MS};
}

void timeline_add(struct timeline *timeline, uint64_t from_ns, uint64_t to_ns, uint64_t ios,
                  uint64_t bytes)
{
    bins_add(shape, &timeline->bin_ns, timeline->sums, (struct time_span){from_ns, to_ns},
             (const double[]){(double)ios, (double)bytes});
}

struct slice timeline_between(const struct timeline *timeline, uint64_t end_ns, uint64_t from_ns,
                              uint64_t to_ns)
{
    double totals[2] = {0};
    bins_total(shape, timeline->bin_ns, timeline->sums, end_ns, (struct time_span){from_ns, to_ns},
               totals);
    return (struct slice){to_ns - from_ns, totals[0], totals[1]};
}

void timeline_slice(const struct timeline *timeline, uint64_t end_ns, struct slice *slices,
                    size_t count)
{
    for (size_t i = 0; i < count; i++)
        slices[i] = timeline_between(timeline, end_ns, end_ns / count * i,
                                     i + 1 == count ? end_ns : end_ns / count * (i + 1));
}
