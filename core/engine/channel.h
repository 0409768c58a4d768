/*
 * A thread's way to a target: a backend's queue with its requests and buffers, under the
 * watchdog. The I/O loop keeps a channel full; a probe uses one itself only for single requests.
 * A thread may hold several. It closes them itself, before its work returns, so all that the kernel
 * may yet write to stays in place for a thread that hangs.
 */
#ifndef STRATA_CORE_ENGINE_CHANNEL_H
#define STRATA_CORE_ENGINE_CHANNEL_H

#include "core/engine/backend.h"
#include "core/engine/thread_group.h"

struct channel_setup {
    const struct route *route; /* copied */
    uint32_t depth;            /* at most route->traits.max_depth */
    uint32_t record_bytes;     /* the size of each slot's buffer */
    bool random_access;
};

struct channel *channel_open(struct io_thread *thread, const struct channel_setup *setup,
                             struct error *error);
void channel_close(struct channel *channel); /* of an idle channel; takes NULL */

/* The request of one slot, with its buffer. */
struct request *channel_request(struct channel *channel, uint32_t slot);

/* One request on slot 0 of an idle channel, start to finish. `latency_ns` may be NULL. */
bool channel_transfer(struct channel *channel, enum operation op, uint64_t offset, uint32_t length,
                      uint64_t *latency_ns, struct error *error);

static inline bool request_failed(const struct request *request)
{
    return request->outcome < 0;
}

static inline int32_t request_error_number(const struct request *request)
{
    return request_failed(request) ? (int32_t)-request->outcome : 0;
}

/* Says what a failed request met, with its place. The code is "io" if the place is to blame. */
void channel_explain(const struct channel *channel, const struct request *request,
                     struct error *error);
void request_explain(const struct route *route, const struct request *request, struct error *error);

const char *operation_name(enum operation op);

#endif
