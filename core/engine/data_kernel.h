/*
 * For data.c and its vector forms only. A sector is 128 little-endian words. With k its key,
 * words 0 and 1 are k itself, which no other sector shares; word i of the rest is
 *
 *     x = (low(k) + i * STEP) * FIRST;  x ^= x >> 15;  x = (x + high(k)) * SECOND;  x ^= x >> 16
 */
#ifndef STRATA_CORE_ENGINE_DATA_KERNEL_H
#define STRATA_CORE_ENGINE_DATA_KERNEL_H

#include <string.h>

#include "core/base/random.h"
#include "core/engine/data.h"

#define DATA_STEP UINT32_C(0x9e3779b9)
#define DATA_FIRST UINT32_C(0x85ebca6b)
#define DATA_SECOND UINT32_C(0xc2b2ae35)

static inline uint64_t data_sector_key(uint64_t key, uint64_t sector)
{
    return mix64(key + (sector + 1) * GOLDEN_GAMMA);
}

/*
 * The light form, which costs little more to check than to read: 64-bit word j of a sector is
 * table[j] + k. Each kernel compiles these two plain loops with its own vectors.
 */
#define LIGHT_WORDS (DATA_SECTOR_BYTES / 8)
#define LIGHT_SKIPPED_WORDS 4
#define KERNEL_BODY static inline __attribute__((always_inline))

KERNEL_BODY uint64_t light_word(const uint64_t *table, size_t j, uint64_t sector_key)
{
    const uint64_t word = table[j] + sector_key;
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : __builtin_bswap64(word);
}

KERNEL_BODY void light_fill(uint8_t *restrict buffer, const uint64_t *restrict table, uint64_t key,
                            uint64_t first_sector, size_t sectors)
{
    for (size_t i = 0; i < sectors; i++, buffer += DATA_SECTOR_BYTES) {
        const uint64_t sector_key = data_sector_key(key, first_sector + i);
#pragma GCC unroll 16
        for (size_t j = LIGHT_SKIPPED_WORDS; j < LIGHT_WORDS; j++)
            memcpy(buffer + 8 * j, &(uint64_t){light_word(table, j, sector_key)}, 8);
    }
}

KERNEL_BODY size_t light_match(const uint8_t *buffer, const uint64_t *table, uint64_t key,
                               uint64_t first_sector, size_t sectors)
{
    for (size_t i = 0; i < sectors; i++, buffer += DATA_SECTOR_BYTES) {
        const uint64_t sector_key = data_sector_key(key, first_sector + i);
        uint64_t wrong = 0;
#pragma GCC unroll 16
        for (size_t j = LIGHT_SKIPPED_WORDS; j < LIGHT_WORDS; j++) {
            uint64_t found;
            memcpy(&found, buffer + 8 * j, sizeof found);
            wrong |= found ^ light_word(table, j, sector_key);
        }
        if (wrong)
            return i;
    }
    return sectors;
}

typedef void light_filler(uint8_t *restrict buffer, const uint64_t *restrict table, uint64_t key,
                          uint64_t first_sector, size_t sectors);
typedef size_t light_matcher(const uint8_t *buffer, const uint64_t *table, uint64_t key,
                             uint64_t first_sector, size_t sectors);
light_filler fill_light_avx2;
light_matcher match_light_avx2;

struct data_kernel {
    const char *name;
    void (*fill)(uint8_t *buffer, uint64_t key, uint64_t first_sector, size_t sectors);
    size_t (*match)(const uint8_t *buffer, uint64_t key, uint64_t first_sector, size_t sectors,
                    size_t skip_bytes);
    light_filler *fill_light;
    light_matcher *match_light;
};

extern const struct data_kernel portable_data_kernel, avx2_data_kernel;

/* Those that this processor can run, the fastest first; then NULL. */
const struct data_kernel *data_kernel_at(size_t index);

#endif
