/* Arrays: the kernel's md, and the logical disks of RAID cards. */
#include "core/base/memory.h"
#include "drivers/card/card.h"
#include "drivers/commands/scsi.h"
#include "drivers/driver.h"
#include "drivers/health/health.h"
#include "drivers/os/sysfs.h"

static bool match(const struct target *target)
{
    static const char *const bsd_arrays[] = {"raid", "mfid", "mirror", "stripe", "ccd"};
    for (size_t i = 0; i < COUNT_OF(bsd_arrays); i++)
        if (driven_by(target, bsd_arrays[i]))
            return true;
    const struct device *device = target->device;
    if (target->kind != TARGET_DISK || !*device->disk_sysfs)
        return false;
    const struct node *block = target_graph(target)->block;
    return sysfs_has(device->disk_sysfs, "md") ||
           (scsi_is_disk(target) && block && is_card_disk(block->whole));
}

/* md's members are asked one by one. What a card says of its logical disk is no drive's health. */
static void read_health(const struct target *target, const struct health_query *query,
                        struct health *health)
{
    (void)query;
    health_note(
        health, HEALTH_UNAVAILABLE, "%s",
        scsi_is_disk(target)
            ? "It is a RAID card's logical disk, and the card did not show its drives. Ask the "
              "card's own tool"
            : "The array's members are unknown. Ask each by its own name");
}

const struct driver raid_driver = {
    .name = "raid",
    .match = match,
    .commands = &card_commands,
    .health = read_health,
};
