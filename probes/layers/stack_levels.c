/* Opening the levels. */
#include "probes/layers/stack_levels.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/route.h"
#include "core/base/memory.h"

#define fail_level(error, ...) fail(error, STATUS_UNAVAILABLE, "level", __VA_ARGS__)

void levels_note(struct stack_levels *levels, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *note = json_text_list(format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < json_array_size(levels->untested); i++)
        if (json_equal(json_array_get(levels->untested, i), note)) {
            json_decref(note);
            return;
        }
    json_push(levels->untested, note);
}

enum level levels_top(const struct stack_levels *levels)
{
    enum level level = LEVEL_FILE;
    while (level < LEVEL_RAW && !levels->has[level])
        level++;
    return level;
}

enum level levels_bottom(const struct stack_levels *levels)
{
    enum level level = LEVEL_RAW;
    while (level > LEVEL_FILE && !levels->has[level])
        level--;
    return level;
}

bool levels_has_volume(const struct stack_levels *levels)
{
    return levels->bottom_count > 0 && levels->bottom_devices[0] != levels->stack;
}

bool levels_file_is_buffered(const struct stack_levels *levels)
{
    const struct target *device = levels->stack ? levels->stack->target : NULL;
    const bool cache_is_lower = device && device->cache_reason[0];
    return levels->file.route.traits.cached ||
           (levels->subject->target->cache_reason[0] && !cache_is_lower);
}

static bool open_route(struct stack_levels *levels, struct level_route *via,
                       const struct target *target, const struct backend *backend,
                       struct error *error)
{
    *via = (struct level_route){.route.target = target};
    if (!route_through(&via->route, backend, error))
        return false;
    levels->alignment_bytes =
        (uint32_t)max_u64(levels->alignment_bytes,
                          max_u64(via->route.traits.alignment_bytes, target->logical_block_bytes));
    return true;
}

/* Where uncached reads are refused, cached ones are measured and flagged. */
static bool open_own_route(struct stack_levels *levels, struct level_route *via,
                           struct error *error)
{
    const struct target *target = levels->subject->target;
    return open_route(levels, via, target, &direct_backend, error) ||
           open_route(levels, via, target, &readwrite_backend, error);
}

static bool open_lower_route(struct stack_levels *levels, struct level_route *via,
                             const struct volume *volume, struct error *error)
{
    if (volume == levels->stack && !levels->has[LEVEL_FILE])
        return open_own_route(levels, via, error);
    if (!volume->target)
        return fail_level(error, "%s is not there to be read", volume->path);
    if (access(volume->path, R_OK) != 0)
        return fail_level(error, "%s may not be read%s", volume->path,
                          geteuid() == 0 ? " here" : " by this user; root can");
    return (volume->target->read_only.cached >= 0 || target_attach(volume->target, 0, error)) &&
           open_route(levels, via, volume->target,
                      volume->buffered ? &readwrite_backend : &direct_backend, error);
}

static bool same_device(const struct volume *a, const struct volume *b)
{
    return strcmp(a->path, b->path) == 0;
}

static bool open_disks(struct stack_levels *levels, const struct volume *volume,
                       struct error *error)
{
    if (volume->segment_count > 0) {
        for (size_t i = 0; i < volume->member_count; i++)
            if (!open_disks(levels, volume->members[i], error))
                return false;
        return true;
    }
    if (levels->disk_count == DISKS_LIMIT)
        return fail_level(error, "it has more than %d members", DISKS_LIMIT);
    struct disk *disk = &levels->disks[levels->disk_count++];
    *disk = (struct disk){.volume = volume};
    return open_lower_route(levels, &disk->block, volume, error);
}

static bool open_passthrough(struct stack_levels *levels, struct error *error)
{
    for (size_t i = 0; i < levels->disk_count; i++) {
        struct disk *disk = &levels->disks[i];
        if (!open_route(levels, &disk->raw, disk->block.route.target, &raw_backend, error))
            return false;
    }
    return true;
}

/* Returns whether every disk is a real one, with nothing more below it. */
static bool note_unmapped(struct stack_levels *levels)
{
    bool real = true;
    for (size_t i = 0; i < levels->disk_count; i++) {
        const struct volume *volume = levels->disks[i].volume;
        if (volume->unmapped[0] && real)
            levels_note(levels, "What lies under %s, which counts as \"device\": %s.", volume->path,
                        volume->unmapped);
        real &= !volume->unmapped[0];
    }
    return real;
}

static void descend(struct stack_levels *levels)
{
    struct error error;
    struct level_route top;
    levels->disk_count = 0;
    if (!open_lower_route(levels, &top, levels->stack, &error)) {
        levels_cut(levels, LEVEL_VOLUME, error.message);
        return;
    }
    if (!open_disks(levels, levels->stack, &error)) {
        volume_unmap(levels->stack, "%s", error.message);
        levels->disks[0] = (struct disk){.volume = levels->stack, .block = top};
        levels->disk_count = 1;
    }
    levels->volume = top;
    levels->has[LEVEL_VOLUME] = levels->stack->segment_count > 0;
    levels->has[LEVEL_DISK] = true;
    levels->has[LEVEL_RAW] = note_unmapped(levels);
    if (levels->has[LEVEL_RAW] && !open_passthrough(levels, &error))
        levels_cut(levels, LEVEL_RAW, error.message);
}

void levels_cut(struct stack_levels *levels, enum level level, const char *why)
{
    const int cause_length = (int)(strstr(why, ". ") ? strstr(why, ". ") - why : PATH_MAX);
    if (level == LEVEL_RAW) {
        levels->has[LEVEL_RAW] = false;
        levels_note(levels,
                    "Block layer, controller and media one by one; together they are \"device\". "
                    "That needs passthrough: %.*s.",
                    cause_length, why);
    } else if (level == LEVEL_DISK && levels->has[LEVEL_VOLUME]) {
        volume_unmap(levels->stack, "%s", why);
        descend(levels);
    } else {
        levels->has[LEVEL_VOLUME] = levels->has[LEVEL_DISK] = levels->has[LEVEL_RAW] = false;
        levels_note(levels,
                    "Reading the same sectors under the filesystem, which would tell block layer, "
                    "controller and media apart: %.*s.%s",
                    cause_length, why,
                    levels->counted ? " The device's counters stand in for it." : "");
    }
}

static void find_bottom_devices(struct stack_levels *levels, const struct volume *volume)
{
    bool is_bottom = true;
    for (size_t i = 0; i < volume->member_count; i++)
        if (volume->members[i]->sysfs && volume->members[i]->target) {
            find_bottom_devices(levels, volume->members[i]);
            is_bottom = false;
        }
    for (size_t i = 0; is_bottom && i < levels->bottom_count; i++)
        is_bottom = !same_device(levels->bottom_devices[i], volume);
    if (is_bottom && levels->bottom_count < DISKS_LIMIT)
        levels->bottom_devices[levels->bottom_count++] = volume;
}

static void describe_stack(struct stack_levels *levels, const char *sysfs)
{
    struct device_counters counters;
    levels->stack = volume_describe(sysfs);
    find_bottom_devices(levels, levels->stack);
    levels_count_bottom(levels, &counters);
    levels->counted = counters.known;
    if (!levels->counted)
        levels_note(levels, "Whatever needs the device's counters: they are off (queue/iostats).");
}

bool levels_open(struct stack_levels *levels, const struct subject *subject, struct error *error)
{
    const struct target *target = subject->target;
    const struct device *device = target->device;
    levels->subject = subject;
    levels->untested = json_array();
    levels->has[LEVEL_FILE] = target->kind != TARGET_DISK;
    if (!open_own_route(levels, &levels->file, error))
        return false;

    if (levels->has[LEVEL_FILE] && filesystem_has_several_devices(target->read_only.cached)) {
        levels_note(levels, "Everything under the filesystem: this btrfs spans several devices. "
                            "Run strata layers on each of them.");
    } else if (device->sysfs[0]) {
        describe_stack(levels, device->sysfs);
        descend(levels);
    } else if (levels->has[LEVEL_FILE]) {
        levels_note(levels, "Everything under the filesystem: %s shows no block device here.",
                    device->filesystem[0] ? device->filesystem : "it");
    } else {
        levels->stack = must_allocate(1, sizeof *levels->stack);
        levels->stack->path = must_copy(target->path);
        descend(levels);
    }
    return true;
}

void levels_close(struct stack_levels *levels)
{
    if (!any_thread_abandoned()) /* closing a hung device would hang too */
        volume_free(levels->stack);
    extents_free(&levels->extents);
    free(levels->bytes_before);
    json_decref(levels->untested);
}

uint64_t levels_whole_bytes(const struct stack_levels *levels)
{
    uint64_t bytes = levels->has[LEVEL_VOLUME] ? volume_chunk_bytes(levels->stack) : UINT64_MAX;
    for (size_t i = 0; levels->has[LEVEL_RAW] && i < levels->disk_count; i++)
        if (levels->disks[i].raw.route.traits.split_bytes > 0)
            bytes = min_u64(bytes, levels->disks[i].raw.route.traits.split_bytes);
    return bytes;
}

void levels_count_bottom(const struct stack_levels *levels, struct device_counters *counters)
{
    *counters = (struct device_counters){.known = levels->bottom_count > 0};
    for (size_t i = 0; i < levels->bottom_count; i++) {
        const struct volume *device = levels->bottom_devices[i];
        const struct target *target =
            device == levels->stack ? levels->subject->target : device->target;
        struct device_counters one = {0};
        target->read_counters(target, &one);
        *counters = counters_sum(counters, &one);
    }
}

struct limit levels_limit(const struct stack_levels *levels, bool writing, uint64_t request_bytes,
                          struct throttle *throttle)
{
    struct limit limit = {0};
    *throttle = (struct throttle){0};
    if (levels->bottom_count > 0 && levels->stack->kind[0]) {
        *throttle = throttle_find(levels->stack->sysfs, writing, request_bytes);
        limit = (struct limit){throttle->floor_ns, true};
    }
    for (size_t i = 0; i < levels->bottom_count; i++) {
        const struct throttle found =
            throttle_find(levels->bottom_devices[i]->sysfs, writing, request_bytes);
        const double floor_ns = found.floor_ns / (double)levels->bottom_count;
        if (floor_ns > limit.floor_ns) {
            *throttle = found;
            limit = (struct limit){floor_ns, false};
        }
    }
    return limit;
}
