/* One trip through the range from start to end: a phase of `verify`, or all of `scan`. */
#ifndef STRATA_PROBES_SHARED_EXERCISE_WALK_H
#define STRATA_PROBES_SHARED_EXERCISE_WALK_H

#include "probes/shared/exercise/exercise.h"

enum walk_kind {
    WALK_WRITE, /* stamps, then flushes */
    WALK_CHECK, /* reads uncached, and compares */
    WALK_SCAN,  /* only reads */
};

struct range_walk {
    enum walk_kind kind;
    const char *activity;
    struct stamp stamp;
    uint64_t start;
    uint64_t index, count; /* its place among the run's walks, for the time left */

    uint64_t reached; /* the outcome: all before this offset is done, and durable if written */
    uint64_t *noted;  /* optional: follows `reached`, in the state that the checkpoint keeps */
};

/*
 * Adds the trip to `sum` as one trial, however it ends; or, where the exercise is kept, as one for
 * each leg, after which it is flushed and noted. Damage alone is no failure.
 */
bool walk_run(struct exercise *exercise, struct range_walk *walk, struct measurement *sum,
              struct error *error);

#endif
