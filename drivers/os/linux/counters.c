/* The block layer's own account of a device's traffic. */
#include "drivers/os/os.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/clock.h"
#include "drivers/sysfs.h"

enum {
    READS = 0,
    READ_SECTORS = 2,
    READ_MS = 3,
    WRITES = 4,
    WRITE_SECTORS = 6,
    WRITE_MS = 7,
    BUSY_MS = 9,
    FLUSHES = 15,
    FLUSH_MS = 16,
    STAT_FIELDS = 17,
};

/* Older kernels write fewer fields; the rest stay 0. */
static bool read_stat(const char *directory, uint64_t fields[STAT_FIELDS])
{
    char text[512];
    if (!sysfs_text(directory, "stat", text, sizeof text) || !*text)
        return false;
    char *rest = text;
    for (size_t i = 0; i < STAT_FIELDS; i++)
        fields[i] = strtoumax(rest, &rest, 10);
    return true;
}

/* With iostats off the counters stand still; but dm and md count whatever that flag says. */
static bool keeps_count(const char *disk)
{
    return sysfs_number(disk, "queue/iostats", 1) != 0 || sysfs_has(disk, "dm") ||
           sysfs_has(disk, "md");
}

void os_read_counters(const struct target *target, struct device_counters *counters)
{
    const struct device *device = target->device;
    uint64_t own[STAT_FIELDS], whole[STAT_FIELDS];
    if (!keeps_count(device->disk_sysfs) || !read_stat(device->sysfs, own))
        return;
    if (strcmp(device->sysfs, device->disk_sysfs) == 0 || !read_stat(device->disk_sysfs, whole))
        memcpy(whole, own, sizeof whole);
    const uint64_t neighbour_sectors =
        whole[READ_SECTORS] + whole[WRITE_SECTORS] - own[READ_SECTORS] - own[WRITE_SECTORS];
    *counters = (struct device_counters){
        .known = true,
        .read_ios = own[READS],
        .read_bytes = own[READ_SECTORS] * SYSFS_SECTOR_BYTES,
        .read_ns = own[READ_MS] * NS_PER_MS,
        .write_ios = own[WRITES],
        .write_bytes = own[WRITE_SECTORS] * SYSFS_SECTOR_BYTES,
        .write_ns = own[WRITE_MS] * NS_PER_MS,
        .flushes = whole[FLUSHES], /* never booked to a partition */
        .flush_ns = whole[FLUSH_MS] * NS_PER_MS,
        .busy_ns = own[BUSY_MS] * NS_PER_MS,
        .neighbour_bytes = neighbour_sectors * SYSFS_SECTOR_BYTES,
    };
}
