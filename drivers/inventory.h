/* The disks of this machine. Each system's directory under os/ implements it. */
#ifndef STRATA_DRIVERS_INVENTORY_H
#define STRATA_DRIVERS_INVENTORY_H

#include "drivers/device.h"

/*
 * Calls `visit` for each whole disk and volume, opening none and needing no privilege. The target
 * is described but for its driver, and `users` is an array of {"device", "use"}, where the device
 * is the disk, one of its partitions, or the like on another path to it. Where the system can tell,
 * the fact "other_paths" lists those paths' nodes. All last only for the call.
 */
typedef void disk_visitor(void *context, struct target *disk, json_t *users);
bool os_visit_disks(disk_visitor *visit, void *context, struct error *error);

static inline void inventory_add_user(json_t *users, const char *device, json_t *use)
{
    json_t *user = json_push(users, json_object());
    json_put(user, "device", json_text(device));
    json_put(user, "use", use);
}

#endif
