/* The load of `stress`: a seeded mix of all that the target takes, and perhaps resets. */
#ifndef STRATA_PROBES_STRESS_MIX_H
#define STRATA_PROBES_STRESS_MIX_H

#include "probes/stress/cycle.h"

/* Start from {0}, the first five and the beginning of the load. */
struct stress_load {
    uint64_t seed; /* of the requests */
    uint64_t time_ns;
    uint64_t reset_count; /* it ends after so many; 0 for as many as the time allows */
    bool extras[EXTRA_COUNT];
    uint32_t most_pieces;

    struct checked_load load;
    struct cycle cycle;
    uint64_t stamped_bytes; /* from the start of the range, with no gap */
};

/* The timed load; then a flush, and a sweep that reads back all that was written. */
bool stress_load_run(struct stress_load *stress, struct error *error);
void stress_load_free(struct stress_load *stress);

/* Zeros and discards keep so far from the ends of the range, which a faulty driver may overrun. */
static inline uint64_t overrun_margin_bytes(const struct exercise_setup *setup)
{
    return setup->record_bytes;
}

#endif
