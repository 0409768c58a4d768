#include "probes/exercise/arena.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"

#define RANDOM_TRIES (8 * ARENA_WINDOWS)

static void try_window(struct arena *arena, uint64_t offset)
{
    const uint64_t window_bytes = (uint64_t)arena->window_cells * arena->cell_bytes;
    for (uint32_t i = 0; i < arena->window_count; i++) {
        const uint64_t other = arena->window_offsets[i];
        if (max_u64(offset, other) - min_u64(offset, other) < window_bytes)
            return;
    }
    if (arena->window_count < ARENA_WINDOWS)
        arena->window_offsets[arena->window_count++] = offset;
}

/* Both ends, then the places where a driver's 28, 31 or 32 bits run out, then anywhere. */
static void place_windows(struct arena *arena, uint64_t offset, uint64_t sectors, uint64_t key)
{
    const uint64_t sector = arena->cell_bytes, last = sectors - arena->window_cells;
    const uint64_t borders[] = {2 * GIB, 4 * GIB, sector << 28, sector << 31, sector << 32};
    try_window(arena, offset);
    try_window(arena, offset + last * sector);
    for (size_t i = 0; i < COUNT_OF(borders); i++) {
        const uint64_t lead = arena->window_cells / 2 * sector;
        if (borders[i] >= offset + lead && borders[i] - lead <= offset + last * sector)
            try_window(arena, offset + round_down(borders[i] - lead - offset, sector));
    }
    struct random random = {key};
    for (uint32_t i = 0; i < RANDOM_TRIES; i++)
        try_window(arena, offset + random_below(&random, last + 1) * sector);
}

void arena_init(struct arena *arena, uint64_t offset, uint64_t length, uint32_t cell_bytes,
                uint64_t key)
{
    const uint64_t sectors = length / cell_bytes;
    const uint64_t window_bytes = length <= ARENA_BYTES ? length : ARENA_BYTES / ARENA_WINDOWS;
    *arena = (struct arena){.cell_bytes = cell_bytes,
                            .window_cells = (uint32_t)(window_bytes / cell_bytes)};
    place_windows(arena, offset, sectors, key);
    arena->cells = arena->window_count * arena->window_cells;
    arena->writes = must_allocate(arena->cells, sizeof *arena->writes);
    arena->busy = must_allocate(arena->cells, sizeof *arena->busy);
}

void arena_free(struct arena *arena)
{
    free(arena->writes);
    free(arena->busy);
}

uint64_t arena_offset(const struct arena *arena, uint32_t cell)
{
    return arena->window_offsets[cell / arena->window_cells] +
           (uint64_t)(cell % arena->window_cells) * arena->cell_bytes;
}

uint32_t arena_claim(struct arena *arena, uint32_t first, uint32_t wanted, bool reading)
{
    const uint64_t most = min_u64(wanted, arena->window_cells - first % arena->window_cells);
    uint32_t count = 0;
    while (count < most && !arena->busy[first + count] &&
           !(reading && arena->writes[first + count] == UNKNOWN_WRITE))
        arena->busy[first + count++] = true;
    return count;
}

void arena_release(struct arena *arena, uint32_t first, uint32_t count)
{
    memset(arena->busy + first, 0, count * sizeof *arena->busy);
}

void arena_set(struct arena *arena, uint32_t first, uint32_t count, uint32_t write)
{
    for (uint32_t i = 0; i < count; i++)
        arena->writes[first + i] = write;
}
