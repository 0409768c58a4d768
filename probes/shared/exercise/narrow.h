/* From a request that failed to the sectors that are to blame. */
#ifndef STRATA_PROBES_SHARED_EXERCISE_NARROW_H
#define STRATA_PROBES_SHARED_EXERCISE_NARROW_H

#include "probes/shared/exercise/stage.h"

struct narrowing {
    struct worker *worker;
    const struct request *request;
    struct stamp stamp; /* for a write: what is written */
    uint64_t limit;     /* a dead region is followed no further */
    bool at_pointer;    /* a write to a zone, which ends at `limit` */

    /* Optional. Gets each piece that could be read after all, and returns the bytes it judged. */
    size_t (*salvage)(void *context, struct worker *worker, const uint8_t *data, uint64_t offset,
                      size_t length);
    void *context;

    /* All before this is settled. It may start, and end, beyond the request. */
    uint64_t reached;
};

/* Records the bad sectors, and transfers the rest. False if the whole target has failed. */
bool narrow(struct narrowing *narrowing, struct error *error);

/*
 * An offline disk fails with the same error as a bad sector. False, with `error` reworded, if
 * places that answered before no longer do.
 */
bool target_still_answers(struct worker *worker, struct error *error);

#endif
