/* md's own check of an array, which reads all of every member and counts what disagrees. */
#ifndef STRATA_DRIVERS_GUARD_SCRUB_H
#define STRATA_DRIVERS_GUARD_SCRUB_H

#include "drivers/guard/guard.h"

struct scrub {
    bool checking, otherwise_busy;
    uint64_t sector, sectors; /* how far it is; once idle, `sector` is 0 unless it was cut short */
    uint64_t mismatched_sectors;

    /* `sector` moves as seldom as every 5 minutes. This is fresh, but reads before it may be out.
     */
    uint64_t head_sector;
};

/* Whether the target is a whole md array with redundancy, and may all be written. */
bool scrub_is_possible(const struct target *target, const struct consent *consent);

/* For such a target. `sector` is 0, or one that an earlier check had reached. */
bool scrub_start(const struct target *target, uint64_t sector, struct error *error);
struct scrub scrub_read(const struct target *target);

/* Ends a check, and leaves the next one to begin at the start. */
void scrub_stop(const struct target *target);

#endif
