/* A thread at work on a filesystem: its calls are timed, counted and under the watchdog. */
#ifndef STRATA_PROBES_FS_WORKER_H
#define STRATA_PROBES_FS_WORKER_H

#include "core/engine/thread_group.h"
#include "core/result/measurement.h"

struct fs_worker {
    struct io_thread *thread;
    struct measurement *stats; /* this worker's own */
    atomic_bool *flushing;     /* shared with the watchdog */
    uint64_t began_ns;         /* of the operation in hand */
};

/* Returns true early, with its files closed, once worker_stopping says so. */
typedef bool work_function(struct fs_worker *worker, void *context, struct error *error);

static inline bool worker_stopping(const struct fs_worker *worker)
{
    return thread_stopping(worker->thread);
}

static inline uint64_t worker_now(const struct fs_worker *worker)
{
    return clock_now(worker->thread->context->clock);
}

/* `call` is a literal, for the report of a hang. None of these changes errno. */
static inline void worker_begin(struct fs_worker *worker, const char *call)
{
    worker->began_ns = worker_now(worker);
    thread_enter_call(worker->thread, call, worker->began_ns);
}

/* Tells the watchdog that an operation of many calls is getting on. */
static inline void worker_continue(struct fs_worker *worker, const char *call)
{
    thread_leave_call(worker->thread);
    thread_enter_call(worker->thread, call, worker_now(worker));
}

/* Ends an operation that is not counted. */
static inline void worker_leave(struct fs_worker *worker)
{
    thread_leave_call(worker->thread);
}

/* Ends an operation that is one read or one write. */
static inline void worker_end_transfer(struct fs_worker *worker, bool writing, uint64_t bytes)
{
    thread_leave_call(worker->thread);
    measurement_count(worker->stats, writing ? KIND_WRITE : KIND_READ, bytes,
                      worker_now(worker) - worker->began_ns);
    thread_count_io(worker->thread, 1, bytes);
}

/* Ends any other: one on a name, or one of several calls, which is of no single kind. */
static inline void worker_end(struct fs_worker *worker, uint64_t read_bytes, uint64_t write_bytes)
{
    thread_leave_call(worker->thread);
    struct measurement *stats = worker->stats;
    histogram_add(&stats->latency, worker_now(worker) - worker->began_ns);
    stats->ios++;
    stats->read_bytes += read_bytes;
    stats->write_bytes += write_bytes;
    thread_count_io(worker->thread, 1, read_bytes + write_bytes);
}

/* A flush is part of a phase's time, but none of its operations. */
static inline void worker_begin_flush(struct fs_worker *worker, const char *call)
{
    *worker->flushing = worker->thread->call_flushes = true;
    worker_begin(worker, call);
}

static inline void worker_end_flush(struct fs_worker *worker)
{
    thread_leave_call(worker->thread);
    *worker->flushing = worker->thread->call_flushes = false;
    worker->stats->flush_ns += worker_now(worker) - worker->began_ns;
}

#endif
