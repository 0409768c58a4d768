#include "probes/raid/declared.h"

#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"

static bool is_md(const struct node *node)
{
    return node->kind == NODE_MD && *node->array.level;
}

static uint32_t md_data_members(const struct array_condition *md)
{
    const uint32_t near_copies = (uint32_t)(md->layout & 0xff);
    if (strcmp(md->level, "raid0") == 0)
        return md->slots;
    if (md->slots > 1 && (strcmp(md->level, "raid4") == 0 || strcmp(md->level, "raid5") == 0))
        return md->slots - 1;
    if (md->slots > 2 && strcmp(md->level, "raid6") == 0)
        return md->slots - 2;
    if (strcmp(md->level, "raid10") == 0 && near_copies > 0 && md->slots % near_copies == 0)
        return md->slots / near_copies;
    return 0;
}

static struct geometry md_geometry(const struct array_condition *md)
{
    const bool striped = strcmp(md->level, "raid1") != 0 && strcmp(md->level, "linear") != 0;
    struct geometry geometry = {striped ? md->chunk_bytes : 0, md->slots, md_data_members(md)};
    text_format(geometry.level, sizeof geometry.level, "%s", md->level);
    return geometry;
}

/* A card gives its chunk as the least good size and its stripe as the best; disks give a sector. */
static void take_limits(const struct graph *graph, struct declared *declared)
{
    const struct queue_limits *queue = &graph->block->whole->queue;
    const uint64_t least = queue->minimum_io_bytes, best = queue->optimal_io_bytes;
    if (least <= max_u64(queue->physical_block_bytes, 4 * KIB))
        return;
    declared->source = "queue limits";
    declared->geometry.chunk_bytes = least;
    if (best > least && best % least == 0 && best / least <= UINT8_MAX)
        declared->geometry.data_members = (uint32_t)(best / least);

    /* A volume inherits its best size from md, which rounds the stripe up to suit the members too.
     */
    EACH_NODE (device, graph->devices) {
        const struct node *md = device->whole;
        if (is_md(md) && md->array.chunk_bytes == least && md->queue.optimal_io_bytes == best)
            declared->geometry.data_members = md_data_members(&md->array);
    }
}

/* A level that the card leaves open, such as "raid1(+0)", is held against nothing. */
static void take_card(const struct card *card, struct declared *declared)
{
    struct geometry *geometry = &declared->geometry;
    declared->source = "card";
    if (card->members)
        *geometry = (struct geometry){card->chunk_bytes, card->members, card->data_members};
    if (!strchr(card->level, '('))
        text_format(geometry->level, sizeof geometry->level, "%s", card->level);
}

struct declared declared_of(const struct target *target, const struct card *card)
{
    const struct graph *graph = target_graph(target);
    const struct node *block = graph->block;
    struct declared declared = {0};
    if (block && is_md(block->whole))
        declared = (struct declared){"md", md_geometry(&block->whole->array), .md = block->whole};
    else if (block)
        take_limits(graph, &declared);
    if (card && *card->level && block && node_sole_disk(block))
        take_card(card, &declared);
    if (block && block->kind == NODE_PARTITION && target->kind == TARGET_DISK)
        declared.start_bytes = block->start_bytes;
    declared.start_unknown =
        target->kind != TARGET_DISK ||
        (block && (block->whole->kind == NODE_DM || block->whole->kind == NODE_LOOP));
    return declared;
}

struct md_work md_work_now(const struct declared *declared)
{
    struct md_work work = {.members.known = declared->md != NULL, .thread_ns = NAN};
    if (!declared->md)
        return work;
    EACH_EDGE (edge, declared->md->below) {
        struct device_counters member;
        node_read_counters(edge->lower, &member);
        work.members = counters_sum(&work.members, &member);
    }
    work.thread_ns = md_read_thread_ns(declared->md);
    return work;
}

struct md_work md_work_since(const struct declared *declared, const struct md_work *before)
{
    const struct md_work now = md_work_now(declared);
    return (struct md_work){counters_since(&before->members, &now.members),
                            now.thread_ns - before->thread_ns};
}
