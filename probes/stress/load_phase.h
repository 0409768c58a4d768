/* The random choices of `stress`: what the load is like at each moment, and each request within
 * that. */
#ifndef STRATA_PROBES_STRESS_LOAD_PHASE_H
#define STRATA_PROBES_STRESS_LOAD_PHASE_H

#include "core/base/random.h"
#include "core/engine/backend.h"

/* All threads share one phase, so that in a lull the device really falls idle. */
struct load_phase {
    uint32_t in_flight; /* at most, of all threads together; 0 in a lull */
    uint32_t read_percent;
    uint32_t flushes_per_mille;
    bool small; /* short requests only, for the highest rate */
};

/* A pure function of its arguments. */
struct load_phase load_phase_at(uint64_t seed, uint64_t elapsed_ns, uint32_t slots);

enum operation load_phase_pick_op(const struct load_phase *phase, struct random *random);

/* From 1 to `most` sectors: evenly by order of magnitude, and often right at `limit`. */
uint32_t load_phase_pick_sectors(const struct load_phase *phase, struct random *random,
                                 uint32_t limit, uint32_t most);

#endif
