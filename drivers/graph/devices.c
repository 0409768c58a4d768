/* Which nodes carry a target's requests, and which volumes beside them compete. */
#include "drivers/graph/builder.h"

#include <string.h>

static bool is_listed(const struct graph *graph, const struct node *node)
{
    EACH_NODE (device, graph->devices)
        if (device == node)
            return true;
    return false;
}

static void add_device(struct graph *graph, struct node *node, uint32_t depth, bool metadata)
{
    const struct edges *below = &node->whole->below;
    if (!is_listed(graph, node)) {
        node_list_add(&graph->devices, node);
        node->depth = depth;
        node->bottom = below->count == 0 || below->at[0]->role == ROLE_BACKING;
    } else if (metadata || !node->metadata) {
        return; /* LVM often keeps a pool's data and metadata on one disk, which counts as data */
    }
    node->metadata = metadata;
    for (size_t i = 0; !node->bottom && i < below->count; i++)
        add_device(graph, below->at[i]->lower, depth + 1,
                   metadata || below->at[i]->role == ROLE_METADATA);
}

void devices_add_top(struct graph *graph, struct node *top)
{
    add_device(graph, top, 0, false);
}

static bool is_known(const struct graph *graph, const char *sysfs)
{
    EACH_NODE (device, graph->devices)
        if (strcmp(device->whole->sysfs, sysfs) == 0)
            return true;
    for (size_t i = 0; i < graph->neighbour_count; i++)
        if (strcmp(graph->neighbours[i], sysfs) == 0)
            return true;
    return false;
}

/* Only the topmost count: what a snapshot's own volumes move may be the target's doing. */
static size_t add_neighbours_above(struct graph *graph, const char *sysfs, uint32_t height)
{
    struct sysfs_list holders;
    sysfs_list(sysfs, "holders", &holders);
    const size_t count = holders.count;
    for (size_t i = 0; i < count && height < DEPTH_LIMIT; i++) {
        const char *holder = holders.paths[i];
        if (is_known(graph, holder) || add_neighbours_above(graph, holder, height + 1) > 0)
            continue;
        graph->neighbours =
            must_resize(graph->neighbours, graph->neighbour_count + 1, sizeof *graph->neighbours);
        graph->neighbours[graph->neighbour_count++] = must_copy(holder);
    }
    sysfs_list_free(&holders);
    return count;
}

void devices_find_neighbours(struct graph *graph)
{
    EACH_NODE (device, graph->devices)
        if (device->depth > 0 && !device->metadata)
            add_neighbours_above(graph, device->sysfs, 0);
}
