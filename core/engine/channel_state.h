/* The inside of a channel, for the engine only: the timed loop inlines these steps. */
#ifndef STRATA_CORE_ENGINE_CHANNEL_STATE_H
#define STRATA_CORE_ENGINE_CHANNEL_STATE_H

#include "core/engine/channel.h"
#include "core/engine/stall.h"

/* A request, and the copy of it that the watchdog may read from its own thread. */
struct channel_slot {
    struct request request;
    _Atomic uint64_t since_ns; /* 0 while idle */
    _Atomic uint64_t offset;
    _Atomic uint32_t length;
    _Atomic uint32_t op;
};

#define SPARE_LISTS 3 /* for the I/O loop: a backend that hangs may yet read them */

struct channel {
    struct route route;
    struct queue *queue;
    const struct clock *clock;
    struct io_thread *thread;
    struct channel_slot *slots;
    struct request **done; /* what channel_wait returns, and then room for SPARE_LISTS more */
    uint32_t depth;
    uint32_t in_flight;
    uint32_t refused; /* of those in flight: never sent, and waiting in `done` */
    int32_t broken;   /* -errno, once the queue itself has failed */
    uint8_t *buffers;
    size_t buffers_bytes;
    struct log_page *log_page;
    bool unlogged;

    /* The thread group's, under its lock. */
    struct channel *next;
    uint64_t flushed_bytes, flush_moved_ns;
    uint64_t newest_seen_ns;
    uint32_t seen_in_flight;
};

void thread_watch_channel(struct channel *channel);
void thread_forget_channel(struct channel *channel);

/* For the watchdog: whether a request from before then is still in flight, and whether one is
 * overdue. */
bool channel_waits_since(const struct channel *channel, uint64_t moment_ns);
bool channel_hangs(struct channel *channel, uint64_t now_ns, struct error *error);

/* Likewise: adds its requests to the look at its target. */
void channel_look(struct channel *channel, struct stall_look *look);

/* For a thread that is given up on: its requests end the log, with the error EINPROGRESS. */
void channel_log_unended(struct channel *channel, uint64_t now_ns);

/* Whether a request that came back short or failed is over. If not, it was sent again. */
bool channel_settle(struct channel *channel, struct request *request);
uint32_t channel_fail_all(struct channel *channel);
void channel_send_checked(struct channel *channel, struct request *const *requests, uint32_t count);

static inline void channel_stamp(struct request *request, uint64_t now_ns)
{
    struct channel_slot *slot = (struct channel_slot *)request;
    request->moved = 0;
    request->retries = 0;
    request->start_ns = now_ns;
    request->detail = NULL;
    atomic_store_explicit(&slot->offset, request->offset, memory_order_relaxed);
    atomic_store_explicit(&slot->length, request->length, memory_order_relaxed);
    atomic_store_explicit(&slot->op, request->op, memory_order_relaxed);
    /* Should this request hang, the watchdog reads what the thread had tallied until now. */
    atomic_store_explicit(&slot->since_ns, now_ns, memory_order_release);
}

static inline void channel_unstamp(struct request *request)
{
    atomic_store_explicit(&((struct channel_slot *)request)->since_ns, 0, memory_order_relaxed);
}

/* Stamps requests with the time and hands them over. They start at the next wait at latest. */
static inline void channel_send(struct channel *channel, struct request *const *requests,
                                uint32_t count, uint64_t now_ns, bool only_reads)
{
    bool modifies = false;
    for (uint32_t i = 0; i < count; i++) {
        channel_stamp(requests[i], now_ns);
        modifies |= !only_reads && operation_modifies(requests[i]->op);
    }
    channel->in_flight += count;
    if (modifies || channel->broken)
        channel_send_checked(channel, requests, count);
    else
        channel->route.backend->submit(channel->queue, requests, count);
    if (__builtin_expect(thread_stopping(channel->thread), 0))
        thread_check_in(channel->thread, false);
}

/*
 * Waits up to `wait_ns` for a completion, and puts all that are ready in channel->done, still to be
 * passed through channel_finish. Should the queue itself break, all in flight come back failed.
 */
static inline uint32_t channel_wait(struct channel *channel, uint64_t wait_ns, uint64_t *now_ns)
{
    int32_t count = channel->broken ? channel->broken : (int32_t)channel->refused;
    channel->refused = 0;
    if (__builtin_expect(count == 0, 1))
        count = channel->route.backend->reap(channel->queue, wait_ns, channel->done);
    if (__builtin_expect(thread_stopping(channel->thread), 0))
        thread_check_in(channel->thread, count != 0);
    *now_ns = clock_now(channel->clock);
    if (__builtin_expect(count >= 0, 1))
        return (uint32_t)count;
    channel->broken = count;
    return channel_fail_all(channel);
}

static inline bool channel_finish(struct channel *channel, struct request *request)
{
    if (__builtin_expect(request->outcome == request->length, 1))
        request->moved = request->length;
    else if (!channel_settle(channel, request))
        return false;
    channel_unstamp(request);
    channel->in_flight--;
    return true;
}

#endif
