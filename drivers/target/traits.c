/* What follows for a target from the graph under it. */
#include "drivers/target/device.h"

#include <fnmatch.h>
#include <string.h>

#include "core/base/text.h"
#include "drivers/os/sysfs.h"

#define SHALLOW_REQUESTS 32
#define FLUSH_FIELDS 17 /* of stat, since Linux 5.5 */

/* Only a device with a queue of requests counts the flushes that it gets. */
static bool counts_flushes(const struct node *disk)
{
    char stat[512];
    sysfs_text(disk->sysfs, "stat", stat, sizeof stat);
    size_t fields = 0;
    for (const char *at = stat; *at; at += strspn(at, " "), fields++)
        at += strcspn(at, " ");
    return disk->queue.write_back && disk->queue.queued && fields >= FLUSH_FIELDS;
}

/* O_DIRECT skips only the topmost cache: a loop device further down may have another. */
static void find_cache_in(struct target *target, const struct node *loop)
{
    if (loop->below.count > 0 && loop->below.at[0]->lower->in_memory)
        text_format(target->cache_reason, sizeof target->cache_reason,
                    "the file behind %s lives in memory", loop->name);
    else if (loop->buffered)
        text_format(target->cache_reason, sizeof target->cache_reason,
                    "%s goes through the page cache of its backing file (see losetup --direct-io)",
                    loop->name);
}

/*
 * Before 2.3, OpenZFS ignores O_DIRECT. Since, that hangs on a property and on the record size, and
 * no counters tell. A zvol has no direct I/O, and counts a read before it asks the cache.
 */
static void find_zfs(struct target *target, const struct graph *graph)
{
    EACH_NODE (node, graph->nodes)
        if (node->kind == NODE_FILESYSTEM ? strcmp(node->name, "zfs") == 0
                                          : node->kind == NODE_DISK && !node->metadata &&
                                                fnmatch("zd[0-9]*", node->name, 0) == 0)
            text_format(target->cache_reason, sizeof target->cache_reason,
                        "ZFS may answer even uncached I/O from its own cache, the ARC");
}

static void take_traits(struct target *target, const struct graph *graph)
{
    /* A parity array that lacks a member passes on no request itself: its own thread does that. */
    bool degraded_parity = false;
    target->write_back = graph->devices.count > 0;
    EACH_NODE (device, graph->devices) {
        const struct node *whole = device->whole;
        const bool holds_data = device->bottom && !device->metadata;
        target->on_volume |= whole->kind == NODE_DM || whole->kind == NODE_MD;
        target->thin |= device->metadata;
        degraded_parity |= whole->array.stripe_cache_entries && whole->array.degraded;
        target->shallow |= holds_data && !degraded_parity && whole->queue.requests &&
                           whole->queue.requests < SHALLOW_REQUESTS;
        /* Multipath makes flushes of its own, which its paths then count as writes. */
        if (holds_data ? !counts_flushes(whole)
                       : !device->bottom && whole->kind == NODE_DM && whole->queue.queued)
            target->write_back = false;
        if (holds_data && whole->kind == NODE_LOOP)
            find_cache_in(target, whole);
    }
}

/* Adds a name to "ahci+nvme", unless it is there already or there is no room. */
static void add_distinct(char *names, size_t size, const char *name)
{
    char all[256], one[256];
    text_format(all, sizeof all, "+%s+", names);
    text_format(one, sizeof one, "+%s+", name);
    const size_t used = strlen(names);
    if (*name && !strstr(all, one) && used + strlen(name) + 1 < size)
        text_format(names + used, size - used, "%s%s", used ? "+" : "", name);
}

/* A loop device counts as a disk. */
void device_take_names(struct device *device, const struct node *node)
{
    const struct node *whole = node->whole;
    add_distinct(device->model, sizeof device->model, whole->model);
    add_distinct(device->controller_driver, sizeof device->controller_driver,
                 whole->kind == NODE_LOOP ? "loop" : whole->controller.driver);
    EACH_EDGE (edge, whole->below)
        if (edge->role != ROLE_BACKING && !edge->lower->hidden)
            device_take_names(device, edge->lower);
}

json_t *other_paths_to_json(const struct node *disk)
{
    char path[PATH_MAX];
    json_t *paths = json_array();
    for (size_t i = 0; disk && i < disk->whole->other_path_count; i++)
        if (sysfs_node(disk->whole->other_paths[i], path))
            json_push(paths, json_text(path));
    return paths;
}

void target_add_graph(struct target *target)
{
    struct device *device = target->device;
    const struct graph *graph = device->graph = graph_build(target, GRAPH_FULL);
    take_traits(target, graph);
    find_zfs(target, graph);
    if (graph->root)
        device_take_names(device, graph->root);
    json_put(device->facts, "slowdowns", json_incref(graph->slowdowns));
    json_put(device->facts, "other_paths", other_paths_to_json(graph->block));
}
