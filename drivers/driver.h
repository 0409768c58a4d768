/* The driver contract: what a target is. Drivers are tried in the order of drivers/registry.c. */
#ifndef STRATA_DRIVERS_DRIVER_H
#define STRATA_DRIVERS_DRIVER_H

#include "drivers/device.h"

struct driver {
    const char *name;

    /* "Not mine" is no error. It looks at sysfs and names only, and opens no device. */
    bool (*match)(const struct target *target);

    /* Adds what this class knows to the target. Optional; what cannot be learnt is left out. */
    void (*describe)(struct target *target);
};

const struct driver *driver_for(const struct target *target);

#endif
