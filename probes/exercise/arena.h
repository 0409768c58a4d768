/*
 * The sectors that `stress` works on, and what each should hold. A large target is covered by
 * windows, so that memory stays bounded and the same sectors meet again and again.
 * The caller locks.
 */
#ifndef STRATA_PROBES_EXERCISE_ARENA_H
#define STRATA_PROBES_EXERCISE_ARENA_H

#include "core/base/units.h"

#define ARENA_BYTES GIB
#define ARENA_WINDOWS 16
#define UNKNOWN_WRITE 0

/* Cells are the arena's sectors, numbered through its windows in turn. */
struct arena {
    uint32_t cell_bytes;
    uint32_t cells, window_cells, window_count;
    uint64_t window_offsets[ARENA_WINDOWS];
    uint32_t *writes; /* for each cell: the number of the write that it holds */
    bool *busy;       /* for each cell: a request is on its way */
};

void arena_init(struct arena *arena, uint64_t offset, uint64_t length, uint32_t cell_bytes,
                uint64_t key);
void arena_free(struct arena *arena);
uint64_t arena_offset(const struct arena *arena, uint32_t cell);

/*
 * Takes up to `wanted` cells from `first` on, and returns how many. It stops at a busy cell and
 * at the end of the window, and for a read at a cell whose content is unknown.
 */
uint32_t arena_claim(struct arena *arena, uint32_t first, uint32_t wanted, bool reading);
void arena_release(struct arena *arena, uint32_t first, uint32_t count);
void arena_set(struct arena *arena, uint32_t first, uint32_t count, uint32_t write);

#endif
