/* The kernel's commands for zoned disks. */
#include "drivers/os/os.h"

#include <errno.h>
#include <linux/blkzoned.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "core/base/memory.h"
#include "drivers/os/sysfs.h"

#define ZONES_AT_ONCE 4096

static struct disk_zone convert(const struct blk_zone *zone, bool has_capacity)
{
    const uint64_t capacity = has_capacity ? zone->capacity : zone->len;
    const bool pointer = zone->type != BLK_ZONE_TYPE_CONVENTIONAL;
    const bool partial = zone->cond == BLK_ZONE_COND_IMP_OPEN ||
                         zone->cond == BLK_ZONE_COND_EXP_OPEN || zone->cond == BLK_ZONE_COND_CLOSED;
    const uint64_t written = partial                             ? zone->wp - zone->start
                             : zone->cond == BLK_ZONE_COND_EMPTY ? 0
                                                                 : capacity;
    return (struct disk_zone){
        .start = zone->start * SYSFS_SECTOR_BYTES,
        .capacity = capacity * SYSFS_SECTOR_BYTES,
        .written = written * SYSFS_SECTOR_BYTES,
        .sequential = pointer,
        .active = partial,
        .held_open = zone->cond == BLK_ZONE_COND_EXP_OPEN,
        .read_only = zone->cond == BLK_ZONE_COND_READONLY || zone->cond == BLK_ZONE_COND_OFFLINE,
    };
}

int os_report_zones(const struct target *target, struct disk_zone *zones)
{
    const struct zoning *zoning = &target->zoning;
    struct blk_zone_report *report =
        must_allocate(1, sizeof *report + ZONES_AT_ONCE * sizeof *report->zones);
    int number = 0;
    for (uint64_t done = 0; done < zoning->count && number == 0;) {
        *report = (struct blk_zone_report){
            .sector = done * zoning->zone_bytes / SYSFS_SECTOR_BYTES,
            .nr_zones = (uint32_t)min_u64(ZONES_AT_ONCE, zoning->count - done)};
        if (ioctl(target->read_only.cached, BLKREPORTZONE, report) != 0)
            number = errno;
        else if (report->nr_zones == 0)
            number = EIO;
        for (uint32_t i = 0; number == 0 && i < report->nr_zones; i++)
            zones[done++] = convert(&report->zones[i], report->flags & BLK_ZONE_REP_CAPACITY);
    }
    free(report);
    errno = number;
    return number ? -1 : 0;
}

int os_reset_zone(int descriptor, uint64_t offset, uint64_t length)
{
    struct blk_zone_range range = {offset / SYSFS_SECTOR_BYTES, length / SYSFS_SECTOR_BYTES};
    return ioctl(descriptor, BLKRESETZONE, &range);
}
