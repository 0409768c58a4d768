/*
 * For data.c and its vector forms only. A sector is 128 little-endian words. With k its key,
 * words 0 and 1 are k itself, which no other sector shares; word i of the rest is
 *
 *     x = (low(k) + i * STEP) * FIRST;  x ^= x >> 15;  x = (x + high(k)) * SECOND;  x ^= x >> 16
 */
#ifndef STRATA_CORE_ENGINE_DATA_KERNEL_H
#define STRATA_CORE_ENGINE_DATA_KERNEL_H

#include "core/base/random.h"
#include "core/engine/data.h"

#define DATA_STEP UINT32_C(0x9e3779b9)
#define DATA_FIRST UINT32_C(0x85ebca6b)
#define DATA_SECOND UINT32_C(0xc2b2ae35)

static inline uint64_t data_sector_key(uint64_t key, uint64_t sector)
{
    return mix64(key + (sector + 1) * GOLDEN_GAMMA);
}

struct data_kernel {
    const char *name;
    void (*fill)(uint8_t *buffer, uint64_t key, uint64_t first_sector, size_t sectors);
    size_t (*match)(const uint8_t *buffer, uint64_t key, uint64_t first_sector, size_t sectors,
                    size_t skip_bytes);
};

extern const struct data_kernel portable_data_kernel, avx2_data_kernel;

/* Those that this processor can run, the fastest first; then NULL. */
const struct data_kernel *data_kernel_at(size_t index);

#endif
