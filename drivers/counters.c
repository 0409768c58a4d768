/* The block layer's own account of the traffic of the devices under a target. */
#include "drivers/lower.h"

#include <string.h>

#include "core/base/clock.h"
#include "core/base/random.h"

static struct device_counters read_stat(const char *directory)
{
    uint64_t fields[STAT_FIELDS];
    const bool known = sysfs_stat(directory, fields);
    return (struct device_counters){
        .known = known,
        .read_ios = fields[STAT_READS],
        .read_bytes = fields[STAT_READ_SECTORS] * SYSFS_SECTOR_BYTES,
        .read_ns = fields[STAT_READ_MS] * NS_PER_MS,
        .write_ios = fields[STAT_WRITES],
        .write_bytes = fields[STAT_WRITE_SECTORS] * SYSFS_SECTOR_BYTES,
        .write_ns = fields[STAT_WRITE_MS] * NS_PER_MS,
        .discard_ios = fields[STAT_DISCARDS],
        .discard_bytes = fields[STAT_DISCARD_SECTORS] * SYSFS_SECTOR_BYTES,
        .flushes = fields[STAT_FLUSHES],
        .flush_ns = fields[STAT_FLUSH_MS] * NS_PER_MS,
        .busy_ns = fields[STAT_BUSY_MS] * NS_PER_MS,
    };
}

static uint64_t moved_bytes(struct device_counters counters)
{
    return counters.read_bytes + counters.write_bytes;
}

static bool is_partition(const struct lower_device *level)
{
    return strcmp(level->sysfs, level->disk_sysfs) != 0;
}

/* With iostats off the counters stand still; but dm before Linux 6.3 counts all the same. */
void lower_device_read_counters(const struct lower_device *level, struct device_counters *counters)
{
    const bool off = sysfs_number(level->disk_sysfs, "queue/iostats", 1) == 0;
    *counters = off && !sysfs_has(level->disk_sysfs, "dm") ? (struct device_counters){0}
                                                           : read_stat(level->sysfs);
    counters->may_be_off = off;
    if (counters->known && is_partition(level)) { /* flushes are never booked to a partition */
        const struct device_counters whole = read_stat(level->disk_sysfs);
        counters->flushes = whole.flushes;
        counters->flush_ns = whole.flush_ns;
    }
}

static bool is_first_on_its_disk(const struct lower_devices *lower,
                                 const struct lower_device *level)
{
    for (const struct lower_device *earlier = lower->at; earlier < level; earlier++)
        if (strcmp(earlier->disk_sysfs, level->disk_sysfs) == 0)
            return false;
    return true;
}

static uint64_t other_partitions_bytes(const struct lower_devices *lower, const char *disk)
{
    uint64_t bytes = moved_bytes(read_stat(disk));
    for (size_t i = 0; i < lower->count; i++)
        if (strcmp(lower->at[i].disk_sysfs, disk) == 0)
            bytes -= moved_bytes(read_stat(lower->at[i].sysfs));
    return bytes;
}

static uint64_t neighbour_bytes(const struct lower_devices *lower)
{
    uint64_t bytes = 0;
    for (const struct lower_device *level = lower->at; level < lower->at + lower->count; level++)
        if (is_partition(level) && !level->metadata && is_first_on_its_disk(lower, level))
            bytes += other_partitions_bytes(lower, level->disk_sysfs);
    for (size_t i = 0; i < lower->neighbour_count; i++)
        bytes += moved_bytes(read_stat(lower->neighbours[i]));
    return bytes;
}

static uint64_t id_of(const char *name)
{
    uint64_t id = 0;
    while (*name)
        id = derive_key(id, (uint8_t)*name++);
    return id;
}

void lower_devices_read_counters(const struct lower_devices *lower,
                                 struct device_counters *counters)
{
    struct device_counters top = {.known = lower->count > 0}, bottom = {.known = true};
    bool stacked = false;
    uint64_t disk_id = 0;
    for (size_t i = 0; i < lower->count; i++) {
        const struct lower_device *level = &lower->at[i];
        const bool holds_data = level->bottom && !level->metadata;
        struct device_counters one = {0};
        if (level->depth == 0 || holds_data)
            lower_device_read_counters(level, &one);
        if (level->depth == 0)
            top = counters_sum(&top, &one);
        if (holds_data && !is_first_on_its_disk(lower, level))
            one.flushes = one.flush_ns = 0;
        if (holds_data) {
            bottom = counters_sum(&bottom, &one);
            disk_id = disk_id ? disk_id : id_of(level->disk_sysfs);
        }
        stacked = stacked || (holds_data && level->depth > 0);
    }
    *counters = stacked ? counters_of_stack(&top, &bottom) : top;
    counters->neighbour_bytes = neighbour_bytes(lower);
    counters->disk_id = disk_id;
}
