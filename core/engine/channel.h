/*
 * A thread's way to a target: a backend's queue with its requests and buffers, under the
 * watchdog. Probes whose requests follow no plain pattern drive channels themselves.
 * A thread may hold several. It closes them itself, before its work returns.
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
    bool own_log; /* the caller feeds --log; otherwise the channel logs each request */
};

struct channel *channel_open(struct io_thread *thread, const struct channel_setup *setup,
                             struct error *error);
void channel_close(struct channel *channel); /* drains; takes NULL */

/* The request of one slot. Set op, offset and length, then submit it. */
struct request *channel_request(struct channel *channel, uint32_t slot);
uint32_t channel_in_flight(const struct channel *channel);

/* Stamps the requests with the time and hands them over. They start at the next reap. */
void channel_submit(struct channel *channel, struct request *const *requests, uint32_t count);

/*
 * Waits up to `wait_ns` for a completion and puts all finished requests in `done`, which has room
 * for `depth`. `*now_ns` is when they were seen. A request comes back whole or failed. Should
 * the queue itself break, all that were in flight come back failed.
 */
uint32_t channel_reap(struct channel *channel, uint64_t wait_ns, struct request **done,
                      uint64_t *now_ns);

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

/* Says what a failed request met, with its place. The code is "io", "vanished" or "no-space". */
void channel_explain(const struct channel *channel, const struct request *request,
                     struct error *error);

const char *operation_name(enum operation op);

#endif
