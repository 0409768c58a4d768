/* For the backends that carry out one request at a time, in the call that reaps it. */
#ifndef STRATA_BACKENDS_BLOCKING_H
#define STRATA_BACKENDS_BLOCKING_H

#include "core/engine/backend.h"

/* The first member of such a backend's queue. */
struct blocking_queue {
    const struct route *route;
    int descriptor;
    struct request *waiting;
};

void blocking_submit(struct queue *queue, struct request *const *requests, uint32_t count);

/* Inline, so that the timed path calls `perform` directly. */
static inline int32_t blocking_reap_by(int64_t (*perform)(struct queue *, const struct request *),
                                       struct queue *queue, struct request **done)
{
    struct blocking_queue *common = (struct blocking_queue *)queue;
    struct request *request = common->waiting;
    if (!request)
        return 0;
    common->waiting = NULL;
    done[0] = request;
    request->outcome = perform(queue, request);
    return 1;
}

#endif
