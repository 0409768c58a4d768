/* Asking a target how much of a range was never written, and so reads without touching a medium. */
#ifndef STRATA_DRIVERS_TARGET_SPARSE_H
#define STRATA_DRIVERS_TARGET_SPARSE_H

#include "drivers/target/device.h"

struct unwritten {
    bool known;
    double fraction;
    const char *what; /* completes "40% of the range is ..." */
};

/* For an attached target. It reads no data. */
struct unwritten find_unwritten(const struct target *target, uint64_t offset, uint64_t length);

/* Whether the target takes discards, as those do that keep a map of what was written. */
bool target_discards(const struct target *target);

#endif
