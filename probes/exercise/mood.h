/* The dice of `stress`: what the load is like at each moment, and each request within that. */
#ifndef STRATA_PROBES_EXERCISE_MOOD_H
#define STRATA_PROBES_EXERCISE_MOOD_H

#include "core/base/random.h"
#include "core/engine/backend.h"

/* All threads share one mood, so that in a lull the device really falls idle. */
struct mood {
    uint32_t in_flight; /* at most, of all threads together; 0 in a lull */
    uint32_t read_percent;
    uint32_t flushes_per_mille;
    bool small; /* short requests only, for the highest rate */
};

/* A pure function of its arguments. */
struct mood mood_at(uint64_t seed, uint64_t elapsed_ns, uint32_t slots);

enum operation mood_pick_op(const struct mood *mood, struct random *random);

/* From 1 to `most` sectors: evenly by order of magnitude, and often right at `limit`. */
uint32_t mood_pick_sectors(const struct mood *mood, struct random *random, uint32_t limit,
                           uint32_t most);

#endif
