/* Files, and the disks that are made of one: Linux's loop, FreeBSD's md and NetBSD's vnd. */
#include "drivers/driver.h"

#include "drivers/os/os.h"

static bool vnode_match(const struct target *target)
{
    return target->kind != TARGET_DISK || os_is_vnode_disk(target->device);
}

const struct driver vnode_driver = {.name = "vnode", .match = vnode_match};
