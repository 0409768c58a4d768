/*
 * Where the bytes of a device of the graph lie one level down, for device-mapper, md and loop
 * devices and their partitions. Reading a map opens no disk. A map is only a claim until the
 * content at both of its ends has been compared.
 */
#ifndef STRATA_DRIVERS_MAP_ADDRESS_MAP_H
#define STRATA_DRIVERS_MAP_ADDRESS_MAP_H

#include "drivers/graph/graph.h"
#include "drivers/map/dm_query.h"
#include "drivers/map/layout.h"

struct leg {
    const struct node *member;
    uint64_t start_bytes;

    /*
     * Not 0 where the true address is the kernel's secret (crypt, thin, snapshot). Other sectors
     * of the member then stand in for it, and addresses wrap round within so many bytes.
     */
    uint64_t stand_in_bytes;
};

/* A range of a volume that has one layout. */
struct segment {
    uint64_t start_bytes, length_bytes;
    struct stripe_layout layout;
    struct leg *legs;
};

struct address_map {
    const struct node *node;
    uint64_t used_bytes;  /* of a thin pool */
    size_t segment_count; /* 0: addresses end here */
    struct segment *segments;
    char unmapped[256]; /* why they end here though something lies below, or "" */
};

struct address_map map_read(const struct node *node);
void map_free(struct address_map *map);

/* Lets addresses end at the map's own device. */
void map_drop(struct address_map *map, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether addresses may lead there. Waiting for metadata is part of a volume's own work. */
static inline bool edge_is_mapped(const struct edge *edge)
{
    return edge->role != ROLE_METADATA && edge->state != MEMBER_FAILED &&
           edge->upper->kind != NODE_FILE && !edge->lower->hidden;
}

/* Where a byte of a device is, one level down. */
struct disk_address {
    const struct node *node; /* NULL if the offset is in no segment */
    uint64_t offset;
    uint64_t run_bytes; /* that follow it there */
    uint32_t copies;    /* values of `copy` worth trying: mirrors, or paths */
    bool exact;         /* the same bytes are there, and no stand-in */
};
struct disk_address map_locate(const struct address_map *map, uint64_t offset, uint32_t copy);

uint64_t map_chunk_bytes(const struct address_map *map); /* the smallest; UINT64_MAX if none */

/* For the readers of each kind. */

/* Segments are added in ascending order. The caller fills the legs that are returned. */
struct leg *map_add_segment(struct address_map *map, uint64_t start_bytes, uint64_t length_bytes,
                            const struct stripe_layout *layout);
void map_add_linear(struct address_map *map, uint64_t start_bytes, uint64_t length_bytes,
                    struct leg leg);

void map_read_md(struct address_map *map);
void map_read_dm(struct address_map *map);

/*
 * One line of a dm table, and what the status says of that line. False if its type is not known
 * here, or its parameters make no sense.
 */
bool map_add_dm_line(struct address_map *map, const struct dm_line *line, const char *status);

#endif
