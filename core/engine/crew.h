/*
 * Worker threads under a watchdog. All I/O to a target runs in a crew, even with one member,
 * so that the main thread stays free to show progress, notice a hang and save the result.
 *
 * A member stuck in the kernel cannot be cancelled. crew_run gives up on it and returns; should
 * its call ever come back, the member is parked before it touches the caller's memory. So keep
 * findings in `context` as they are made, not on the member's stack.
 */
#ifndef STRATA_CORE_ENGINE_CREW_H
#define STRATA_CORE_ENGINE_CREW_H

#include <stdatomic.h>

#include "core/engine/rig.h"

struct crew;
struct channel;

struct member {
    uint32_t index;
    const struct rig *rig;

    /* The rest is the crew's own. */
    struct crew *crew;
    struct channel *channels;
    atomic_bool stopping;
    atomic_bool abandoned;
    _Atomic uint64_t ios, bytes;
    _Atomic uint64_t call_start_ns;
    _Atomic(const char *) call;
};

struct crew_task {
    const char *activity;
    uint32_t members;
    void *context;

    /* A failure stops the other members, and the first one is crew_run's error. */
    bool (*work)(struct member *member, void *context, struct error *error);

    /* Optional; on the main thread while members run. How much of the whole run is done? */
    double (*fraction)(void *context, const struct progress *progress);

    /* Optional; asked when a call outside any channel is overdue. True restarts its age. */
    bool (*advancing)(void *context);
};

/* False on a failure or a hang. An interrupt only stops the members: see interrupt_signal. */
bool crew_run(const struct rig *rig, const struct crew_task *task, struct error *error);

/* Whether any crew has left a thread stuck in the kernel. Closing its target may then block. */
bool crew_any_abandoned(void);

/* Members poll this: it is set by an interrupt, a failure, a hang or crew_stop. */
static inline bool crew_stopping(const struct member *member)
{
    return atomic_load_explicit(&member->stopping, memory_order_relaxed);
}

void crew_stop(struct member *member);

/* Waits for all members that still work; the last to arrive runs `action`, which may be NULL. */
void crew_meet(struct member *member, void (*action)(void *context));

/* Adds to the progress figures. Only for work that goes through no channel. */
static inline void crew_count(struct member *member, uint64_t ios, uint64_t bytes)
{
    const memory_order relaxed = memory_order_relaxed;
    atomic_store_explicit(&member->ios, atomic_load_explicit(&member->ios, relaxed) + ios, relaxed);
    atomic_store_explicit(&member->bytes, atomic_load_explicit(&member->bytes, relaxed) + bytes,
                          relaxed);
}

_Noreturn void crew_park(void);

/* Puts a blocking call that goes through no channel under the watchdog. `call` is a literal. */
static inline void crew_enter_call(struct member *member, const char *call, uint64_t now_ns)
{
    atomic_store_explicit(&member->call, call, memory_order_relaxed);
    atomic_store_explicit(&member->call_start_ns, now_ns, memory_order_release);
}

static inline void crew_leave_call(struct member *member)
{
    if (atomic_load_explicit(&member->abandoned, memory_order_relaxed))
        crew_park();
    atomic_store_explicit(&member->call_start_ns, 0, memory_order_release);
}

#endif
