/* Work done over time, in bins that double in width as a measurement goes on. */
#ifndef STRATA_CORE_ENGINE_TIMELINE_H
#define STRATA_CORE_ENGINE_TIMELINE_H

#include "core/result/measurement.h"

#define TIMELINE_BINS 256

/* Times run from the start of the measurement. */
struct timeline {
    uint64_t bin_ns;
    double sums[2 * TIMELINE_BINS]; /* each bin's requests and bytes */
};

void timeline_init(struct timeline *timeline);

/* Spreads work evenly over the span that it took. */
void timeline_add(struct timeline *timeline, uint64_t from_ns, uint64_t to_ns, uint64_t ios,
                  uint64_t bytes);

/* The work within a span. The last bin must hold nothing later than `end_ns`. */
struct slice timeline_between(const struct timeline *timeline, uint64_t end_ns, uint64_t from_ns,
                              uint64_t to_ns);

/* Cuts the time until `end_ns` into `count` equal slices. */
void timeline_slice(const struct timeline *timeline, uint64_t end_ns, struct slice *slices,
                    size_t count);

static inline double slice_iops(struct slice slice)
{
    return slice.ios * 1e9 / (double)slice.elapsed_ns;
}

static inline double slice_bytes_per_s(struct slice slice)
{
    return slice.bytes * 1e9 / (double)slice.elapsed_ns;
}

#endif
