#include "drivers/os/reset.h"

#include <errno.h>

bool os_reset_arm(struct reset_guard *guard, struct error *error)
{
    return fail(error, STATUS_UNAVAILABLE, "unsupported",
                "%s cannot be reset: strata resets disks only on Linux", guard->target->path);
}

int os_reset_fire(const struct reset_guard *guard)
{
    (void)guard;
    return -ENOTSUP;
}

void os_reset_disarm(struct reset_guard *guard)
{
    (void)guard;
}
