/* Opening the levels. */
#include "probes/layers/ladder.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/route.h"
#include "core/base/memory.h"

#define fail_level(error, ...) fail(error, STATUS_UNAVAILABLE, "level", __VA_ARGS__)

void ladder_note(struct ladder *ladder, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *note = json_text_list(format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < json_array_size(ladder->untested); i++)
        if (json_equal(json_array_get(ladder->untested, i), note)) {
            json_decref(note);
            return;
        }
    json_push(ladder->untested, note);
}

enum level ladder_top(const struct ladder *ladder)
{
    enum level level = LEVEL_FILE;
    while (level < LEVEL_RAW && !ladder->has[level])
        level++;
    return level;
}

enum level ladder_bottom(const struct ladder *ladder)
{
    enum level level = LEVEL_RAW;
    while (level > LEVEL_FILE && !ladder->has[level])
        level--;
    return level;
}

bool ladder_has_volume(const struct ladder *ladder)
{
    return ladder->foot_count > 0 && ladder->feet[0] != ladder->stack;
}

bool ladder_file_is_buffered(const struct ladder *ladder)
{
    const struct target *device = ladder->stack ? ladder->stack->target : NULL;
    const bool cache_is_lower = device && device->cache_reason[0];
    return ladder->file.route.traits.cached ||
           (ladder->subject->target->cache_reason[0] && !cache_is_lower);
}

static bool open_way(struct ladder *ladder, struct way *way, const struct target *target,
                     const struct backend *backend, struct error *error)
{
    *way = (struct way){.route.target = target};
    if (!route_through(&way->route, backend, error))
        return false;
    ladder->alignment_bytes =
        (uint32_t)max_u64(ladder->alignment_bytes,
                          max_u64(way->route.traits.alignment_bytes, target->logical_block_bytes));
    return true;
}

/* Where uncached reads are refused, cached ones are measured and flagged. */
static bool open_own_way(struct ladder *ladder, struct way *way, struct error *error)
{
    const struct target *target = ladder->subject->target;
    return open_way(ladder, way, target, &direct_backend, error) ||
           open_way(ladder, way, target, &readwrite_backend, error);
}

static bool open_lower_way(struct ladder *ladder, struct way *way, const struct volume *volume,
                           struct error *error)
{
    if (volume == ladder->stack && !ladder->has[LEVEL_FILE])
        return open_own_way(ladder, way, error);
    if (!volume->target)
        return fail_level(error, "%s is not there to be read", volume->path);
    if (access(volume->path, R_OK) != 0)
        return fail_level(error, "%s may not be read%s", volume->path,
                          geteuid() == 0 ? " here" : " by this user; root can");
    return (volume->target->read_only.cached >= 0 || target_attach(volume->target, 0, error)) &&
           open_way(ladder, way, volume->target,
                    volume->buffered ? &readwrite_backend : &direct_backend, error);
}

static bool same_device(const struct volume *a, const struct volume *b)
{
    return strcmp(a->path, b->path) == 0;
}

static bool open_disks(struct ladder *ladder, const struct volume *volume, struct error *error)
{
    if (volume->segment_count > 0) {
        for (size_t i = 0; i < volume->member_count; i++)
            if (!open_disks(ladder, volume->members[i], error))
                return false;
        return true;
    }
    if (ladder->disk_count == DISKS_LIMIT)
        return fail_level(error, "it has more than %d members", DISKS_LIMIT);
    struct disk *disk = &ladder->disks[ladder->disk_count++];
    *disk = (struct disk){.volume = volume};
    return open_lower_way(ladder, &disk->block, volume, error);
}

static bool open_passthrough(struct ladder *ladder, struct error *error)
{
    for (size_t i = 0; i < ladder->disk_count; i++) {
        struct disk *disk = &ladder->disks[i];
        if (!open_way(ladder, &disk->raw, disk->block.route.target, &raw_backend, error))
            return false;
    }
    return true;
}

/* Returns whether every disk is a real one, with nothing more below it. */
static bool note_unmapped(struct ladder *ladder)
{
    bool real = true;
    for (size_t i = 0; i < ladder->disk_count; i++) {
        const struct volume *volume = ladder->disks[i].volume;
        if (volume->unmapped[0] && real)
            ladder_note(ladder, "What lies under %s, which counts as \"device\": %s.", volume->path,
                        volume->unmapped);
        real &= !volume->unmapped[0];
    }
    return real;
}

static void descend(struct ladder *ladder)
{
    struct error error;
    struct way top;
    ladder->disk_count = 0;
    if (!open_lower_way(ladder, &top, ladder->stack, &error)) {
        ladder_cut(ladder, LEVEL_VOLUME, error.message);
        return;
    }
    if (!open_disks(ladder, ladder->stack, &error)) {
        volume_unmap(ladder->stack, "%s", error.message);
        ladder->disks[0] = (struct disk){.volume = ladder->stack, .block = top};
        ladder->disk_count = 1;
    }
    ladder->volume = top;
    ladder->has[LEVEL_VOLUME] = ladder->stack->segment_count > 0;
    ladder->has[LEVEL_DISK] = true;
    ladder->has[LEVEL_RAW] = note_unmapped(ladder);
    if (ladder->has[LEVEL_RAW] && !open_passthrough(ladder, &error))
        ladder_cut(ladder, LEVEL_RAW, error.message);
}

void ladder_cut(struct ladder *ladder, enum level level, const char *why)
{
    const int cause_length = (int)(strstr(why, ". ") ? strstr(why, ". ") - why : PATH_MAX);
    if (level == LEVEL_RAW) {
        ladder->has[LEVEL_RAW] = false;
        ladder_note(ladder,
                    "Block layer, controller and media one by one; together they are \"device\". "
                    "That needs passthrough: %.*s.",
                    cause_length, why);
    } else if (level == LEVEL_DISK && ladder->has[LEVEL_VOLUME]) {
        volume_unmap(ladder->stack, "%s", why);
        descend(ladder);
    } else {
        ladder->has[LEVEL_VOLUME] = ladder->has[LEVEL_DISK] = ladder->has[LEVEL_RAW] = false;
        ladder_note(ladder,
                    "Reading the same sectors under the filesystem, which would tell block layer, "
                    "controller and media apart: %.*s.%s",
                    cause_length, why,
                    ladder->counted ? " The device's counters stand in for it." : "");
    }
}

static void find_feet(struct ladder *ladder, const struct volume *volume)
{
    bool is_foot = true;
    for (size_t i = 0; i < volume->member_count; i++)
        if (volume->members[i]->sysfs && volume->members[i]->target) {
            find_feet(ladder, volume->members[i]);
            is_foot = false;
        }
    for (size_t i = 0; is_foot && i < ladder->foot_count; i++)
        is_foot = !same_device(ladder->feet[i], volume);
    if (is_foot && ladder->foot_count < DISKS_LIMIT)
        ladder->feet[ladder->foot_count++] = volume;
}

static void describe_stack(struct ladder *ladder, const char *sysfs)
{
    struct device_counters counters;
    ladder->stack = volume_describe(sysfs);
    find_feet(ladder, ladder->stack);
    ladder_count_feet(ladder, &counters);
    ladder->counted = counters.known;
    if (!ladder->counted)
        ladder_note(ladder, "Whatever needs the device's counters: they are off (queue/iostats).");
}

bool ladder_open(struct ladder *ladder, const struct subject *subject, struct error *error)
{
    const struct target *target = subject->target;
    const struct device *device = target->device;
    ladder->subject = subject;
    ladder->untested = json_array();
    ladder->has[LEVEL_FILE] = target->kind != TARGET_DISK;
    if (!open_own_way(ladder, &ladder->file, error))
        return false;

    if (ladder->has[LEVEL_FILE] && filesystem_has_several_devices(target->read_only.cached)) {
        ladder_note(ladder, "Everything under the filesystem: this btrfs spans several devices. "
                            "Run strata layers on each of them.");
    } else if (device->sysfs[0]) {
        describe_stack(ladder, device->sysfs);
        descend(ladder);
    } else if (ladder->has[LEVEL_FILE]) {
        ladder_note(ladder, "Everything under the filesystem: %s shows no block device here.",
                    device->filesystem[0] ? device->filesystem : "it");
    } else {
        ladder->stack = must_allocate(1, sizeof *ladder->stack);
        ladder->stack->path = must_copy(target->path);
        descend(ladder);
    }
    return true;
}

void ladder_close(struct ladder *ladder)
{
    if (!any_thread_abandoned()) /* closing a hung device would hang too */
        volume_free(ladder->stack);
    extents_free(&ladder->extents);
    free(ladder->bytes_before);
    json_decref(ladder->untested);
}

uint64_t ladder_whole_bytes(const struct ladder *ladder)
{
    uint64_t bytes = ladder->has[LEVEL_VOLUME] ? volume_chunk_bytes(ladder->stack) : UINT64_MAX;
    for (size_t i = 0; ladder->has[LEVEL_RAW] && i < ladder->disk_count; i++)
        if (ladder->disks[i].raw.route.traits.split_bytes > 0)
            bytes = min_u64(bytes, ladder->disks[i].raw.route.traits.split_bytes);
    return bytes;
}

void ladder_count_feet(const struct ladder *ladder, struct device_counters *counters)
{
    *counters = (struct device_counters){.known = ladder->foot_count > 0};
    for (size_t i = 0; i < ladder->foot_count; i++) {
        const struct volume *foot = ladder->feet[i];
        const struct target *target =
            foot == ladder->stack ? ladder->subject->target : foot->target;
        struct device_counters one = {0};
        target->read_counters(target, &one);
        *counters = counters_sum(counters, &one);
    }
}

struct limit ladder_limit(const struct ladder *ladder, bool writing, uint64_t request_bytes,
                          struct throttle *throttle)
{
    struct limit limit = {0};
    *throttle = (struct throttle){0};
    if (ladder->foot_count > 0 && ladder->stack->kind[0]) {
        *throttle = throttle_find(ladder->stack->sysfs, writing, request_bytes);
        limit = (struct limit){throttle->floor_ns, true};
    }
    for (size_t i = 0; i < ladder->foot_count; i++) {
        const struct throttle found = throttle_find(ladder->feet[i]->sysfs, writing, request_bytes);
        const double floor_ns = found.floor_ns / (double)ladder->foot_count;
        if (floor_ns > limit.floor_ns) {
            *throttle = found;
            limit = (struct limit){floor_ns, false};
        }
    }
    return limit;
}
