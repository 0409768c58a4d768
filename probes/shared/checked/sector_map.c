#include "probes/shared/checked/sector_map.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

static int compare_windows(const void *first, const void *second)
{
    const struct map_window *a = first, *b = second;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

size_t windows_join(struct map_window *windows, size_t count, uint64_t *bytes)
{
    size_t kept = 0;
    qsort(windows, count, sizeof *windows, compare_windows);
    for (const struct map_window *next = windows; next < windows + count; next++) {
        struct map_window *last = &windows[kept ? kept - 1 : 0];
        if (kept > 0 && next->offset <= last->offset + last->length)
            last->length = max_u64(last->length, next->offset + next->length - last->offset);
        else
            windows[kept++] = *next;
    }
    *bytes = 0;
    for (size_t i = 0; i < kept; i++)
        *bytes += windows[i].length;
    return kept;
}

void sector_map_init(struct sector_map *map, struct map_window *windows, size_t count,
                     uint32_t cell_bytes)
{
    uint64_t bytes;
    *map = (struct sector_map){cell_bytes, 0, windows_join(windows, count, &bytes), windows};
    for (size_t i = 0; i < map->window_count; i++) {
        windows[i].first_cell = map->cells;
        map->cells += (uint32_t)(windows[i].length / cell_bytes);
    }
    map->writes = must_allocate(map->cells, sizeof *map->writes);
    map->busy = must_allocate(map->cells, sizeof *map->busy);
}

void sector_map_free(struct sector_map *map)
{
    free(map->windows);
    free(map->writes);
    free(map->busy);
}

/* The last that begins at or before both. */
static const struct map_window *find_window(const struct sector_map *map, uint32_t cell,
                                            uint64_t offset)
{
    size_t low = 0;
    for (size_t high = map->window_count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        if (map->windows[middle].first_cell <= cell && map->windows[middle].offset <= offset)
            low = middle;
        else
            high = middle;
    }
    return &map->windows[low];
}

const struct map_window *sector_map_window(const struct sector_map *map, uint32_t cell)
{
    return find_window(map, cell, UINT64_MAX);
}

uint64_t sector_map_offset(const struct sector_map *map, uint32_t cell)
{
    const struct map_window *window = sector_map_window(map, cell);
    return window->offset + (uint64_t)(cell - window->first_cell) * map->cell_bytes;
}

uint32_t sector_map_cell(const struct sector_map *map, uint64_t offset)
{
    const struct map_window *window = find_window(map, UINT32_MAX, offset);
    return window->first_cell + (uint32_t)((offset - window->offset) / map->cell_bytes);
}

static bool is_busy(const struct sector_map *map, uint32_t cell)
{
    return cell < map->cells && map->busy[cell];
}

uint32_t sector_map_claim(struct sector_map *map, uint32_t first, uint32_t wanted, bool known)
{
    const struct map_window *window = sector_map_window(map, first);
    const uint64_t most =
        min_u64(wanted, window->first_cell + window->length / map->cell_bytes - first);
    uint32_t count = 0;
    if (map->keeps_apart && is_busy(map, first - 1))
        return 0;
    while (count < most && !map->busy[first + count] &&
           !(map->keeps_apart && is_busy(map, first + count + 1)) &&
           !(known && map->writes[first + count] == UNKNOWN_WRITE))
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
