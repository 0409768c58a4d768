/*
 * The backend contract: how requests travel. Each thread has a queue of its own, opened, used and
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
    OP_DISCARD,
    OP_ZERO, /* the device writes zeros, and none are sent to it */
};
#define OPERATION_COUNT (OP_ZERO + 1)

static inline bool operation_modifies(enum operation op)
{
    return op == OP_WRITE || op >= OP_DISCARD;
}

static inline enum op_kind op_kind_of(enum operation op)
{
    static const uint8_t kinds[] = {KIND_READ, KIND_WRITE,   KIND_SYNC,
                                    KIND_PING, KIND_DISCARD, KIND_WRITE};
    return (enum op_kind)kinds[op];
}

/* What the I/O loop does with a finished request. For the last two, change the request first. */
enum disposition {
    DISPOSITION_RELEASE, /* preset, if it succeeded */
    DISPOSITION_FAIL,    /* preset, if it failed: ends the run with its error */
    DISPOSITION_HOLD,    /* for the source's `drained`; no new request starts until then */
    DISPOSITION_CHAIN,   /* sent again as the next step of the same operation, which is timed as one
                          */
    DISPOSITION_FOLLOW,  /* sent again as a request of its own, outside pacing and the stop rule */
};

struct route;
struct scatter;  /* core/engine/scatter.h */
struct exchange; /* drivers/commands/exchange.h */

struct request {
    /* Set by the caller. Flushes and pings have length 0. */
    uint64_t offset; /* from the start of the target */
    uint32_t length;
    enum operation op;
    uint8_t *buffer;         /* inside the queue's buffers; preset to the slot's own */
    uint32_t slot;           /* 0..depth-1, fixed */
    bool fua;                /* a write that is durable when it completes */
    bool with_metadata;      /* a flush like fsync, not fdatasync */
    const struct route *via; /* to another file, by its `descriptor`; NULL for the queue's own */
    uint64_t due_ns;         /* when it should have started; 0 if there is no schedule */
    struct scatter *scatter; /* of a read or a write, with traits.can_scatter; NULL for one piece */

    /* Set by the I/O loop, for a source or an observer that sees the finished request. */
    enum disposition disposition;
    bool spanned_stop;     /* the process was stopped meanwhile, so its latency means nothing */
    uint64_t began_ns;     /* the start of its chain, or its own */
    uint64_t submitted_ns; /* when the kernel had taken it; only with route.times_submission */

    /* Set by the channel. A backend transfers from `moved` on, as much as it can in one go. */
    uint32_t moved;
    uint32_t retries;
    uint64_t start_ns;

    /* Set by the backend: bytes dealt with this time, or -errno. EAGAIN and EINTR are retried. */
    int64_t outcome;
    const char *detail; /* the device's own words on failure; valid until the slot is reused */
    const struct exchange *exchange; /* likewise, its own command and its reply; may be NULL */
};

/* What a backend can do on one target. */
struct backend_traits {
    uint32_t max_depth;       /* of one queue; 1 if it blocks, and the engine adds threads */
    uint32_t alignment_bytes; /* of offsets and lengths */
    uint32_t split_bytes;     /* longer records go in pieces; 0 if the backend never splits */
    bool cached;              /* goes through the page cache */
    bool uncounted;           /* the system's device counters do not see these requests */
    bool counted_twice;       /* a volume may count each request again, after a first try */
    bool no_io;               /* touches nothing */
    bool can_ping;
    bool can_fua, can_discard, can_zero; /* itself; else it may block in a call, or fail them */
    bool can_poll, can_scatter;
    bool serial_discards, serial_zeros; /* the kernel does one at a time, under a lock */
};

struct backend;

enum { POLL_COMPLETION = 1 << 0, POLL_SUBMISSION = 1 << 1 };

/* A target and the way to it. backends/route.h makes one. */
struct route {
    const struct target *target;
    const struct backend *backend;
    const struct consent *consent;  /* NULL: nothing can be written */
    bool buffered;                  /* --buffered */
    uint32_t poll;                  /* --poll */
    uint32_t batch;                 /* requests to a system call, at most; 0 leaves it to strata */
    uint32_t reap_least, reap_most; /* completions to wait for, and to take; 0 for 1, and for all */
    bool spins;                     /* it looks for completions, and never sleeps for them */
    int descriptor;   /* the job's own, to be used as it is; 0 for the target's or the consent's */
    bool force_async; /* io_uring makes no first attempt that must not block */
    bool leave_cache; /* another job relies on the page cache and read-ahead */
    bool atomic;      /* each write is to reach the medium whole, or not at all */
    bool times_submission; /* submitting and waiting are separate calls, with the clock between */
    uint32_t poller_cpu;   /* of the kernel's thread for POLL_SUBMISSION, plus 1; 0 for any */
    struct backend_traits traits;

    /* The channel asks this of every request that modifies. NULL refuses them all. */
    bool (*may_write)(const struct route *route, uint64_t offset, uint64_t length);
};

struct event_sink;

struct queue_setup {
    const struct route *route;
    uint32_t depth;
    uint8_t *buffers; /* page-aligned and pre-faulted */
    size_t buffers_bytes;
    bool random_access;              /* a hint for read-ahead */
    _Atomic(const char *) *fallback; /* see struct run_context */
    struct event_sink *events;       /* likewise */
};

/*
 * The most requests to hand the kernel in one call. It holds a batch back until all of it is
 * prepared, so a device that has little to do gets small ones, and a busy one the larger that save
 * system calls. The page cache is never idle meanwhile.
 */
static inline uint32_t submit_limit(const struct route *route, uint32_t in_kernel)
{
    if (route->batch)
        return route->batch;
    return route->traits.cached ? UINT32_MAX : 2 + in_kernel / 2;
}

/* How many of those in flight a reap that may wait is to wait for. */
static inline uint32_t reap_quorum(const struct route *route, uint32_t in_flight)
{
    const uint32_t least = route->reap_least < in_flight ? route->reap_least : in_flight;
    return route->spins ? 0 : least ? least : 1;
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

    /* Optional. Starts what was submitted, and waits for nothing. Failures are left to `reap`. */
    void (*start)(struct queue *queue);
};

#endif
