/* Whatever the kernel's SCSI disk driver serves and no other class claims: SAS, USB, iSCSI... */
#include "drivers/commands/scsi.h"
#include "drivers/driver.h"
#include "drivers/health/health.h"

static bool match(const struct target *target)
{
    return scsi_is_disk(target) || driven_by(target, "da") || driven_by(target, "sd");
}

static void read_health(const struct target *target, const struct health_query *query,
                        struct health *health)
{
    const int descriptor = target->read_only.cached;

    /* Most USB disks are ATA disks behind a bridge. */
    if (health_is_on_usb(target)) {
        if (ata_read_smart(descriptor, query, health))
            return;
        health->reason_count = 0;
    }
    scsi_read_logs(descriptor, query, health);
}

const struct driver scsi_driver = {
    .name = "scsi",
    .match = match,
    .measure = scsi_measure,
    .commands = &scsi_commands,
    .health = read_health,
};
