/*
 * The sectors that `stress` works on, and what each should hold. A large target is covered by
 * windows, so that memory stays bounded and the same sectors meet again and again.
 * The caller locks.
 */
#ifndef STRATA_PROBES_EXERCISE_SECTOR_MAP_H
#define STRATA_PROBES_EXERCISE_SECTOR_MAP_H

#include "core/base/units.h"

#define SECTOR_MAP_BYTES GIB
#define SECTOR_MAP_WINDOWS 16
#define UNKNOWN_WRITE 0

/* Cells are the map's sectors, numbered through its windows in turn. */
struct sector_map {
    uint32_t cell_bytes;
    uint32_t cells, window_cells, window_count;
    uint64_t window_offsets[SECTOR_MAP_WINDOWS];
    uint32_t *writes; /* for each cell: the number of the write that it holds */
    bool *busy;       /* for each cell: a request is on its way */
};

void sector_map_init(struct sector_map *map, uint64_t offset, uint64_t length, uint32_t cell_bytes,
                     uint64_t most_bytes, uint64_t key);
void sector_map_free(struct sector_map *map);
uint64_t sector_map_offset(const struct sector_map *map, uint32_t cell);

/*
 * Takes up to `wanted` cells from `first` on, and returns how many. It stops at a busy cell and
 * at the end of the window, and for a read at a cell whose content is unknown.
 */
uint32_t sector_map_claim(struct sector_map *map, uint32_t first, uint32_t wanted, bool reading);
void sector_map_release(struct sector_map *map, uint32_t first, uint32_t count);
void sector_map_set(struct sector_map *map, uint32_t first, uint32_t count, uint32_t write);

#endif
