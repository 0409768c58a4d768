/* Arrays: the kernel's md, and the logical disks of RAID cards. */
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/commands/scsi.h"
#include "drivers/driver.h"
#include "drivers/health/health.h"
#include "drivers/sysfs.h"

/* Cards that also pass plain disks through keep their arrays on SCSI channels of their own. */
static const struct card {
    const char *driver;
    unsigned long first_channel, last_channel;
} cards[] = {
    {"megaraid_sas", 2, ULONG_MAX},
    {"aacraid", 0, 0},
    {"mptsas", 1, 1},
    {"mpt2sas", 1, 1},
    {"mpt3sas", 1, 1},
    {"3w-xxxx", 0, ULONG_MAX},
    {"3w-9xxx", 0, ULONG_MAX},
    {"3w-sas", 0, ULONG_MAX},
    {"arcmsr", 0, ULONG_MAX},
    {"ips", 0, 0},
    {"hptiop", 0, ULONG_MAX},
};

/* A SCSI device's directory is named host:channel:target:lun. */
static bool find_channel(const char *disk, unsigned long *channel)
{
    char unit[PATH_MAX];
    if (!sysfs_resolve(disk, "device", unit))
        return false;
    const char *colon = strchr(sysfs_name(unit), ':');
    if (colon)
        *channel = strtoul(colon + 1, NULL, 10);
    return colon != NULL;
}

static bool is_logical_disk(const struct device *device)
{
    /* hpsa and smartpqi say so themselves. */
    char level[32];
    if (sysfs_text(device->disk_sysfs, "device/raid_level", level, sizeof level))
        return text_starts_with(level, "RAID");

    unsigned long channel = 0;
    if (!find_channel(device->disk_sysfs, &channel))
        return false;
    for (size_t i = 0; i < COUNT_OF(cards); i++)
        if (strcmp(device->controller_driver, cards[i].driver) == 0)
            return channel >= cards[i].first_channel && channel <= cards[i].last_channel;
    return false;
}

static bool match(const struct target *target)
{
    static const char *const bsd_arrays[] = {"raid", "mfid", "mirror", "stripe", "ccd"};
    for (size_t i = 0; i < COUNT_OF(bsd_arrays); i++)
        if (driven_by(target, bsd_arrays[i]))
            return true;
    const struct device *device = target->device;
    if (target->kind != TARGET_DISK || !*device->disk_sysfs)
        return false;
    return sysfs_has(device->disk_sysfs, "md") || (scsi_is_disk(target) && is_logical_disk(device));
}

/* md's members are asked one by one. What a card says of its logical disk is no drive's health. */
static void read_health(const struct target *target, const struct health_query *query,
                        struct health *health)
{
    (void)query;
    health_note(health, HEALTH_UNAVAILABLE, "%s",
                scsi_is_disk(target)
                    ? "It is a RAID card's logical disk, and the card hides its drives. Ask the "
                      "card's own tool, or smartctl with -d"
                    : "The array's members are unknown. Ask each by its own name");
}

const struct driver raid_driver = {
    .name = "raid",
    .match = match,
    .commands = &card_commands,
    .health = read_health,
};
