/*
 * The round that --resets goes through, again and again: load, gauge the rate, load, reset, gauge
 * until the rate is back, and read back what was written. It only keeps the time. The caller locks.
 */
#ifndef STRATA_PROBES_STRESS_CYCLE_H
#define STRATA_PROBES_STRESS_CYCLE_H

#include "core/base/clock.h"
#include "core/base/random.h"
#include "probes/shared/checked/load.h"

#define RECOVERY_PATIENCE_NS (30 * NS_PER_S)

enum cycle_step {
    STEP_LOAD,
    STEP_GAUGE_BEFORE,
    STEP_ARM_DUE,
    STEP_ARMING,
    STEP_LEAD_IN,
    STEP_RESETTING,
    STEP_GAUGE_AFTER,
    STEP_READ_BACK,
};

/* Times count from the start of the load. */
struct reset_record {
    uint64_t at_ns, took_ns;
    uint64_t recovered_ns; /* after at_ns; 0 if it has not */
    uint32_t in_flight;
    double iops_before, iops_after; /* of small reads */
    bool given_up;                  /* the rate did not come back */
};

/* Start from the first two. */
struct cycle {
    struct random random;
    uint64_t longest_load_ns;

    enum cycle_step step;
    uint64_t due_ns;
    uint64_t window_ns, window_reads; /* when the gauge's began, or 0; and the count then */
    double rates[2];                  /* before the coming reset, and before the last */
    size_t count;
    struct reset_record *records;
};

void cycle_begin_load(struct cycle *cycle, uint64_t elapsed_ns);

/* Moves on, if a step that only takes time is over. */
void cycle_advance(struct cycle *cycle, const struct checked_load *load, uint64_t elapsed_ns);

void cycle_armed(struct cycle *cycle, uint64_t elapsed_ns);

/* Whether the moment has come. If so, the caller resets, and then calls the second. */
bool cycle_takes_reset(struct cycle *cycle, const struct checked_load *load, uint64_t elapsed_ns);
void cycle_reset_ended(struct cycle *cycle, uint64_t elapsed_ns);

static inline bool cycle_gave_up(const struct cycle *cycle)
{
    return cycle->count > 0 && cycle->records[cycle->count - 1].given_up;
}

#endif
