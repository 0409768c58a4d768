/*
 * The one I/O loop: it keeps a thread's queue full of a source's requests, and paces, times, logs
 * and counts them. measure runs it for whole jobs. A probe whose next requests depend on the timing
 * of the last opens one in a thread group, and runs it many times.
 */
#ifndef STRATA_CORE_ENGINE_IO_LOOP_H
#define STRATA_CORE_ENGINE_IO_LOOP_H

#include "core/engine/channel.h"
#include "core/engine/schedule.h"

/* What the lanes of an ordered source share, besides its state. */
struct lanes {
    pthread_mutex_t lock;
    pthread_cond_t called; /* for those in reserve */
    uint64_t calls;
};

/* A source in use, with what it may still issue. An ordered source's lanes share one. */
struct generator {
    const struct source *source;
    void *state;
    struct lanes *lanes; /* NULL unless it is shared */
    uint64_t requests_left, bytes_left;
};

static inline struct generator generator_of(const struct source *source)
{
    return (struct generator){source, source->context, NULL, UINT64_MAX, UINT64_MAX};
}

/* One run of the loop. All may be zero. */
struct run_limits {
    /* Given a start, a thread that wakes only after the deadline still sends once. */
    uint64_t start_ns, deadline_ns;
    uint32_t depth;            /* less than the queue's */
    struct schedule *schedule; /* paces it */
    const struct observer *observer;
    bool unlogged;
};

/* Operations done by some time. A chain of requests is one operation, and a flush is none. */
struct mark {
    uint64_t at_ns, ios, bytes;
};

struct op_state;

/* Start from {0}. A thread that hangs never touches it again, so it can then be read and freed. */
struct io_loop {
    /* What it counts, from one run to the next. Counts are the caller's to clear. */
    struct measurement *counts;
    uint64_t last_ns;   /* of the latest completion */
    uint64_t queued_ns; /* latency spent behind the others of a batch that all came back at once */
    bool unflushed;     /* something was modified since the last flush began */

    /*
     * Optional. Called when the time passes `next_mark_ns`, which it moves on, with the counts
     * before the completions that passed it.
     */
    void (*on_mark)(struct io_loop *loop, struct mark before);
    uint64_t next_mark_ns;

    /* The rest is the loop's own. */
    struct channel *channel;
    uint32_t record_bytes;
    struct request **idle, **held, **resent;
    uint32_t idle_count, held_count;
    struct op_state *ops;
    struct generator *generator;
    struct run_limits limits;
    struct log_page *log_page;
    enum supply supply;
    uint64_t wake_ns;
    enum wait_manner wait;
    uint64_t calls_seen; /* of the lanes, when it last asked the source */
    uint64_t due_ns;     /* of the next request, once it has a turn in the schedule; else 0 */
    uint32_t last_bytes;
    uint64_t resumed_ns;
    bool watched, plain, failed, source_counts;
    struct error *error;
};

bool io_loop_open(struct io_loop *loop, struct io_thread *thread, const struct channel_setup *setup,
                  struct error *error);
void io_loop_close(struct io_loop *loop); /* on its own thread, also after a failed open */
void io_loop_free(struct io_loop *loop);
void io_loop_clear(struct io_loop *loop); /* forgets its counts */

/*
 * Issues requests until the source ends, a limit is reached or the thread is stopped; then drains.
 * A failure also stops the thread's group.
 */
bool io_loop_run(struct io_loop *loop, struct generator *generator, const struct run_limits *limits,
                 struct error *error);

/* One flush, counted like any other. */
bool io_loop_flush(struct io_loop *loop, bool logged, struct error *error);

/* Its counts, completed after a run of the plain pattern. */
const struct measurement *io_loop_counts(struct io_loop *loop);

static inline struct mark io_loop_mark(const struct io_loop *loop)
{
    return (struct mark){loop->last_ns, loop->counts->ios, loop->counts->bytes};
}

#endif
