/* The disks of this machine. Each system's directory under os/ implements it. */
#ifndef STRATA_DRIVERS_TARGET_INVENTORY_H
#define STRATA_DRIVERS_TARGET_INVENTORY_H

#include "drivers/target/device.h"

/* A whole disk or volume. All of it lasts only for the visitor's call. */
struct inventory_entry {
    struct target *target;   /* described but for its driver and its graph */
    const struct node *node; /* in the machine's graph; NULL where there is no sysfs */

    /* Each {"device", "use"}, of the disk, a partition, or the like on another path to it.
     * "mapped" marks a member of a device-mapper volume. */
    json_t *users;

    /* Each {"device", "content"}, of the disk or a partition that nothing uses, as udev noted it.
     */
    json_t *holds;
    bool holds_known; /* udev has read the disk */
};

/* It opens no disk, and needs no privilege. */
typedef void disk_visitor(void *context, const struct inventory_entry *entry);
bool os_visit_disks(disk_visitor *visit, void *context, struct error *error);

static inline json_t *inventory_add_user(json_t *users, const char *device, json_t *use)
{
    json_t *user = json_push(users, json_object());
    json_put(user, "device", json_text(device));
    json_put(user, "use", use);
    return user;
}

#endif
