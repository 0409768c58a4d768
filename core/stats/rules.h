/* When a member is slow, a run is CPU-bound and a read was cached: one rule each, for all commands.
 */
#ifndef STRATA_CORE_STATS_RULES_H
#define STRATA_CORE_STATS_RULES_H

#include <stdbool.h>

enum member_timing {
    TIMED_ALONE,   /* each member in turn, under the same load */
    TIMED_ABREAST, /* whole disks at once, under the same load: their own rates differ a little */
    TIMED_IN_TRAFFIC, /* by counters or a trace: members get unlike requests, and differ more */
};

/* Each is the time of a request, or the inverse of a rate. The caller allows for noise. */
static inline bool is_slow_member(double own, double typical, enum member_timing timing)
{
    return own >= (timing == TIMED_ALONE ? 1.25 : timing == TIMED_ABREAST ? 1.5 : 1.8) * typical;
}

enum busy_span {
    BUSY_THREAD,  /* by its own exact clock */
    BUSY_MACHINE, /* all processors, counted in ticks, which miss some interrupts */
    BUSY_PHASE,   /* of a filesystem workload, which also holds the wait for its last flush */
};

/* `share` of the time was spent on the processor. */
static inline bool is_cpu_bound(double share, enum busy_span span)
{
    return share >= (span == BUSY_THREAD ? 0.9 : span == BUSY_MACHINE ? 0.85 : 0.75);
}

enum cache_extent {
    CACHED_IN_PART, /* enough to spoil a rate */
    CACHED_MOSTLY,  /* enough to spoil a median */
};

/* The device counted `seen_share` of the bytes that were moved. False if that is unknown (NAN). */
static inline bool is_cached(double seen_share, enum cache_extent extent)
{
    return seen_share < (extent == CACHED_IN_PART ? 0.9 : 0.5);
}

#endif
