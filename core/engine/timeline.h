/* Work done over time, in constant memory: bins double in width as a measurement goes on. */
#ifndef STRATA_CORE_ENGINE_TIMELINE_H
#define STRATA_CORE_ENGINE_TIMELINE_H

#include "core/result/measurement.h"

#define TIMELINE_BINS 256

/* Times run from the start of the measurement. */
struct timeline {
    uint64_t bin_ns;
    double ios[TIMELINE_BINS];
    double bytes[TIMELINE_BINS];
};

void timeline_init(struct timeline *timeline);

/* Spreads work evenly over the span that it took, so that slow requests cause no false jitter. */
void timeline_add(struct timeline *timeline, uint64_t from_ns, uint64_t to_ns, uint64_t ios,
                  uint64_t bytes);

/* Cuts the time until `end_ns` into `count` equal slices. The last bin must hold nothing later. */
void timeline_slice(const struct timeline *timeline, uint64_t end_ns, struct slice *slices,
                    size_t count);

#endif
