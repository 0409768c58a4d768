#include "probes/raid/declared.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/device.h"

#define SECTOR_BYTES 512
#define LINE_BYTES 1024

/* The number after `skip` words; 0 if there is none. */
static uint64_t field(const char *line, size_t skip)
{
    for (; skip > 0; skip--) {
        line += strspn(line, " ");
        line += strcspn(line, " ");
    }
    return strtoull(line, NULL, 10);
}

/* During a reshape these read "new (old)". */
static uint64_t md_number(const struct declared *declared, const char *name)
{
    char line[LINE_BYTES];
    sysfs_text(declared->md_directory, name, line, sizeof line);
    return field(line, 0);
}

static uint32_t md_data_members(const struct declared *declared)
{
    const char *level = declared->geometry.level;
    const uint32_t members = declared->geometry.members;
    if (strcmp(level, "raid0") == 0)
        return members;
    if (members > 1 && (strcmp(level, "raid4") == 0 || strcmp(level, "raid5") == 0))
        return members - 1;
    if (members > 2 && strcmp(level, "raid6") == 0)
        return members - 2;
    const uint32_t near_copies = (uint32_t)(md_number(declared, "layout") & 0xff);
    if (strcmp(level, "raid10") == 0 && near_copies > 0 && members % near_copies == 0)
        return members / near_copies;
    return 0;
}

static void find_thread(struct declared *declared, const char *array)
{
    char proc[PATH_MAX], wanted[64], name[64];
    struct sysfs_list list = {0};
    text_format(proc, sizeof proc, "%s/", system_root());
    text_format(wanted, sizeof wanted, "%s_%s", array, declared->geometry.level);
    sysfs_list(proc, "proc", &list);
    for (size_t i = 0; i < list.count; i++)
        if (sysfs_text(list.paths[i], "comm", name, sizeof name) && strcmp(name, wanted) == 0)
            text_format(declared->thread_directory, PATH_MAX, "%s", list.paths[i]);
    sysfs_list_free(&list);
}

static bool read_md(const char *disk, struct declared *declared)
{
    struct geometry *geometry = &declared->geometry;
    if (!sysfs_text(disk, "md/level", geometry->level, sizeof geometry->level) ||
        !geometry->level[0])
        return false;
    declared->source = "md";
    declared->is_md = true;
    text_format(declared->md_directory, PATH_MAX, "%s/md", disk);
    geometry->members = (uint32_t)md_number(declared, "raid_disks");
    if (strcmp(geometry->level, "raid1") != 0 && strcmp(geometry->level, "linear") != 0)
        geometry->chunk_bytes = md_number(declared, "chunk_size");
    geometry->data_members = md_data_members(declared);
    find_thread(declared, sysfs_name(disk));
    return true;
}

/* A card gives its chunk as the least good size and its stripe as the best; disks give a sector. */
static void read_limits(const char *disk, struct declared *declared)
{
    const uint64_t physical = sysfs_number(disk, "queue/physical_block_size", 0);
    const uint64_t least = sysfs_number(disk, "queue/minimum_io_size", 0);
    const uint64_t best = sysfs_number(disk, "queue/optimal_io_size", 0);
    if (least <= max_u64(physical, 4 * KIB))
        return;
    declared->source = "queue limits";
    declared->geometry.chunk_bytes = least;
    if (best > least && best % least == 0 && best / least <= UINT8_MAX)
        declared->geometry.data_members = (uint32_t)(best / least);
}

/* A volume inherits its best size from md, which rounds the stripe up to suit the members too. */
static void take_width_from_md(const struct lower_devices *lower, struct geometry *geometry)
{
    const uint64_t best = geometry->chunk_bytes * geometry->data_members;
    for (size_t i = 0; i < lower->count; i++) {
        struct declared below = {0};
        const char *disk = lower->at[i].disk_sysfs;
        if (read_md(disk, &below) && below.geometry.chunk_bytes == geometry->chunk_bytes &&
            sysfs_number(disk, "queue/optimal_io_size", 0) == best)
            geometry->data_members = below.geometry.data_members;
    }
}

void declared_read(const struct target *target, struct declared *declared)
{
    *declared = (struct declared){0};
    const struct device *device = target->device;
    if (!device || !device->disk_sysfs[0])
        return;
    if (target->kind == TARGET_DISK)
        declared->start_bytes = device->start_bytes;
    if (read_md(device->disk_sysfs, declared))
        return;
    read_limits(device->disk_sysfs, declared);
    take_width_from_md(&device->lower, &declared->geometry);
}

/* A member is listed twice: as dev-NAME, and through the link rdN. */
static bool listed_before(const struct sysfs_list *list, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (strcmp(list->paths[i], list->paths[index]) == 0)
            return true;
    return false;
}

static void add_members(const struct declared *declared, struct md_work *work)
{
    char line[LINE_BYTES];
    struct sysfs_list list = {0};
    sysfs_list(declared->md_directory, ".", &list);
    for (size_t i = 0; i < list.count; i++) {
        if (!text_starts_with(sysfs_name(list.paths[i]), "dev-") || listed_before(&list, i) ||
            !sysfs_text(list.paths[i], "block/stat", line, sizeof line))
            continue;
        work->members_known = true;
        work->reads += field(line, 0);
        work->read_bytes += field(line, 2) * SECTOR_BYTES;
        work->writes += field(line, 4);
        work->write_bytes += field(line, 6) * SECTOR_BYTES;
    }
    sysfs_list_free(&list);
}

/* schedstat is exact, but not every kernel has it; stat counts in ticks. */
static void add_thread(const char *thread, struct md_work *work)
{
    char line[LINE_BYTES];
    if (sysfs_text(thread, "schedstat", line, sizeof line)) {
        work->thread_known = true;
        work->thread_ns = field(line, 0);
    } else if (sysfs_text(thread, "stat", line, sizeof line)) {
        work->thread_known = true;
        work->thread_ns =
            (field(line, 13) + field(line, 14)) * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
    }
}

struct md_work md_work_now(const struct declared *declared)
{
    struct md_work work = {0};
    if (declared->is_md)
        add_members(declared, &work);
    if (declared->thread_directory[0])
        add_thread(declared->thread_directory, &work);
    return work;
}

struct md_work md_work_since(const struct declared *declared, const struct md_work *before)
{
    struct md_work work = md_work_now(declared);

    /* Totals fall if a member leaves meanwhile. */
    work.members_known &= before->members_known && work.reads >= before->reads &&
                          work.writes >= before->writes && work.read_bytes >= before->read_bytes &&
                          work.write_bytes >= before->write_bytes;
    work.thread_known &= before->thread_known;
    work.reads -= before->reads;
    work.read_bytes -= before->read_bytes;
    work.writes -= before->writes;
    work.write_bytes -= before->write_bytes;
    work.thread_ns -= before->thread_ns;
    return work;
}
