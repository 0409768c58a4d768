/*
 * The stamp: what the exerciser writes. Every 512-byte sector says where it belongs and which
 * write made it, and its body follows from that. It is a stored format: see docs/reference.md.
 * All functions take any offset, length and alignment.
 */
#ifndef STRATA_CORE_ENGINE_STAMP_H
#define STRATA_CORE_ENGINE_STAMP_H

#include <stdbool.h>

#include "core/engine/data.h"

#define STAMP_LATEST_VERSION 2
#define STAMP_HEADER_BYTES 32

/* Generations below this are passes of `verify`; above it, writes of `stress`. */
#define STAMP_STRESS_BASE (UINT64_C(1) << 32)

struct stamp {
    uint64_t run;
    uint64_t generation;
    uint32_t target_number; /* from 1, of a `verify` on several */
};

static inline bool stamp_equal(struct stamp a, struct stamp b)
{
    return a.run == b.run && a.generation == b.generation && a.target_number == b.target_number;
}

/* Makes the bytes that belong at `offset` of the target. */
void stamp_fill(uint8_t *buffer, struct stamp stamp, uint64_t offset, size_t length);

/* The same within one sector, in whichever version is more like what was `found` there. */
void stamp_fill_like(uint8_t *buffer, const uint8_t *found, struct stamp stamp, uint64_t offset,
                     size_t length);

/* How many bytes come before the first sector that is not that stamp, in either version. */
size_t stamp_matching_bytes(const uint8_t *buffer, struct stamp stamp, uint64_t offset,
                            size_t length);

/* Whether the first `length` bytes of a sector are an intact stamp; if so, whose and from where. */
bool stamp_read(const uint8_t *sector, size_t length, struct stamp *stamp, uint64_t *offset);

/* The format version that a whole sector claims, or 0 if it does not begin like a stamp. */
uint32_t stamp_version(const uint8_t *sector);

/* How much of `length` bytes at `offset` lies in the first sector. */
static inline size_t stamp_piece_bytes(uint64_t offset, size_t length)
{
    const size_t rest = DATA_SECTOR_BYTES - (size_t)(offset % DATA_SECTOR_BYTES);
    return rest < length ? rest : length;
}

#endif
