/* A timeline that stays sharp near its start, however long the run: it is kept at each scale. */
#ifndef STRATA_PROBES_SUSTAIN_RATE_HISTORY_H
#define STRATA_PROBES_SUSTAIN_RATE_HISTORY_H

#include "core/engine/io_loop.h"
#include "core/engine/timeline.h"

#define HISTORY_SCALES 32 /* last for years */

/* Start from {0}. Times run from the start. */
struct rate_history {
    size_t last; /* the scale that is being filled; the finer ones end where they were full */
    struct timeline scales[HISTORY_SCALES];
    uint64_t ends_ns[HISTORY_SCALES];
    struct mark total;
};

void rate_history_add(struct rate_history *history, uint64_t at_ns, uint64_t ios, uint64_t bytes);

/* The work between two times, of which the second is at most total.at_ns. */
struct slice rate_history_between(const struct rate_history *history, uint64_t from_ns,
                                  uint64_t to_ns);

#endif
