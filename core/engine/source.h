/*
 * The source contract: where a job's requests come from. The I/O loop owns the requests, their
 * buffers and their timing, and calls a source once a batch. It keeps to the job's pacing and stop
 * rule by itself: a source only says what comes next.
 */
#ifndef STRATA_CORE_ENGINE_SOURCE_H
#define STRATA_CORE_ENGINE_SOURCE_H

#include "core/engine/backend.h"

/*
 * One thread's part of a job. The job is divided among streams (--threads), and a stream among
 * lanes: the threads that give a blocking backend its depth.
 */
struct shard {
    uint32_t stream, streams;
    uint32_t lane, lanes;
};

struct io_thread;
struct job;
struct measurement;
struct progress;

struct source_setup {
    void *context; /* the source's own */
    const struct job *job;
    struct io_thread *thread;
    struct shard shard;
    uint32_t first_slot; /* add request->slot for an index among all the job's requests */
};

enum supply {
    SUPPLY_READY,   /* ask again at once */
    SUPPLY_LATER,   /* ask again after a completion, or at wake_ns */
    SUPPLY_BARRIER, /* ask again when nothing of this thread's is in flight */
    SUPPLY_END,
};

/* How a thread with nothing in flight waits for wake_ns. */
enum wait_manner {
    WAIT_PUNCTUALLY, /* it spins through the last moment */
    WAIT_DOZING,     /* it only sleeps, and so wakes a little late */
    WAIT_IN_RESERVE, /* another lane keeps the time; this one sleeps until some lane sends */
};

struct offer {
    uint32_t count;     /* the first so many requests were filled */
    enum supply supply; /* what comes after them */
    uint64_t wake_ns;   /* 0: no time in particular */
    enum wait_manner wait;
};

struct source {
    void *context;

    /* Each thread gets so many zero bytes as its `state`. With 0, `context` is the state. */
    size_t state_bytes;

    /*
     * The lanes of a stream share one state, under a lock, and so act as one deep queue: requests
     * start in the order in which they were made. `open` sees lane 0, and `close` no thread.
     */
    bool ordered;

    /* The state begins with a struct pattern, whose reads the loop may take in place of `next`. */
    bool plain_reads;

    /* Optional, on the thread, before and after all timing. `close` also follows a failed open. */
    bool (*open)(void *state, const struct source_setup *setup, struct error *error);
    void (*close)(void *state);

    /*
     * Optional, for all jobs of a run or none, which must then pace and flush themselves. Each
     * thread warms up and is timed by itself, once this returns a time that has come. Until then it
     * is asked again by that time.
     */
    uint64_t (*gate)(void *state, uint64_t now_ns);

    /* Optional: the warm-up begins, or the timed span. */
    void (*begin)(void *state, bool timed);

    /*
     * Sets op, offset, length, the data and perhaps fua and due_ns of up to `count` requests.
     * The loop may shorten the last that a byte limit allows.
     */
    struct offer (*next)(void *state, struct request *const *requests, uint32_t count,
                         uint64_t now_ns);

    /* Optional. Sees finished requests, failed ones too, and may change each one's disposition. */
    void (*done)(void *state, struct request *const *requests, uint32_t count, uint64_t now_ns);

    /*
     * Needed to hold requests. Gets them once the queue is empty, so that slow retries neither age
     * others into a false hang nor count in their latency. False ends the run.
     */
    bool (*drained)(void *state, struct request **held, uint32_t count, struct error *error);

    /*
     * Optional, for a source whose `done` keeps each kind's counts and latencies. The loop then
     * keeps only its totals, and this adds the rest of the timed span's to the job's, after
     * `close`.
     */
    void (*add_counts)(void *state, struct measurement *measurement);
};

/* Watches a job. Each function is optional. */
struct observer {
    void *context;

    /*
     * Gets the timed span's finished requests before the source does, from any of the job's
     * threads. False ends that thread's work, which is no failure.
     */
    bool (*see)(void *context, struct request *const *requests, uint32_t count, uint64_t now_ns);

    /* Of the first job, on the main thread, many times a second: how much of the run is done? */
    double (*fraction)(void *context, const struct progress *progress);
};

#endif
