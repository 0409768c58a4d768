/*
 * The backend contract: how requests travel. Each worker has a queue of its own, opened, used and
 * closed by that one thread. The engine owns buffers, requests and timestamps, and channel.c
 * handles short transfers and retries once for all backends.
 */
#ifndef STRATA_CORE_ENGINE_BACKEND_H
#define STRATA_CORE_ENGINE_BACKEND_H

#include <stdatomic.h>

#include "core/engine/target.h"

#define WAIT_FOREVER UINT64_MAX

enum operation {
    OP_READ,
    OP_WRITE,
    OP_FLUSH, /* makes completed writes durable */
    OP_PING,  /* a command that reaches the drive and moves no data; see traits.can_ping */
};

struct request {
    /* Set by the caller. Flushes and pings have length 0. */
    uint64_t offset; /* from the start of the target */
    uint32_t length;
    enum operation op;
    uint8_t *buffer; /* inside the queue's buffers; preset to the slot's own */
    uint32_t slot;   /* 0..depth-1, fixed */

    /* Set by the channel. A backend transfers from `moved` on, as much as it can in one go. */
    uint32_t moved;
    uint32_t retries;
    uint64_t start_ns;

    /* Set by the backend: bytes moved this time, or -errno. EAGAIN and EINTR are retried. */
    int64_t outcome;
    const char *detail; /* the device's own words on failure; valid until the slot is reused */
};

/* What a backend can do on one target. */
struct backend_traits {
    uint32_t max_depth;       /* of one queue; 1 if it blocks, and the engine adds threads */
    uint32_t alignment_bytes; /* of offsets and lengths */
    uint32_t split_bytes;     /* longer records go in pieces; 0 if the backend never splits */
    bool cached;              /* goes through the page cache */
    bool uncounted;           /* the system's device counters do not see these requests */
    bool no_io;               /* touches nothing */
    bool can_ping;
};

struct backend;

/* A target and the way to it. backends/route.h makes one. */
struct route {
    const struct target *target;
    const struct backend *backend;
    const struct consent *consent; /* NULL: nothing can be written */
    bool buffered;                 /* --buffered */
    struct backend_traits traits;
};

struct queue_setup {
    const struct route *route;
    uint32_t depth;
    uint8_t *buffers; /* page-aligned and pre-faulted */
    size_t buffers_bytes;
    bool random_access; /* a hint for read-ahead */
};

/*
 * The most requests to hand the kernel in one call. It holds a batch back until all of it is
 * prepared, so with the whole queue in one, device and processor would take turns at being idle.
 * An eighth suited a device that sets the pace, and a quarter a processor that does.
 */
static inline uint32_t queue_batch_limit(const struct queue_setup *setup)
{
    return setup->route->traits.cached ? setup->depth : (setup->depth + 5) / 6;
}

struct queue; /* each backend's own */

struct backend {
    const char *name;

    /* Fills `traits` for route->target, or says why this backend cannot serve it. */
    bool (*check)(const struct route *route, struct backend_traits *traits, struct error *error);

    /* NULL on failure, with the limit that was hit named in `error`. */
    struct queue *(*open)(const struct queue_setup *setup, struct error *error);

    /* Takes requests, never more than `depth` outstanding. They start at the next reap at latest.
     */
    void (*submit)(struct queue *queue, struct request *const *requests, uint32_t count);

    /*
     * Starts what was submitted, waits up to `wait_ns` for one completion, and returns all that
     * are ready: their number, perhaps 0, or -errno if the queue itself broke.
     */
    int32_t (*reap)(struct queue *queue, uint64_t wait_ns, struct request **done);

    /* The channel has drained the queue, unless it broke. */
    void (*close)(struct queue *queue);

    const char *missing; /* in a build without this backend, what to install; the rest is NULL */
};

#endif
