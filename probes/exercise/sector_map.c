#include "probes/exercise/sector_map.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"

#define RANDOM_TRIES (8 * SECTOR_MAP_WINDOWS)

static void try_window(struct sector_map *map, uint64_t offset)
{
    const uint64_t window_bytes = (uint64_t)map->window_cells * map->cell_bytes;
    for (uint32_t i = 0; i < map->window_count; i++) {
        const uint64_t other = map->window_offsets[i];
        if (max_u64(offset, other) - min_u64(offset, other) < window_bytes)
            return;
    }
    if (map->window_count < SECTOR_MAP_WINDOWS)
        map->window_offsets[map->window_count++] = offset;
}

/* Both ends, then the places where a driver's 28, 31 or 32 bits run out, then anywhere. */
static void place_windows(struct sector_map *map, uint64_t offset, uint64_t sectors, uint64_t key)
{
    const uint64_t sector = map->cell_bytes, last = sectors - map->window_cells;
    const uint64_t borders[] = {2 * GIB, 4 * GIB, sector << 28, sector << 31, sector << 32};
    try_window(map, offset);
    try_window(map, offset + last * sector);
    for (size_t i = 0; i < COUNT_OF(borders); i++) {
        const uint64_t lead = map->window_cells / 2 * sector;
        if (borders[i] >= offset + lead && borders[i] - lead <= offset + last * sector)
            try_window(map, offset + round_down(borders[i] - lead - offset, sector));
    }
    struct random random = {key};
    for (uint32_t i = 0; i < RANDOM_TRIES; i++)
        try_window(map, offset + random_below(&random, last + 1) * sector);
}

void sector_map_init(struct sector_map *map, uint64_t offset, uint64_t length, uint32_t cell_bytes,
                     uint64_t most_bytes, uint64_t key)
{
    const uint64_t sectors = length / cell_bytes;
    const uint64_t window_bytes = length <= most_bytes ? length : most_bytes / SECTOR_MAP_WINDOWS;
    *map = (struct sector_map){.cell_bytes = cell_bytes,
                               .window_cells = (uint32_t)(window_bytes / cell_bytes)};
    place_windows(map, offset, sectors, key);
    map->cells = map->window_count * map->window_cells;
    map->writes = must_allocate(map->cells, sizeof *map->writes);
    map->busy = must_allocate(map->cells, sizeof *map->busy);
}

void sector_map_free(struct sector_map *map)
{
    free(map->writes);
    free(map->busy);
}

uint64_t sector_map_offset(const struct sector_map *map, uint32_t cell)
{
    return map->window_offsets[cell / map->window_cells] +
           (uint64_t)(cell % map->window_cells) * map->cell_bytes;
}

uint32_t sector_map_claim(struct sector_map *map, uint32_t first, uint32_t wanted, bool reading)
{
    const uint64_t most = min_u64(wanted, map->window_cells - first % map->window_cells);
    uint32_t count = 0;
    while (count < most && !map->busy[first + count] &&
           !(reading && map->writes[first + count] == UNKNOWN_WRITE))
        map->busy[first + count++] = true;
    return count;
}

void sector_map_release(struct sector_map *map, uint32_t first, uint32_t count)
{
    memset(map->busy + first, 0, count * sizeof *map->busy);
}

void sector_map_set(struct sector_map *map, uint32_t first, uint32_t count, uint32_t write)
{
    for (uint32_t i = 0; i < count; i++)
        map->writes[first + i] = write;
}
