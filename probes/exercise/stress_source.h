/*
 * The load of `stress`. All threads work on the same sectors, but requests that overlap are never
 * in flight together, so each read has exactly one right answer.
 */
#ifndef STRATA_PROBES_EXERCISE_STRESS_SOURCE_H
#define STRATA_PROBES_EXERCISE_STRESS_SOURCE_H

#include "probes/exercise/exercise.h"
#include "probes/exercise/history.h"
#include "probes/exercise/sector_map.h"

/* Start from {0} and the first four. It is large: keep it off the stack. */
struct stress_load {
    uint64_t seed; /* of the requests */
    uint64_t run;  /* of the stamps */
    uint64_t time_ns;
    uint32_t limit_bytes; /* of one command: sizes crowd around it */

    uint64_t mapped_bytes;
    uint64_t checked_requests, writes, flushes;
    uint64_t over_limit; /* requests longer than limit_bytes */
    bool complete;
    struct measurement load, sweep;
    struct history history;
};

/* The timed load; then a flush, and a sweep that reads back all that was written. */
bool stress_load_run(struct exercise *exercise, struct stress_load *stress, struct error *error);

#endif
