#include "drivers/map/volume.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/array.h"
#include "drivers/lower.h"
#include "drivers/sysfs.h"

static struct volume *adopt(struct volume *volume, struct volume *member)
{
    volume->members =
        must_resize(volume->members, volume->member_count + 1, sizeof *volume->members);
    volume->members[volume->member_count++] = member;
    return member;
}

struct volume *volume_member(struct volume *volume, const char *sysfs)
{
    for (size_t i = 0; i < volume->member_count; i++)
        if (volume->members[i]->sysfs && strcmp(volume->members[i]->sysfs, sysfs) == 0)
            return volume->members[i];
    return adopt(volume, volume_describe(sysfs));
}

void volume_drop_member(struct volume *volume, struct volume *member)
{
    size_t kept = 0;
    for (size_t i = 0; i < volume->member_count; i++)
        if (volume->members[i] != member)
            volume->members[kept++] = volume->members[i];
    volume->member_count = kept;
    volume_free(member);
}

struct leg *volume_add_segment(struct volume *volume, uint64_t start_bytes, uint64_t length_bytes,
                               const struct layout *layout)
{
    struct leg *legs = must_allocate(layout->legs, sizeof *legs);
    volume->segments =
        must_resize(volume->segments, volume->segment_count + 1, sizeof *volume->segments);
    volume->segments[volume->segment_count++] =
        (struct segment){start_bytes, length_bytes, *layout, legs};
    return legs;
}

void volume_add_linear(struct volume *volume, uint64_t start_bytes, uint64_t length_bytes,
                       struct leg leg)
{
    const struct layout linear = {.kind = LAYOUT_MIRROR, .legs = 1};
    *volume_add_segment(volume, start_bytes, length_bytes, &linear) = leg;
}

static void drop_segments(struct volume *volume)
{
    for (size_t i = 0; i < volume->segment_count; i++)
        free(volume->segments[i].legs);
    volume->segment_count = 0;
}

void volume_unmap(struct volume *volume, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(volume->unmapped, sizeof volume->unmapped, format, arguments);
    va_end(arguments);
    drop_segments(volume);
}

uint64_t volume_size_bytes(const struct volume *volume)
{
    return sysfs_number(volume->sysfs, "size", 0) * SYSFS_SECTOR_BYTES;
}

struct device_counters volume_counters(const struct volume *volume)
{
    struct device_counters counters = {0};
    char disk[PATH_MAX];
    if (volume->sysfs) {
        sysfs_whole_disk(volume->sysfs, disk);
        lower_device_read_counters(&(struct lower_device){volume->sysfs, disk}, &counters);
    }
    return counters;
}

static struct volume *describe_backing(struct volume *loop, const char *path)
{
    struct stat status;
    char sysfs[PATH_MAX];
    struct error ignored;
    if (stat(path, &status) != 0)
        return NULL;
    if (S_ISBLK(status.st_mode) && sysfs_of_number("block", status.st_rdev, sysfs))
        return volume_member(loop, sysfs);
    if (!S_ISREG(status.st_mode))
        return NULL;
    struct volume *file = adopt(loop, must_allocate(1, sizeof *file));
    file->path = must_copy(path);
    file->target = target_describe(path, &ignored);
    file->buffered = sysfs_number(loop->sysfs, "loop/dio", 0) == 0;
    text_format(file->name, sizeof file->name, "%s", sysfs_name(path));
    text_format(file->kind, sizeof file->kind, "file");
    text_format(file->unmapped, sizeof file->unmapped,
                "it is a file; run strata layers on it to go on down");
    return file;
}

static void describe_loop(struct volume *volume)
{
    char path[PATH_MAX];
    text_format(volume->kind, sizeof volume->kind, "loop");
    sysfs_text(volume->sysfs, "loop/backing_file", path, sizeof path);
    const struct leg leg = {describe_backing(volume, path),
                            sysfs_number(volume->sysfs, "loop/offset", 0)};
    if (leg.member)
        volume_add_linear(volume, 0, volume_size_bytes(volume), leg);
    else
        volume_unmap(volume, "the file behind it is deleted or out of reach");
}

/* In a container, a node may bear the name of one device and the number of another. */
static void find_node(struct volume *volume)
{
    char node[PATH_MAX];
    struct error ignored;
    if (!sysfs_node(volume->sysfs, node))
        text_format(node, sizeof node, "%s/dev/%s", system_root(), sysfs_name(volume->sysfs));
    volume->path = must_copy(node);
    volume->target = target_describe(node, &ignored);
    if (volume->target && (volume->target->kind != TARGET_DISK ||
                           strcmp(volume->target->device->sysfs, volume->sysfs) != 0)) {
        target_free(volume->target);
        volume->target = NULL;
    }
}

/* bcache, drbd and the like: known only by their members and their name. */
static void describe_other(struct volume *volume)
{
    text_format(volume->kind, sizeof volume->kind, "%.*s", (int)strcspn(volume->name, "0123456789"),
                volume->name);
    volume_unmap(volume, "strata cannot map the addresses of %s", volume->kind);
}

static void describe_condition(struct volume *volume)
{
    const struct array_condition array = array_condition_of(volume->sysfs);
    const bool lacking = array.degraded && strcmp(array.sync_action, "recover") != 0;
    volume->syncing = array.activity != NULL;
    if (volume->syncing)
        text_format(volume->condition, sizeof volume->condition, "%s%s",
                    lacking ? "degraded and " : "", array.activity);
    else if (array.degraded)
        text_format(volume->condition, sizeof volume->condition, "degraded");
}

static void describe_whole(struct volume *volume)
{
    struct sysfs_list slaves = {0};
    sysfs_list(volume->sysfs, "slaves", &slaves);
    for (size_t i = 0; i < slaves.count; i++)
        volume_member(volume, slaves.paths[i]);
    sysfs_list_free(&slaves);

    text_format(volume->name, sizeof volume->name, "%s", sysfs_name(volume->sysfs));
    describe_condition(volume);
    if (sysfs_has(volume->sysfs, "md"))
        md_describe(volume);
    else if (sysfs_has(volume->sysfs, "dm"))
        dm_describe(volume);
    else if (sysfs_has(volume->sysfs, "loop"))
        describe_loop(volume);
    else if (volume->member_count > 0)
        describe_other(volume);
}

/* A partition and its whole device are one level. Passthrough knows where a disk's starts. */
struct volume *volume_describe(const char *sysfs)
{
    char whole[PATH_MAX];
    struct volume *volume = must_allocate(1, sizeof *volume);
    sysfs_whole_disk(sysfs, whole);
    volume->sysfs = whole;
    describe_whole(volume);
    volume->sysfs = must_copy(sysfs);
    volume->start_bytes = sysfs_number(sysfs, "start", 0) * SYSFS_SECTOR_BYTES;
    find_node(volume);
    return volume;
}

void volume_free(struct volume *volume)
{
    if (!volume)
        return;
    for (size_t i = 0; i < volume->member_count; i++)
        volume_free(volume->members[i]);
    drop_segments(volume);
    target_free(volume->target);
    free(volume->segments);
    free(volume->members);
    free(volume->sysfs);
    free(volume->path);
    free(volume);
}

static int compare_with_segment(const void *key, const void *element)
{
    const uint64_t offset = *(const uint64_t *)key;
    const struct segment *segment = element;
    if (offset < segment->start_bytes)
        return -1;
    return offset - segment->start_bytes >= segment->length_bytes;
}

struct disk_address volume_locate(const struct volume *volume, uint64_t offset, uint32_t copy)
{
    offset += volume->start_bytes;
    const struct segment *segment = volume->segment_count == 0
                                        ? NULL
                                        : bsearch(&offset, volume->segments, volume->segment_count,
                                                  sizeof *segment, compare_with_segment);
    if (!segment)
        return (struct disk_address){0};
    const uint64_t within = offset - segment->start_bytes;
    struct leg_address address = layout_locate(&segment->layout, within, copy);
    const struct leg *leg = &segment->legs[address.leg];
    if (leg->stand_in_bytes) {
        address.offset %= leg->stand_in_bytes;
        address.run_bytes = leg->stand_in_bytes - address.offset;
    }
    return (struct disk_address){leg->member, leg->start_bytes + address.offset,
                                 min_u64(address.run_bytes, segment->length_bytes - within),
                                 layout_copies(&segment->layout), leg->stand_in_bytes == 0};
}

uint64_t volume_chunk_bytes(const struct volume *volume)
{
    uint64_t smallest = UINT64_MAX;
    for (size_t i = 0; i < volume->segment_count; i++)
        if (volume->segments[i].layout.kind != LAYOUT_MIRROR)
            smallest = min_u64(smallest, volume->segments[i].layout.chunk_bytes);
    for (size_t i = 0; volume->segment_count > 0 && i < volume->member_count; i++)
        smallest = min_u64(smallest, volume_chunk_bytes(volume->members[i]));
    return smallest;
}
