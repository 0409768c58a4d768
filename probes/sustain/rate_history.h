/* Work done since the start, as a running total: sharp near the start however long the run. */
#ifndef STRATA_PROBES_SUSTAIN_RATE_HISTORY_H
#define STRATA_PROBES_SUSTAIN_RATE_HISTORY_H

#include "core/engine/io_loop.h"

#define HISTORY_MARKS 6000 /* last for over a year */

/* Start from {0}. Times run from the start. */
struct rate_history {
    size_t count;
    struct mark marks[HISTORY_MARKS];
    struct mark total;
};

void rate_history_add(struct rate_history *history, uint64_t at_ns, uint64_t ios, uint64_t bytes);

/* The work between two times, of which the second is at most total.at_ns. */
struct slice rate_history_between(const struct rate_history *history, uint64_t from_ns,
                                  uint64_t to_ns);

static inline double slice_iops(struct slice slice)
{
    return slice.ios * 1e9 / (double)slice.elapsed_ns;
}

static inline double slice_bytes_per_s(struct slice slice)
{
    return slice.bytes * 1e9 / (double)slice.elapsed_ns;
}

#endif
