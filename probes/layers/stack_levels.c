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

uint32_t levels_count(const struct stack_levels *levels, enum level level)
{
    uint32_t count = 0;
    EACH_DEVICE (device, levels)
        count += device_serves(device, level);
    return count;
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

enum level levels_first_device(const struct stack_levels *levels)
{
    return level_below(LEVEL_FILE, levels->volume_levels);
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
static bool open_own_route(struct stack_levels *levels, struct error *error)
{
    const struct target *target = levels->subject->target;
    return open_route(levels, &levels->file, target, levels->backend, error) ||
           (levels->backend == &direct_backend &&
            open_route(levels, &levels->file, target, &readwrite_backend, error));
}

static bool open_device(struct stack_levels *levels, struct level_device *device,
                        struct error *error)
{
    const struct volume *volume = device->volume;
    if (volume == levels->stack && !levels->has[LEVEL_FILE]) {
        device->block = levels->file;
        return true;
    }
    if (!volume->target)
        return fail_level(error, "%s is not there to be read", volume->path);
    if (access(volume->path, R_OK) != 0)
        return fail_level(error, "%s may not be read%s", volume->path,
                          geteuid() == 0 ? " here" : " by this user; root can");
    return (volume->target->read_only.cached >= 0 || target_attach(volume->target, 0, error)) &&
           open_route(levels, &device->block, volume->target,
                      volume->buffered ? &readwrite_backend : levels->backend, error);
}

static bool open_level(struct stack_levels *levels, enum level level, struct error *error)
{
    const uint32_t count = levels_count(levels, level);
    if (count > LEVEL_DEVICES_LIMIT)
        return fail_level(error, "there are more than %d members", LEVEL_DEVICES_LIMIT);
    EACH_DEVICE (device, levels) {
        if (!device_serves(device, level))
            continue;
        if (level == LEVEL_RAW
                ? !open_route(levels, &device->raw, device->block.route.target, &raw_backend, error)
                : !open_device(levels, device, error))
            return false;
    }
    return count > 0 || fail_level(error, "no disk is known there");
}

void levels_cut(struct stack_levels *levels, enum level level, const char *why)
{
    const int cause_length = (int)(strstr(why, ". ") ? strstr(why, ". ") - why : PATH_MAX);
    for (enum level lower = level; lower < LEVEL_COUNT; lower++)
        levels->has[lower] = false;
    if (level == LEVEL_RAW) {
        levels_note(levels,
                    "Block layer, controller and media one by one; together they are \"device\". "
                    "That needs passthrough: %.*s.",
                    cause_length, why);
        return;
    }
    const struct level_device *above = levels_busiest(levels, levels_bottom(levels));
    const bool counted = (!above || above->volume->member_count > 0) &&
                         volume_counters(above ? above->volume->members[0] : levels->stack).known;
    levels_note(levels,
                "Reading the same sectors under %s, which would tell block layer, controller and "
                "media apart: %.*s.%s",
                above ? above->volume->name : "the filesystem", cause_length, why,
                counted ? " The devices' counters stand in for it." : "");
}

/* Why the map ends at this level, or NULL. */
static const char *end_of_map(const struct stack_levels *levels, enum level level)
{
    EACH_DEVICE (device, levels)
        if (device->level == level && device->volume->unmapped[0])
            return device->volume->unmapped;
    if (levels->syncing != LEVEL_FILE && levels->has[level])
        return "an array's own requests would be in every difference";
    return NULL;
}

static void open_levels(struct stack_levels *levels)
{
    struct error error;
    for (enum level above = LEVEL_FILE; above < LEVEL_RAW;) {
        const enum level level = level_below(above, levels->volume_levels);
        const bool reached = above == LEVEL_FILE || levels->has[above];
        const char *end = end_of_map(levels, above);
        levels->readable[level] = open_level(levels, level, &error);
        levels->has[level] = reached && levels->readable[level] && !end;
        if (reached && !levels->has[level])
            levels_cut(levels, level, end ? end : error.message);
        if (!levels->readable[level])
            return;
        above = level;
    }
}

struct level_device *levels_device(const struct stack_levels *levels, const struct volume *volume,
                                   uint32_t depth)
{
    EACH_DEVICE (device, levels)
        if ((device->level == LEVEL_DISK || device->depth == depth) &&
            strcmp(device->volume->path, volume->path) == 0)
            return device;
    return NULL;
}

static void add_devices(struct stack_levels *levels, struct volume *volume, uint32_t depth)
{
    struct level_device *device = levels_device(levels, volume, depth);
    if (!device) {
        levels->devices = must_resize(levels->devices, levels->device_count + 1, sizeof *device);
        device = &levels->devices[levels->device_count++];
        *device =
            (struct level_device){volume, volume->kind[0] ? LEVEL_VOLUME + depth : LEVEL_DISK};
    }
    device->depth = (uint32_t)max_u64(device->depth, depth);
    if (volume->kind[0])
        levels->volume_levels = (uint32_t)max_u64(levels->volume_levels, depth + 1);
    if (volume->syncing && (levels->syncing == LEVEL_FILE || device->level < levels->syncing))
        levels->syncing = device->level;

    bool goes_on = true;
    for (size_t i = 0; i < volume->member_count; i++)
        goes_on &= depth + 1 < VOLUME_LEVELS_LIMIT || !volume->members[i]->kind[0];
    if (!goes_on)
        volume_unmap(volume, "there are more than %d levels of volumes", VOLUME_LEVELS_LIMIT);
    device->lowest =
        volume->sysfs && (!goes_on || volume->member_count == 0 || !volume->members[0]->sysfs);
    for (size_t i = 0; goes_on && i < volume->member_count; i++)
        add_devices(levels, volume->members[i], depth + 1);
}

static void open_stack(struct stack_levels *levels, struct volume *stack)
{
    levels->stack = stack;
    add_devices(levels, stack, 0);
    EACH_DEVICE (device, levels)
        if (device->volume->sysfs && !volume_counters(device->volume).known)
            levels_note(levels, "Whatever needs the devices' counters: some are off "
                                "(queue/iostats).");
    open_levels(levels);
}

bool levels_open(struct stack_levels *levels, const struct subject *subject,
                 const struct backend *backend, struct error *error)
{
    const struct target *target = subject->target;
    const struct device *device = target->device;
    levels->subject = subject;
    levels->untested = json_array();
    levels->backend = backend;
    levels->readable[LEVEL_FILE] = levels->has[LEVEL_FILE] = target->kind != TARGET_DISK;
    if (!open_own_route(levels, error))
        return false;

    if (levels->has[LEVEL_FILE] && filesystem_has_several_devices(target->read_only.cached)) {
        levels_note(levels, "Everything under the filesystem: this btrfs spans several devices. "
                            "Run strata layers on each of them.");
    } else if (device->sysfs[0]) {
        open_stack(levels, volume_describe(device->sysfs));
    } else if (levels->has[LEVEL_FILE]) {
        levels_note(levels, "Everything under the filesystem: %s shows no block device here.",
                    device->filesystem[0] ? device->filesystem : "it");
    } else {
        struct volume *disk = must_allocate(1, sizeof *disk);
        disk->path = must_copy(target->path);
        open_stack(levels, disk);
    }
    return true;
}

void levels_close(struct stack_levels *levels)
{
    if (!any_thread_abandoned()) /* closing a hung device would hang too */
        volume_free(levels->stack);
    extents_free(&levels->extents);
    free(levels->bytes_before);
    free(levels->devices);
    json_decref(levels->untested);
}

uint64_t levels_whole_bytes(const struct stack_levels *levels)
{
    const bool goes_below = levels->stack && levels_bottom(levels) > levels_first_device(levels);
    uint64_t bytes = goes_below ? volume_chunk_bytes(levels->stack) : UINT64_MAX;
    EACH_DEVICE (device, levels)
        if (levels->has[LEVEL_RAW] && device->raw.route.traits.split_bytes > 0)
            bytes = min_u64(bytes, device->raw.route.traits.split_bytes);
    return bytes;
}
