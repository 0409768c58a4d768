/* Sorting the devices of a target's graph into levels, and opening a way to read each. */
#include "probes/layers/stack_levels.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/route.h"
#include "core/base/memory.h"

#define fail_level(error, ...) fail(error, STATUS_UNAVAILABLE, "level", __VA_ARGS__)

void levels_note(struct stack_levels *levels, const char *what, const char *why_format, ...)
{
    va_list arguments;
    va_start(arguments, why_format);
    json_put(levels->untested, what, json_text_list(why_format, arguments));
    va_end(arguments);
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
    const struct target *device = levels->stack ? levels->devices->target : NULL;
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
    const struct node *node = device->node;
    if (node == levels->stack && !levels->has[LEVEL_FILE]) {
        device->block = levels->file;
        return true;
    }
    if (!device->target)
        return fail_level(error, "%s is not there to be read", node->path);
    if (access(node->path, R_OK) != 0)
        return fail_level(error, "%s may not be read%s", node->path,
                          geteuid() == 0 ? " here" : " by this user; root can");
    return (device->target->read_only.cached >= 0 || target_attach(device->target, 0, error)) &&
           open_route(levels, &device->block, device->target,
                      device->buffered ? &readwrite_backend : levels->backend, error);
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

static const struct node *first_member(const struct node *node)
{
    EACH_EDGE (edge, node->whole->below)
        if (edge_is_mapped(edge))
            return edge->lower;
    return NULL;
}

void levels_cut(struct stack_levels *levels, enum level level, const char *why)
{
    for (enum level lower = level; lower < LEVEL_COUNT; lower++)
        levels->has[lower] = false;
    if (level == LEVEL_RAW) {
        levels_note(levels, "block layer, controller and media one by one",
                    "together they are \"device\", for want of passthrough: %s", why);
        return;
    }
    const struct level_device *above = levels_busiest(levels, levels_bottom(levels));
    const bool counted = counters_of(above ? first_member(above->node) : levels->stack).known;
    levels_note(levels, "block layer, controller and media one by one",
                "the same sectors cannot be read under %s: %s%s",
                above ? above->node->whole->label : "the filesystem", why,
                counted ? ". The devices' counters stand in for that" : "");
}

/* Why the map ends at this level, or NULL. */
static const char *end_of_map(const struct stack_levels *levels, enum level level)
{
    EACH_DEVICE (device, levels)
        if (device->level == level && device->map.unmapped[0])
            return device->map.unmapped;
    if (levels->syncing != LEVEL_FILE && levels->has[level])
        return "an array's own requests would be in every difference";
    return NULL;
}

static const char *cause_of(struct error *error)
{
    error->message[error_cause_length(error)] = '\0';
    return error->message;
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
            levels_cut(levels, level, end ? end : cause_of(&error));
        if (!levels->readable[level])
            return;
        above = level;
    }
}

struct level_device *levels_device(const struct stack_levels *levels, const struct node *node,
                                   uint32_t depth)
{
    EACH_DEVICE (device, levels)
        if ((device->level == LEVEL_DISK || device->depth == depth) && device->node == node)
            return device;
    return NULL;
}

/* In a container, a node may bear the name of one device and the number of another. */
static struct target *describe(const struct node *node)
{
    struct error ignored;
    struct target *target = target_describe(node->path, &ignored);
    const struct node *found = target ? target_graph(target)->block : NULL;
    if (!target || (node->kind == NODE_FILE ? target->kind == TARGET_FILE
                                            : target->kind == TARGET_DISK && found &&
                                                  strcmp(found->name, node->name) == 0))
        return target;
    target_free(target);
    return NULL;
}

/* A partition and its whole device are one level. */
static void add_devices(struct stack_levels *levels, const struct node *node,
                        const struct node *above, uint32_t depth)
{
    const struct node *whole = node->whole;
    struct level_device *device = levels_device(levels, node, depth);
    if (!device) {
        levels->devices = must_resize(levels->devices, levels->device_count + 1, sizeof *device);
        device = &levels->devices[levels->device_count++];
        *device =
            (struct level_device){node, map_read(node), describe(node),
                                  .buffered = node->kind == NODE_FILE && above && above->buffered,
                                  .level = *whole->type ? LEVEL_VOLUME + depth : LEVEL_DISK};
    }
    device->depth = (uint32_t)max_u64(device->depth, depth);
    if (*whole->type)
        levels->volume_levels = (uint32_t)max_u64(levels->volume_levels, depth + 1);
    if (whole->array.activity && (levels->syncing == LEVEL_FILE || device->level < levels->syncing))
        levels->syncing = device->level;

    bool goes_on = true;
    EACH_EDGE (edge, whole->below)
        goes_on &=
            depth + 1 < VOLUME_LEVELS_LIMIT || !edge_is_mapped(edge) || !*edge->lower->whole->type;
    if (!goes_on)
        map_drop(&device->map, "there are more than %d levels of volumes", VOLUME_LEVELS_LIMIT);
    const struct node *member = first_member(node);
    device->lowest = *node->sysfs && (!goes_on || !member || !*member->sysfs);
    EACH_EDGE (edge, whole->below)
        if (goes_on && edge_is_mapped(edge))
            add_devices(levels, edge->lower, whole, depth + 1);
}

static void open_stack(struct stack_levels *levels, const struct node *stack)
{
    levels->stack = stack;
    add_devices(levels, stack, NULL, 0);
    EACH_DEVICE (device, levels)
        if (*device->node->sysfs && !counters_of(device->node).known)
            levels_note(levels, "whatever needs the devices' counters",
                        "some are off (queue/iostats)");
    open_levels(levels);
}

static void close_levels(void *object)
{
    struct stack_levels *levels = object;
    EACH_DEVICE (device, levels) {
        map_free(&device->map);
        target_free(device->target);
    }
    extents_free(&levels->extents);
    free(levels->bytes_before);
    free(levels->devices);
}

bool levels_open(struct stack_levels *levels, struct arena *owner, const struct subject *subject,
                 const struct backend *backend, struct error *error)
{
    const struct target *target = subject->target;
    const struct device *device = target->device;
    arena_defer(owner, close_levels, levels);
    levels->subject = subject;
    levels->untested = arena_json(owner, json_object());
    levels->backend = backend;
    levels->readable[LEVEL_FILE] = levels->has[LEVEL_FILE] = target->kind != TARGET_DISK;
    if (!open_own_route(levels, error))
        return false;

    if (levels->has[LEVEL_FILE] && filesystem_has_several_devices(target->read_only.cached)) {
        levels_note(levels, "everything under the filesystem",
                    "this btrfs spans several devices. Run strata layers on each of them");
    } else if (target_graph(target)->devices.count > 0) {
        open_stack(levels, target_graph(target)->block);
    } else if (levels->has[LEVEL_FILE]) {
        levels_note(levels, "everything under the filesystem", "%s shows no block device here",
                    device->filesystem[0] ? device->filesystem : "it");
    } else {
        struct node *disk = arena_allocate(owner, 1, sizeof *disk);
        *disk = (struct node){NODE_DISK, .sysfs = "", .path = target->path, .whole = disk};
        open_stack(levels, disk);
    }
    return true;
}

uint64_t levels_whole_bytes(const struct stack_levels *levels)
{
    const bool goes_below = levels->stack && levels_bottom(levels) > levels_first_device(levels);
    uint64_t bytes = UINT64_MAX;
    EACH_DEVICE (device, levels) {
        if (goes_below && levels->has[device->level])
            bytes = min_u64(bytes, map_chunk_bytes(&device->map));
        if (levels->has[LEVEL_RAW] && device->raw.route.traits.split_bytes > 0)
            bytes = min_u64(bytes, device->raw.route.traits.split_bytes);
    }
    return bytes;
}
