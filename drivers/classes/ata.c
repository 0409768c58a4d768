/* EIDE and SATA disks, which Linux presents as SCSI disks. */
#include <string.h>

#include "drivers/commands/scsi.h"
#include "drivers/driver.h"
#include "drivers/health/health.h"
#include "drivers/os/sysfs.h"

/* The translation standard fixes this vendor name, so a SATA disk on a SAS adapter has it too. */
static bool match(const struct target *target)
{
    if (driven_by(target, "ada") || driven_by(target, "wd"))
        return true;
    char vendor[16];
    return scsi_is_disk(target) &&
           sysfs_text(target->device->disk_sysfs, "device/vendor", vendor, sizeof vendor) &&
           strcmp(vendor, "ATA") == 0;
}

static void read_health(const struct target *target, const struct health_query *query,
                        struct health *health)
{
    ata_read_smart(target->read_only.cached, query, health);
}

const struct driver ata_driver = {
    .name = "ata",
    .match = match,
    .measure = scsi_measure,
    .commands = &ata_commands,
    .health = read_health,
};
