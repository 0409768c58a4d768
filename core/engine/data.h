/*
 * Incompressible data in which no two 512-byte sectors are alike: a pure function of a key and
 * the byte offset, the same on every machine. Stamped disks hold it, so it never changes.
 */
#ifndef STRATA_CORE_ENGINE_DATA_H
#define STRATA_CORE_ENGINE_DATA_H

#include <stddef.h>
#include <stdint.h>

#define DATA_SECTOR_BYTES 512

/* Any offset, length and alignment. */
void data_fill(uint8_t *buffer, uint64_t key, uint64_t offset, size_t length);

/* Zeroes the end of each sector that data_fill made, so that this share compresses away. */
void data_thin_out(uint8_t *buffer, uint64_t offset, size_t length, uint32_t parts_per_million);

/*
 * Compares whole sectors, numbered from `first_sector`, with what data_fill makes, ignoring the
 * first `skip_bytes` (0, 32 or 64) of each. Returns how many match before one does not.
 */
size_t data_matching_sectors(const uint8_t *buffer, uint64_t key, uint64_t first_sector,
                             size_t sectors, size_t skip_bytes);

/* The same for other data that is far cheaper to check. Both leave out each sector's first 32
 * bytes. */
void data_fill_light(uint8_t *buffer, uint64_t key, uint64_t first_sector, size_t sectors);
size_t data_matching_light(const uint8_t *buffer, uint64_t key, uint64_t first_sector,
                           size_t sectors);

const char *data_instruction_set(void); /* "avx512", "avx2" or "portable" */

#endif
