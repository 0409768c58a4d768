/* The writes that a power cut is to interrupt. */
#ifndef STRATA_PROBES_POWERCUT_WRITES_H
#define STRATA_PROBES_POWERCUT_WRITES_H

#include "core/engine/workload.h"
#include "probes/powercut/journal.h"

struct cut_writes {
    struct cut_sequence sequence;
    uint32_t depth;
    uint64_t count, time_ns; /* 0: no limit */

    /* Hears of the fill, and then of each batch, once it is acknowledged. False ends the writes. */
    bool (*note)(void *context, struct journal_entry entry);
    void *context;

    /* The outcome. */
    bool filled;
    struct journal_entry acknowledged;
};

/* Of the random writes; the route is the caller's to add. */
struct workload cut_workload(const struct cut_writes *writes);

/* Fills the range, then writes until a limit, an interrupt or a failure. One measurement for each.
 */
bool cut_write(struct cut_writes *writes, const struct run_context *context,
               const struct route *route, struct measurement measurements[2], struct error *error);

/* After writes that ended with the target still at work: leaves the stop mark on it. */
bool cut_mark_stop(const struct cut_writes *writes, const struct run_context *context,
                   const struct route *route, struct error *error);

#endif
