/*
 * Telling a stall from a slow disk, a long flush and a starved process, by the watchdog's looks at
 * the requests in flight. Nothing is done for each request. docs/reference.md has the rule.
 */
#ifndef STRATA_CORE_ENGINE_STALL_H
#define STRATA_CORE_ENGINE_STALL_H

#include "core/engine/backend.h"
#include "core/engine/event_sink.h"

/* What one look finds of a target's requests. */
struct stall_look {
    uint32_t in_flight;
    uint64_t answers; /* since the last look; it may be too low, but is not 0 if there were any */

    /* Of the oldest. */
    uint64_t since_ns, offset;
    uint32_t length;
    enum operation op;
    const char *call; /* if it is a call to a filesystem, with no offset or length */
    bool cached;
    bool flushing; /* some request is a flush, a discard or zeros, behind which the others wait */

    /* Optional: whether its thread waits for a processor, or is at work, and so not for the disk.
     */
    bool (*is_runnable)(const void *thread);
    const void *thread;
};

/* Start from {target, sink, looked_ns}. */
struct stall_watch {
    const struct target *target;
    struct event_sink *sink;
    uint64_t looked_ns;

    uint64_t spells, spells_ns;         /* waits that ended in an answer and were no stall */
    uint64_t flushes, longest_flush_ns; /* of those waits, the ones for a flush */

    /* The present wait for any answer. */
    struct stall_look waiting;
    uint64_t silent_from_ns, silent_ns;

    /* The present oldest request, and how many have overtaken it. */
    struct stall_look oldest;
    uint64_t oldest_for_ns, overtakers;
    uint32_t deepest; /* the most that were in flight meanwhile */

    bool counted; /* `device_ios` holds the last reading of the device's counters */
    uint64_t device_ios, member_writes;
    uint32_t member_looks, idle_member_looks; /* within the present wait, at a volume's disks */
};

/* A stall is reported when it is over. So end with a look that finds nothing in flight. */
void stall_watch_see(struct stall_watch *watch, const struct stall_look *look, uint64_t now_ns);

#endif
