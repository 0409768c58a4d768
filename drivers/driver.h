/* The driver contract: what a target is. Drivers are tried in the order of drivers/registry.c. */
#ifndef STRATA_DRIVERS_DRIVER_H
#define STRATA_DRIVERS_DRIVER_H

#include <string.h>

#include "drivers/target/device.h"

struct command_set;  /* drivers/commands/passthrough.h */
struct health;       /* drivers/health/health.h */
struct health_query; /* likewise */

struct driver {
    const char *name;

    /* "Not mine" is no error. It looks at sysfs and names only, and opens no device. */
    bool (*match)(const struct target *target);

    /* The rest is optional. */

    /* Adds what this class knows to the target. What cannot be learnt is left out. */
    void (*describe)(struct target *target);

    /*
     * For an open disk to which the system gives no size, as Linux does when sectors are 520 or
     * 528 bytes long: asks the disk, and sets the sizes. Only passthrough can reach such a disk.
     */
    bool (*measure)(struct target *target);

    /* How requests become the device's own commands, and its replies outcomes. */
    const struct command_set *commands;

    /* Asks an attached disk how it is. It changes no setting. What stays unknown, it says why. */
    void (*health)(const struct target *target, const struct health_query *query,
                   struct health *health);
};

extern const struct driver scsi_driver, ata_driver, nvme_driver, raid_driver;

/* Where there is no sysfs, a disk's class shows only in the name of its kernel driver. */
static inline bool driven_by(const struct target *target, const char *name)
{
    return target->kind == TARGET_DISK && !*target->device->disk_sysfs &&
           strcmp(target->device->controller_driver, name) == 0;
}

const struct driver *driver_for(const struct target *target);

#endif
