/* What a target's queue says that it takes, beyond reads, writes and flushes. */
#ifndef STRATA_DRIVERS_TARGET_ADVERTISED_H
#define STRATA_DRIVERS_TARGET_ADVERTISED_H

#include "core/engine/target.h"

struct advertised {
    bool fua, zero, discard; /* of a disk only: a file's requests are its filesystem's to make */
    uint32_t segments;       /* max_segments; 0 if it is unknown */
};

struct advertised target_advertised(const struct target *target);

/* The most segments that a driver under the target survives, if it advertises more; or 0. */
uint32_t target_safe_segments(const struct target *target);

/* The 512-byte sector of the whole disk, as the kernel's log names it; null for a file. */
json_t *kernel_sector(const struct target *target, uint64_t offset);

#endif
