#include "probes/raid/disks.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

/* The paths of an NVMe namespace are hidden, so the namespace stands for them. */
static bool is_disk(const struct node *node)
{
    return !node->hidden && !node->metadata &&
           (node->bottom || node->whole->below.at[0]->lower->hidden);
}

static void take_array(struct array_disks *disks, const struct node *array)
{
    EACH_EDGE (edge, array->below) {
        for (struct array_disk *disk = disks->at; disk < disks->at + disks->count; disk++)
            if (edge->stated && node_rests_on(edge->lower, disk->node))
                *disk =
                    (struct array_disk){disk->node, edge->lower, array, edge->slot, edge->state};
    }
    const uint32_t worst = disks->condition.degraded;
    if (!disks->array || array->array.degraded > worst || (!worst && array->array.activity)) {
        disks->array = array;
        disks->condition = array->array;
    }
}

static int by_slot(const void *left, const void *right)
{
    const struct array_disk *a = left, *b = right;
    if (a->slot != b->slot)
        return (unsigned)a->slot < (unsigned)b->slot ? -1 : 1;
    return strcmp(a->node->name, b->node->name);
}

void array_disks_list(const struct graph *graph, struct array_disks *disks)
{
    *disks = (struct array_disks){0};
    EACH_NODE (node, graph->devices)
        if (graph->devices.count > 1 && disks->count < ARRAY_DISKS_MAX && is_disk(node))
            disks->at[disks->count++] = (struct array_disk){node, node, .slot = -1};
    EACH_NODE (node, graph->devices)
        if (node->whole->array.slots)
            take_array(disks, node->whole);
    qsort(disks->at, disks->count, sizeof *disks->at, by_slot);
}

void array_disks_update(const struct graph *later, struct array_disks *disks)
{
    struct array_disks now;
    array_disks_list(later, &now);
    for (struct array_disk *disk = disks->at; disk < disks->at + disks->count; disk++) {
        for (size_t i = 0; i < now.count; i++)
            if (now.at[i].state == MEMBER_FAILED && !strcmp(now.at[i].node->name, disk->node->name))
                disk->state = MEMBER_FAILED;
        if (disk->array && now.condition.degraded > disks->condition.degraded &&
            !strcmp(disk->array->name, now.array->name)) {
            disks->array = disk->array;
            disks->condition = now.condition;
        }
    }
}

uint64_t disks_in_state(const struct array_disks *disks, enum member_state state)
{
    uint64_t which = 0;
    for (size_t i = 0; i < disks->count; i++)
        which |= (uint64_t)(disks->at[i].state == state) << i;
    return which;
}

uint64_t disk_peers(const struct array_disks *disks, size_t index, bool alike)
{
    const struct array_disk *own = &disks->at[index];
    uint64_t peers = 0;
    for (size_t i = 0; i < disks->count; i++)
        if (disks->at[i].array == own->array &&
            (!alike || !strcmp(disks->at[i].node->whole->model, own->node->whole->model)))
            peers |= UINT64_C(1) << i;
    return own->state == MEMBER_ACTIVE ? peers & disks_in_state(disks, MEMBER_ACTIVE) : 0;
}

void disks_add_names(struct text *text, const struct array_disks *disks, uint64_t which)
{
    for (size_t i = 0; i < disks->count; i++) {
        if (!(which >> i & 1))
            continue;
        text_add(text, "%s", node_title(disks->at[i].node).text);
        if (disks->at[i].slot >= 0)
            text_add(text, " in slot %d", disks->at[i].slot);
        text_add(text, which >> i > 1 ? " and " : "");
    }
}

void disk_traffic_add(const struct array_disks *disks, enum operation op, int sign,
                      struct disk_traffic *traffic)
{
    for (size_t i = 0; i < disks->count; i++) {
        struct device_counters counters;
        node_read_counters(disks->at[i].member, &counters);
        traffic->of[i] += (uint64_t)sign * (op == OP_READ ? counters.read_ios : counters.write_ios);
        traffic->ns[i] += (uint64_t)sign * (op == OP_READ ? counters.read_ns : counters.write_ns);
    }
}

uint64_t disks_that_served(const struct array_disks *disks, const struct disk_traffic *reads,
                           uint64_t sent)
{
    uint64_t background = UINT64_MAX, served = 0, ours = 0, stray = 0;
    for (size_t i = 0; i < disks->count; i++) /* a rebuild reads all active disks alike */
        if (disks->at[i].state == MEMBER_ACTIVE)
            background = min_u64(background, reads->of[i]);
    for (size_t i = 0; i < disks->count; i++) {
        const uint64_t excess = reads->of[i] - min_u64(reads->of[i], background);
        if (excess >= sent / 4) {
            served |= UINT64_C(1) << i;
            ours += excess;
        } else {
            stray = max_u64(stray, excess);
        }
    }
    return ours >= sent * 3 / 4 && ours <= sent * 5 / 4 && stray <= sent / 8 ? served : 0;
}
