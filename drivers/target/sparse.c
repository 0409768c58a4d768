/* Finds what was never written, by asking the filesystem or the disk. */
#include "drivers/target/sparse.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "drivers/commands/bytes.h"
#include "drivers/commands/scsi.h"
#include "drivers/commands/scsi_reply.h"
#include "drivers/map/dm_query.h"
#include "drivers/os/os.h"
#include "drivers/os/sysfs.h"

#define LBA_STATUS_POINTS 100

struct range {
    const struct target *target;
    uint64_t offset, length;
};

static struct unwritten share(uint64_t part, uint64_t whole, const char *what)
{
    return (struct unwritten){true, (double)part / (double)max_u64(whole, 1), what};
}

static struct unwritten in_backing_file(struct range range)
{
    char path[PATH_MAX];
    uint64_t start_bytes;
    struct stat file;
    const int descriptor = os_backing_file(range.target, path, &start_bytes) &&
                                   stat(path, &file) == 0 && S_ISREG(file.st_mode)
                               ? os_open_cached(path, O_RDONLY)
                               : -1;
    if (descriptor < 0)
        return (struct unwritten){0};
    const uint64_t bytes = os_unwritten_bytes(descriptor, start_bytes + range.offset, range.length);
    close(descriptor);
    return share(bytes, range.length, "holes or was never written in the file behind it");
}

static uint64_t overlap(struct range range, uint64_t start, uint64_t end)
{
    const uint64_t first = max_u64(start, range.offset);
    return max_u64(first, min_u64(end, range.offset + range.length)) - first;
}

/* Conventional zones do not tell. */
static struct unwritten in_zones(struct range range)
{
    const struct zoning *zoning = &range.target->zoning;
    if (zoning->count == 0)
        return (struct unwritten){0};
    struct disk_zone *zones = must_allocate(zoning->count, sizeof *zones);
    struct error ignored;
    uint64_t empty_bytes = 0, capacity_bytes = 0;
    const uint64_t count = zoning->report(range.target, zones, &ignored) ? zoning->count : 0;
    for (const struct disk_zone *zone = zones; zone < zones + count; zone++) {
        empty_bytes += overlap(range, zone->start + zone->written, zone->start + zone->capacity);
        capacity_bytes += overlap(range, zone->start, zone->start + zone->capacity);
    }
    free(zones);
    return share(empty_bytes, capacity_bytes, "in empty zones or past a zone's write pointer");
}

/* The status gives only a total, so for a part of the volume this is a lower bound. */
static struct unwritten in_volume(struct range range)
{
    const struct device *device = range.target->device;
    struct dm_lines status = {0}, table = {0};
    struct unwritten found = {0};
    if (sysfs_has(device->disk_sysfs, "dm"))
        dm_query(device->disk_sysfs, DM_STATUS, &status);
    if (status.count == 1 && strcmp(status.at->type, "zero") == 0)
        found = share(1, 1, "backed by no disk (dm-zero)");
    /* A third word in the table is an external origin, which serves the other blocks. */
    if (status.count == 1 && strcmp(status.at->type, "thin") == 0 &&
        dm_query(device->disk_sysfs, DM_TABLE, &table) && table.count == 1 &&
        strchr(table.at->parameters, ' ') == strrchr(table.at->parameters, ' ')) {
        char *end;
        const uint64_t mapped_bytes =
            strtoumax(status.at->parameters, &end, 10) * SYSFS_SECTOR_BYTES;
        if (end != status.at->parameters)
            found = share(range.length - min_u64(range.length, mapped_bytes), range.length,
                          "not provisioned in its thin pool");
    }
    dm_lines_free(&table);
    dm_lines_free(&status);
    return found;
}

static bool is_thin_scsi_disk(const struct target *target)
{
    struct sysfs_list disks = {0};
    sysfs_list(target->device->disk_sysfs, "device/scsi_disk", &disks);
    const bool thin = disks.count == 1 && sysfs_number(disks.paths[0], "thin_provisioning", 0);
    sysfs_list_free(&disks);
    return thin;
}

/* GET LBA STATUS: whether `block` is unmapped, and where the run of such blocks ends. */
static bool ask_lba_status(const struct target *target, uint64_t block, bool *unmapped,
                           uint64_t *end_block)
{
    enum {
        SERVICE_ACTION_IN = 0x9e,
        GET_LBA_STATUS = 0x12,
        DEALLOCATED = 1,
        ANCHORED = 2,
        UNKNOWN = 4
    };
    uint8_t data[24] = {0};
    struct command command = scsi_query(SERVICE_ACTION_IN, 16, data, sizeof data);
    command.scsi.cdb[1] = GET_LBA_STATUS;
    put_big_endian(command.scsi.cdb + 2, 8, block);
    put_big_endian(command.scsi.cdb + 10, 4, sizeof data);
    struct reply reply;
    char detail[DETAIL_BYTES];
    if (scsi_ask(target->read_only.cached, &command, &reply, detail) < (int64_t)sizeof data)
        return false;
    const uint8_t status = data[20] & 0xf;
    *unmapped = status == DEALLOCATED || status == ANCHORED;
    *end_block = get_big_endian(data + 8, 8) + get_big_endian(data + 16, 4);
    return status<UNKNOWN && * end_block> block;
}

static struct unwritten in_scsi_disk(struct range range)
{
    const struct target *target = range.target;
    if (!is_thin_scsi_disk(target))
        return (struct unwritten){0};
    uint64_t unmapped_points = 0, end_block = 0;
    bool unmapped = false;
    for (uint64_t i = 0; i < LBA_STATUS_POINTS; i++) {
        const uint64_t within = range.length / (2 * LBA_STATUS_POINTS) * (2 * i + 1);
        const uint64_t block =
            (target->device->start_bytes + range.offset + within) / target->logical_block_bytes;
        if (block >= end_block && !ask_lba_status(target, block, &unmapped, &end_block))
            return (struct unwritten){0};
        unmapped_points += unmapped;
    }
    return share(unmapped_points, LBA_STATUS_POINTS, "unmapped, as the disk itself says");
}

struct unwritten find_unwritten(const struct target *target, uint64_t offset, uint64_t length)
{
    static struct unwritten (*const askers[])(struct range) = {in_backing_file, in_zones, in_volume,
                                                               in_scsi_disk};
    if (target->kind == TARGET_FILE)
        return share(os_unwritten_bytes(target->read_only.cached, offset, length), length,
                     "holes or was never written");
    struct unwritten found = {0};
    for (size_t i = 0; i < COUNT_OF(askers) && !found.known && target->kind == TARGET_DISK; i++)
        found = askers[i]((struct range){target, offset, length});
    return found;
}

static bool offers_discards(const char *sysfs)
{
    return sysfs_number(sysfs, "queue/discard_max_bytes", 0) > 0;
}

/* Some kernels' arrays offer discards over any disks, and then refuse or drop them. */
bool target_discards(const struct target *target)
{
    bool on_array = false, by_a_disk = false;
    EACH_NODE (node, target_graph(target)->devices) {
        on_array |= node->kind == NODE_MD;
        by_a_disk |= node->bottom && offers_discards(node->whole->sysfs);
    }
    return target->kind == TARGET_DISK && offers_discards(target->device->disk_sysfs) &&
           (by_a_disk || !on_array);
}
