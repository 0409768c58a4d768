/*
 * The sectors that a checked load works on, and what each should hold. They lie in windows, so that
 * memory stays bounded on a large target. The caller locks.
 */
#ifndef STRATA_PROBES_SHARED_CHECKED_SECTOR_MAP_H
#define STRATA_PROBES_SHARED_CHECKED_SECTOR_MAP_H

#include <stddef.h>

#include "core/base/units.h"

#define SECTOR_MAP_BYTES GIB
#define UNKNOWN_WRITE 0
#define ZEROING_WRITE UINT32_MAX

struct map_window {
    uint64_t offset, length;
    uint32_t first_cell; /* set by the map */
};

/* Cells are the map's sectors, numbered through its windows in turn. */
struct sector_map {
    uint32_t cell_bytes;
    uint32_t cells;
    size_t window_count;
    struct map_window *windows; /* in order of offset */
    uint32_t *writes;           /* for each cell: the number of the write that it holds */
    bool *busy;                 /* for each cell: a request is on its way */
    bool keeps_apart; /* no two claims touch, so that the kernel cannot merge their requests */
};

/* Sorts the windows and joins those that touch. Returns how many are left, and their bytes. */
size_t windows_join(struct map_window *windows, size_t count, uint64_t *bytes);

/* Takes over the windows, which are from malloc. */
void sector_map_init(struct sector_map *map, struct map_window *windows, size_t count,
                     uint32_t cell_bytes);
void sector_map_free(struct sector_map *map);

uint64_t sector_map_offset(const struct sector_map *map, uint32_t cell);
uint32_t sector_map_cell(const struct sector_map *map, uint64_t offset); /* which it covers */
const struct map_window *sector_map_window(const struct sector_map *map, uint32_t cell);

/*
 * Takes up to `wanted` cells from `first` on, and returns how many. It stops at a busy cell and
 * at the end of the window, and with `known` at a cell whose content is unknown.
 */
uint32_t sector_map_claim(struct sector_map *map, uint32_t first, uint32_t wanted, bool known);
void sector_map_release(struct sector_map *map, uint32_t first, uint32_t count);
void sector_map_set(struct sector_map *map, uint32_t first, uint32_t count, uint32_t write);

#endif
