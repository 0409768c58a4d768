/* What makes an array with parity read before it writes, or write few stripes at a time. */
#include "drivers/graph/slowdowns.h"

#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#include "drivers/graph/builder.h"
#include "drivers/map/dm_words.h"

#define USUAL_STRIPE_CACHE 256        /* the kernel's default */
#define STRIPE_CACHE_ENTRY_BYTES 4096 /* of each member */
#define USUAL_BLOCK_BYTES 4096

uint64_t node_stripe_bytes(const struct node *node)
{
    return array_has_parity(&node->array) ? node->queue.optimal_io_bytes : 0;
}

/* One stripe is written while the next is filled, so it takes two to keep the members busy. */
void check_stripe_cache(struct builder *builder, const struct node *node)
{
    const uint64_t entries = node->array.stripe_cache_entries;
    const uint64_t least =
        max_u64(USUAL_STRIPE_CACHE, 2 * node->array.chunk_bytes / STRIPE_CACHE_ENTRY_BYTES);
    if (entries == 0)
        return;
    note_cost(builder, COST_STRIPE_CACHE, COST_CLEAR);
    if (entries < least)
        note_slowdown(builder, COST_STRIPE_CACHE,
                      "The stripe cache of %s is small (stripe_cache_size=%llu), so writes wait "
                      "for room in it: try stripe_cache_size=%llu.",
                      node->label, (unsigned long long)entries, (unsigned long long)least);
}

/* The device that a partition or a linear volume is a piece of, and where. NULL if not known. */
static const struct node *piece_of(const struct node *node, uint64_t *start_bytes)
{
    *start_bytes = node->start_bytes;
    if (node->whole != node)
        return node->whole;
    if (node->kind != NODE_DM || strcmp(node->type, "linear") != 0 || node->below.count != 1)
        return NULL;
    struct dm_words table; /* "9:0 2048" */
    dm_words_read(node->sysfs, DM_TABLE, &table);
    const bool known = table.count == 2;
    *start_bytes = strtoull(dm_word(&table, 1), NULL, 10) * SYSFS_SECTOR_BYTES;
    dm_words_free(&table);
    return known ? node->below.at[0]->lower : NULL;
}

/* Down through volumes of one member, as far as an array with parity, if there is one. */
static const struct node *array_under(const struct node *node)
{
    while (!node_stripe_bytes(node->whole) && node->whole->below.count == 1 &&
           node->whole->kind == NODE_DM)
        node = node->whole->below.at[0]->lower;
    return node->whole;
}

/* The number of a mount option such as "stripe=48"; 0 if there is none. */
static uint64_t mount_number(const struct node *mount, const char *comma_and_name)
{
    const char *option = strstr(json_get_text(mount->facts, "mount_options"), comma_and_name);
    return option ? strtoull(option + strlen(comma_and_name), NULL, 10) : 0;
}

/* mkfs takes the stripe from the device. An array that has grown since, or a copy, has another. */
static void check_filesystem(struct builder *builder, const struct node *mount,
                             const struct node *array, uint64_t stripe)
{
    const bool xfs = strcmp(mount->name, "xfs") == 0;
    if (!xfs && strcmp(mount->name, "ext4") != 0)
        return;
    struct statvfs space;
    const uint64_t unit = xfs                                 ? SYSFS_SECTOR_BYTES
                          : statvfs(mount->path, &space) == 0 ? space.f_bsize
                                                              : USUAL_BLOCK_BYTES;
    const uint64_t believed = mount_number(mount, xfs ? ",swidth=" : ",stripe=") * unit;
    note_cost(builder, COST_STRIPE, COST_CLEAR);
    if (believed > 0 && believed % stripe == 0)
        return;
    /* XFS lets a mount change its stripe, but not give it one. */
    const char *remedy = xfs && !believed ? "Its data must move to an XFS made" : "Mount it";
    struct text cure = {0};
    if (xfs)
        text_add(&cure, "sunit=%llu,swidth",
                 (unsigned long long)(array->queue.minimum_io_bytes / unit));
    builder->node = mount;
    note_slowdown(builder, COST_STRIPE,
                  "%s on %s is off the stripe: it is laid out for %s stripes and %s has %s, so "
                  "large writes must read first. %s with %s=%llu.",
                  mount->name, mount->path, believed ? show_bytes(believed).text : "no",
                  array->label, show_bytes(stripe).text, remedy, xfs ? cure.bytes : "stripe",
                  (unsigned long long)(stripe / unit));
    text_free(&cure);
}

void check_stripe(struct builder *builder, const struct node *top)
{
    const struct node *array = array_under(top);
    const uint64_t stripe = node_stripe_bytes(array);
    if (stripe == 0)
        return;
    uint64_t start = 0, step = 0;
    const struct node *piece = top == array ? array : piece_of(top, &start);
    for (; piece && piece != array; start += step)
        piece = piece_of(piece, &step);
    if (top != array)
        note_cost(builder, COST_STRIPE, piece ? COST_CLEAR : COST_UNKNOWN);
    builder->node = top;
    if (piece && start % stripe != 0)
        note_slowdown(builder, COST_STRIPE,
                      "%s is off the stripe: it starts %s into %s, whose stripes are %s, so writes "
                      "of whole stripes must read first. Start it at a multiple of %s.",
                      top->label, show_bytes(start).text, array->label, show_bytes(stripe).text,
                      show_bytes(stripe).text);
    EACH_EDGE (edge, top->above)
        if (edge->upper->kind == NODE_FILESYSTEM)
            check_filesystem(builder, edge->upper, array, stripe);
}
