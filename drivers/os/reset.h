/* Resetting a disk or its controller. The guard of all else that this would hit is here too. */
#ifndef STRATA_DRIVERS_OS_RESET_H
#define STRATA_DRIVERS_OS_RESET_H

#include "core/engine/target.h"

enum reset_kind { RESET_NONE, RESET_DEVICE, RESET_CONTROLLER };

static inline const char *reset_kind_name(enum reset_kind kind)
{
    return kind == RESET_DEVICE ? "device" : "controller";
}

/* Start from the first three. For one thread at a time. */
struct reset_guard {
    const struct target *target;
    const struct consent *consent; /* NULL in a plan */
    enum reset_kind kind;

    bool armed;
    size_t claim_count;
    struct claim **claims;
};

/*
 * Claims afresh every other disk that the reset would hit. It is refused if one is in use, and
 * unavailable if the driver is known to have no such reset.
 */
bool os_reset_arm(struct reset_guard *guard, struct error *error);

/* Resets, and waits until the driver is done: 0, or -errno. It needs arming, and the consent. */
int os_reset_fire(const struct reset_guard *guard);

void os_reset_disarm(struct reset_guard *guard);

#endif
