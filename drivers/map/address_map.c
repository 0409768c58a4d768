#include "drivers/map/address_map.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/memory.h"

struct leg *map_add_segment(struct address_map *map, uint64_t start_bytes, uint64_t length_bytes,
                            const struct stripe_layout *layout)
{
    struct leg *legs = must_allocate(layout->legs, sizeof *legs);
    map->segments = must_resize(map->segments, map->segment_count + 1, sizeof *map->segments);
    map->segments[map->segment_count++] =
        (struct segment){start_bytes, length_bytes, *layout, legs};
    return legs;
}

void map_add_linear(struct address_map *map, uint64_t start_bytes, uint64_t length_bytes,
                    struct leg leg)
{
    const struct stripe_layout linear = {.kind = LAYOUT_MIRROR, .legs = 1};
    *map_add_segment(map, start_bytes, length_bytes, &linear) = leg;
}

static void drop_segments(struct address_map *map)
{
    for (size_t i = 0; i < map->segment_count; i++)
        free(map->segments[i].legs);
    map->segment_count = 0;
}

void map_drop(struct address_map *map, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(map->unmapped, sizeof map->unmapped, format, arguments);
    va_end(arguments);
    drop_segments(map);
}

struct address_map map_read(const struct node *node)
{
    const struct node *whole = node->whole;
    struct address_map map = {node};
    if (whole->kind == NODE_MD)
        map_read_md(&map);
    else if (whole->kind == NODE_DM)
        map_read_dm(&map);
    else if (whole->kind == NODE_FILE)
        map_drop(&map, "it is a file; run strata layers on it to go on down");
    else if (whole->kind == NODE_LOOP && whole->below.count == 0)
        map_drop(&map, "the file behind it is deleted or out of reach");
    else if (whole->kind == NODE_LOOP)
        map_add_linear(&map, 0, whole->size_bytes,
                       (struct leg){whole->below.at[0]->lower, whole->start_bytes});
    else if (*whole->type)
        map_drop(&map, "strata cannot map the addresses of %s", whole->type);
    return map;
}

void map_free(struct address_map *map)
{
    drop_segments(map);
    free(map->segments);
}

static int compare_with_segment(const void *key, const void *element)
{
    const uint64_t offset = *(const uint64_t *)key;
    const struct segment *segment = element;
    if (offset < segment->start_bytes)
        return -1;
    return offset - segment->start_bytes >= segment->length_bytes;
}

struct disk_address map_locate(const struct address_map *map, uint64_t offset, uint32_t copy)
{
    offset += map->node->kind == NODE_PARTITION ? map->node->start_bytes : 0;
    const struct segment *segment = map->segment_count == 0
                                        ? NULL
                                        : bsearch(&offset, map->segments, map->segment_count,
                                                  sizeof *segment, compare_with_segment);
    if (!segment)
        return (struct disk_address){0};
    const uint64_t within = offset - segment->start_bytes;
    struct leg_address address = layout_locate(&segment->layout, within, copy);
    const struct leg *leg = &segment->legs[address.leg];
    if (leg->stand_in_bytes) {
        address.offset %= leg->stand_in_bytes;
        address.run_bytes = leg->stand_in_bytes - address.offset;
    }
    return (struct disk_address){leg->member, leg->start_bytes + address.offset,
                                 min_u64(address.run_bytes, segment->length_bytes - within),
                                 layout_copies(&segment->layout), leg->stand_in_bytes == 0};
}

uint64_t map_chunk_bytes(const struct address_map *map)
{
    uint64_t smallest = UINT64_MAX;
    for (size_t i = 0; i < map->segment_count; i++)
        if (map->segments[i].layout.kind != LAYOUT_MIRROR)
            smallest = min_u64(smallest, map->segments[i].layout.chunk_bytes);
    return smallest;
}
