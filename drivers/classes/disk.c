/* Any disk that no other driver claims: virtio, device-mapper, MMC, null_blk... */
#include "drivers/driver.h"

static bool disk_match(const struct target *target)
{
    return target->kind == TARGET_DISK;
}

const struct driver disk_driver = {.name = "disk", .match = disk_match};
