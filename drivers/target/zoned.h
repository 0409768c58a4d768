/* Zoned disks (SMR, ZNS): their zones, and resetting one under the guard's consent. */
#ifndef STRATA_DRIVERS_TARGET_ZONED_H
#define STRATA_DRIVERS_TARGET_ZONED_H

#include "drivers/target/device.h"

/* Sets target->zoning from sysfs. Only a disk has zones; a filesystem hides them. */
void zoning_describe(struct target *target);
json_t *zoning_to_json(const struct zoning *zoning);

#endif
