/* Joining the targets' graphs into one numbered set of devices. */
#include "probes/watch/topology.h"

#include <string.h>

#include "core/base/file.h"
#include "probes/watch/system.h"

/* Each target has a graph of its own, so one device may be several nodes. */
static bool is_same(const struct node *a, const struct node *b)
{
    return strcmp(a->name, b->name) == 0;
}

static uint8_t level_for(struct topology *topology, const struct node *whole, bool bottom)
{
    for (size_t i = 0; i < topology->level_count; i++)
        if (is_same(topology->levels[i].node, whole))
            return (uint8_t)i;
    const bool hidden_paths = whole->below.count > 0 && whole->below.at[0]->lower->hidden;
    const bool queued = whole->queue.queued || hidden_paths;
    topology->levels[topology->level_count] = (struct watched_level){
        whole, queued, .volume = !bottom && !queued, .hidden_paths = hidden_paths};
    return (uint8_t)topology->level_count++;
}

static struct bdev *find_bdev(struct topology *topology, const struct node *node)
{
    for (size_t i = 0; i < topology->bdev_count; i++)
        if (is_same(topology->bdevs[i].node, node))
            return &topology->bdevs[i];
    return NULL;
}

static struct bdev *bdev_for(struct topology *topology, const struct node *node, bool bottom)
{
    struct bdev *bdev = find_bdev(topology, node);
    if (bdev || topology->bdev_count == NOWHERE)
        return bdev;
    bdev = &topology->bdevs[topology->bdev_count++];
    *bdev = (struct bdev){node, level_for(topology, node->whole, bottom), .source = NOWHERE};
    return bdev;
}

/* A partition's disk is added too: its other partitions compete for it. */
static bool add_devices(struct topology *topology, const struct graph *graph, struct error *error)
{
    EACH_NODE (device, graph->devices) {
        struct bdev *bdev = bdev_for(topology, device, device->bottom);
        if (!bdev || !bdev_for(topology, device->whole, device->bottom))
            return fail_limit(error, "more than %d devices lie under these paths: watch fewer",
                              NOWHERE);
        if (device->depth == 0)
            bdev->source = (uint8_t)topology->source_count;
    }
    return true;
}

static const char *top_device_name(const struct target *target)
{
    const struct graph *graph = target_graph(target);
    const char *disk = json_get_text(target->device->facts, "disk");
    return graph->devices.count > 0 ? graph->devices.at[0]->name : *disk ? disk : target->path;
}

/* Where there is no graph, the target's own counters stand for one disk. */
static bool add_named_disk(struct topology *topology, const struct target *target,
                           struct error *error)
{
    struct device_counters counters = {0};
    if (target->read_counters)
        target->read_counters(target, &counters);
    if (!counters.known)
        return fail(error, STATUS_UNAVAILABLE, "path",
                    "no block device is known under %s%s%s, so there is nothing to watch: name a "
                    "disk, or a path on one",
                    target->path, *target->device->filesystem ? ", which is on " : "",
                    target->device->filesystem);
    struct node *disk = &topology->lone_disks[topology->source_count];
    *disk = (struct node){.kind = NODE_DISK, .whole = disk, .queue.queued = true};
    text_format(disk->name, sizeof disk->name, "%s", top_device_name(target));
    text_format(disk->label, sizeof disk->label, "%s", top_device_name(target));
    topology->bdevs[topology->bdev_count++] =
        (struct bdev){disk, level_for(topology, disk, true), (uint8_t)topology->source_count};
    return true;
}

/* Its index, which is the next one if it is new. */
static size_t find_source(const struct topology *topology, const struct target *target)
{
    size_t i = 0;
    while (i < topology->source_count &&
           strcmp(top_device_name(topology->sources[i].target), top_device_name(target)) != 0)
        i++;
    return i;
}

static bool add_source(struct topology *topology, const struct target *target, size_t target_index,
                       struct error *error)
{
    const struct graph *graph = target_graph(target);
    if (topology->source_count == SOURCES_LIMIT)
        return fail_limit(error, "the limit is %d filesystems or devices in one watch: name fewer",
                          SOURCES_LIMIT);
    if (!(graph->devices.count > 0 ? add_devices(topology, graph, error)
                                   : add_named_disk(topology, target, error)))
        return false;
    topology->sources[topology->source_count++] =
        (struct source_path){target, target_index, .whole_root = NOWHERE};
    return true;
}

/* The files that an overlay passes calls on to lie elsewhere, so all of them count. */
static bool stands_for_all(const struct device *device, struct superblock superblock)
{
    struct stat point;
    return *device->overlay || (superblock.whole && stat(device->mount_point, &point) == 0 &&
                                file_same(&point, &device->identity));
}

/* A filesystem tells more than the device under it, and takes its place. */
bool topology_add(struct topology *topology, const struct target *target, size_t target_index,
                  struct error *error)
{
    const size_t index = find_source(topology, target);
    if (index == topology->source_count && !add_source(topology, target, target_index, error))
        return false;
    if (target->kind == TARGET_DISK)
        return true;
    if (topology->root_count == NOWHERE)
        return fail_limit(error, "the limit is %d paths in one watch", NOWHERE);
    const struct superblock superblock = superblock_of(target->device);
    struct source_path *source = &topology->sources[index];
    if (!source->filesystem_number)
        *source = (struct source_path){target, target_index, superblock.number, NOWHERE};
    if (stands_for_all(target->device, superblock))
        source->whole_root = (uint8_t)topology->root_count;
    topology->roots[topology->root_count++] = (struct watched_root){target, (uint8_t)index};
    return true;
}

/* What is built on a named device is its workload, and no neighbour. */
static bool is_neighbour(const struct topology *topology, size_t own_count,
                         const struct graph *machine, const struct node *volume)
{
    bool shares = false;
    for (const struct bdev *bdev = topology->bdevs; bdev < topology->bdevs + own_count; bdev++) {
        const struct node *own = graph_find(machine, bdev->node->name);
        if (!own || !node_rests_on(volume, own))
            continue;
        if (bdev->source != NOWHERE)
            return false;
        shares = true;
    }
    return shares;
}

void topology_add_neighbours(struct topology *topology, const struct graph *machine)
{
    const size_t own_count = topology->bdev_count, own_levels = topology->level_count;
    EACH_NODE (device, machine->devices)
        if (topology->bdev_count + 2 <= NOWHERE &&
            is_neighbour(topology, own_count, machine, device)) {
            bdev_for(topology, device, device->bottom);
            bdev_for(topology, device->whole, device->bottom);
        }
    for (size_t i = own_levels; i < topology->level_count; i++)
        topology->levels[i].aside = true;
}

static void link_members(struct topology *topology, size_t volume)
{
    EACH_EDGE (edge, topology->levels[volume].node->below) {
        struct bdev *bdev = find_bdev(topology, edge->lower);
        if (bdev && edge->role != ROLE_BACKING && !edge->lower->hidden &&
            bdev->holder_count < HOLDERS_LIMIT)
            bdev->holders[bdev->holder_count++] = (uint8_t)volume;
    }
}

static void mark_under(struct topology *topology, size_t top, size_t level)
{
    topology->levels[top].under[level / 8] |= (uint8_t)(1U << level % 8);
    for (const struct bdev *bdev = topology->bdevs; bdev < topology->bdevs + topology->bdev_count;
         bdev++)
        if (bdev_flow_from(bdev, level) >= 0 && !level_rests_on(topology, top, bdev->level))
            mark_under(topology, top, bdev->level);
}

void topology_finish(struct topology *topology)
{
    for (size_t i = 0; i < topology->level_count; i++)
        link_members(topology, i);
    for (size_t i = 0; i < topology->level_count; i++)
        mark_under(topology, i, i);
    for (struct bdev *bdev = topology->bdevs; bdev < topology->bdevs + topology->bdev_count;
         bdev++) {
        bdev->first_flow = (uint16_t)topology->flow_count;
        topology->flow_count += FLOW_FIRST_HOLDER + (size_t)bdev->holder_count;
    }
}

int bdev_flow_from(const struct bdev *bdev, size_t volume)
{
    for (int i = 0; i < bdev->holder_count; i++)
        if (bdev->holders[i] == volume)
            return bdev->first_flow + FLOW_FIRST_HOLDER + i;
    return -1;
}

size_t level_member_count(const struct topology *topology, size_t volume)
{
    size_t count = 0;
    for (size_t i = 0; i < topology->bdev_count; i++)
        count += bdev_flow_from(&topology->bdevs[i], volume) >= 0;
    return count;
}

bool source_rests_on(const struct topology *topology, size_t source, size_t level)
{
    for (const struct bdev *bdev = topology->bdevs; bdev < topology->bdevs + topology->bdev_count;
         bdev++)
        if (bdev->source != NOWHERE && (source == NOWHERE || bdev->source == source) &&
            level_rests_on(topology, bdev->level, level))
            return true;
    return false;
}

size_t level_bottom(const struct topology *topology, size_t level)
{
    while (topology->levels[level].volume && level_member_count(topology, level) == 1) {
        const struct bdev *member = topology->bdevs;
        while (bdev_flow_from(member, level) < 0)
            member++;
        level = member->level;
    }
    return level;
}

size_t level_target(const struct topology *topology, size_t level)
{
    const char *name = topology->levels[level].node->name;
    for (size_t i = 0; i < topology->source_count; i++)
        if (graph_find(target_graph(topology->sources[i].target), name) ||
            strcmp(topology->lone_disks[i].name, name) == 0)
            return topology->sources[i].target_index;
    return 0;
}

struct node_title level_caption(const struct watched_level *level)
{
    const struct node *node = level->node;
    struct node_title label;
    text_format(label.text, sizeof label.text, *node->type ? "%s (%s)" : "%s", node->label,
                node->type);
    return label;
}
