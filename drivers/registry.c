#include "drivers/driver.h"

#include "core/base/memory.h"

extern const struct driver vnode_driver, disk_driver;

/* The most particular first: ATA and RAID-card disks are SCSI disks too. */
static const struct driver *const drivers[] = {
    &vnode_driver, &raid_driver, &nvme_driver, &ata_driver, &scsi_driver,
};

const struct driver *driver_for(const struct target *target)
{
    for (size_t i = 0; i < COUNT_OF(drivers); i++)
        if (drivers[i]->match(target))
            return drivers[i];
    return &disk_driver;
}
