/*
 * Worker threads under a watchdog. All I/O to a target runs in a thread group, even with one
 * thread, so that the main thread stays free to show progress, notice stalls and hangs, and save
 * the result.
 *
 * A thread stuck in the kernel cannot be cancelled. thread_group_run gives up on it and returns;
 * should its call ever come back, the thread is parked before it touches the caller's memory. So
 * keep findings in `context` as they are made, not on the thread's stack.
 */
#ifndef STRATA_CORE_ENGINE_THREAD_GROUP_H
#define STRATA_CORE_ENGINE_THREAD_GROUP_H

#include <stdatomic.h>

#include "core/engine/run_context.h"

#define THREAD_NAP_NS (50 * NS_PER_MS) /* between looks at the stop flag */

struct thread_group;
struct channel;
struct target;

struct io_thread {
    uint32_t index;
    const struct run_context *context;

    /* Optional, and the thread's to set: without a target, no stall of a call is reported. */
    _Atomic(const struct target *) call_target;
    atomic_bool call_flushes;

    /* The rest is the thread group's own. */
    _Atomic int64_t id;
    uint64_t seen_ios;
    struct thread_group *group;
    struct channel *channels;
    atomic_bool stopping;
    uint64_t awake_ns; /* when it last checked in; under the group's lock */
    _Atomic uint64_t ios, bytes;
    _Atomic uint64_t call_start_ns;
    _Atomic(const char *) call;
};

struct thread_task {
    const char *activity;
    uint32_t threads;
    void *context;

    /* A failure stops the other threads, and the first one is thread_group_run's error. */
    bool (*work)(struct io_thread *thread, void *context, struct error *error);

    /* Optional; on the main thread while threads run. How much of the whole run is done? */
    double (*fraction)(void *context, const struct progress *progress);

    /* Optional; asked when a call outside any channel is overdue. True restarts its age. */
    bool (*advancing)(void *context);
};

/* False on a failure or a hang. An interrupt only stops the threads: see interrupt_signal. */
bool thread_group_run(const struct run_context *context, const struct thread_task *task,
                      struct error *error);

/* Whether any thread group has left a thread stuck in the kernel. Closing its target may then
 * block. */
bool any_thread_abandoned(void);

/* Threads poll this: it is set by an interrupt, a failure, a hang or thread_stop_group. */
static inline bool thread_stopping(const struct io_thread *thread)
{
    return atomic_load_explicit(&thread->stopping, memory_order_relaxed);
}

void thread_stop_group(struct io_thread *thread);

/* Sleeps, unless or until the thread is stopped. Returns the time. */
uint64_t thread_sleep_until(const struct io_thread *thread, uint64_t wake_ns);

/* Waits for all threads that still work; the last to arrive runs `action`, which may be NULL. */
void thread_barrier(struct io_thread *thread, void (*action)(void *context));

/* Adds to the progress figures. Only for work that goes through no channel. */
static inline void thread_count_io(struct io_thread *thread, uint64_t ios, uint64_t bytes)
{
    const memory_order relaxed = memory_order_relaxed;
    atomic_store_explicit(&thread->ios, atomic_load_explicit(&thread->ios, relaxed) + ios, relaxed);
    atomic_store_explicit(&thread->bytes, atomic_load_explicit(&thread->bytes, relaxed) + bytes,
                          relaxed);
}

/* After a call that may have hung: parks the thread if it was given up on. */
void thread_check_in(struct io_thread *thread, bool answered);

/* Stops this one thread; any may call it. */
static inline void thread_stop(struct io_thread *thread)
{
    atomic_store_explicit(&thread->stopping, true, memory_order_relaxed);
}

/* Puts a blocking call that goes through no channel under the watchdog. `call` is a literal. */
static inline void thread_enter_call(struct io_thread *thread, const char *call, uint64_t now_ns)
{
    atomic_store_explicit(&thread->call, call, memory_order_relaxed);
    atomic_store_explicit(&thread->call_start_ns, now_ns, memory_order_release);
}

static inline void thread_leave_call(struct io_thread *thread)
{
    if (thread_stopping(thread))
        thread_check_in(thread, true);
    atomic_store_explicit(&thread->call_start_ns, 0, memory_order_release);
}

#endif
