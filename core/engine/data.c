#include "core/engine/data.h"

#include <pthread.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/data_kernel.h"

#define SECTOR_WORDS (DATA_SECTOR_BYTES / 4)

static uint32_t little_endian(uint32_t word)
{
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : __builtin_bswap32(word);
}

/* A plain loop over an array, which compilers turn into NEON or SSE2. */
static void make_sector(uint32_t words[SECTOR_WORDS], uint64_t sector_key)
{
    const uint32_t low = (uint32_t)sector_key, high = (uint32_t)(sector_key >> 32);
    for (uint32_t i = 0; i < SECTOR_WORDS; i++) {
        uint32_t x = (low + i * DATA_STEP) * DATA_FIRST;
        x = ((x ^ x >> 15) + high) * DATA_SECOND;
        words[i] = little_endian(x ^ x >> 16);
    }
    words[0] = little_endian(low);
    words[1] = little_endian(high);
}

static void fill_portably(uint8_t *buffer, uint64_t key, uint64_t first_sector, size_t sectors)
{
    uint32_t words[SECTOR_WORDS];
    for (size_t i = 0; i < sectors; i++) {
        make_sector(words, data_sector_key(key, first_sector + i));
        memcpy(buffer + i * DATA_SECTOR_BYTES, words, DATA_SECTOR_BYTES);
    }
}

static size_t match_portably(const uint8_t *buffer, uint64_t key, uint64_t first_sector,
                             size_t sectors, size_t skip_bytes)
{
    uint32_t words[SECTOR_WORDS];
    for (size_t i = 0; i < sectors; i++) {
        make_sector(words, data_sector_key(key, first_sector + i));
        if (memcmp(buffer + i * DATA_SECTOR_BYTES + skip_bytes, (uint8_t *)words + skip_bytes,
                   DATA_SECTOR_BYTES - skip_bytes) != 0)
            return i;
    }
    return sectors;
}

static void fill_light_portably(uint8_t *restrict buffer, const uint64_t *restrict table,
                                uint64_t key, uint64_t first_sector, size_t sectors)
{
    light_fill(buffer, table, key, first_sector, sectors);
}

static size_t match_light_portably(const uint8_t *buffer, const uint64_t *table, uint64_t key,
                                   uint64_t first_sector, size_t sectors)
{
    return light_match(buffer, table, key, first_sector, sectors);
}

const struct data_kernel portable_data_kernel = {"portable", fill_portably, match_portably,
                                                 fill_light_portably, match_light_portably};

void data_fill(uint8_t *buffer, uint64_t key, uint64_t offset, size_t length)
{
    const struct data_kernel *kernel = data_kernel_at(0);
    while (length > 0) {
        const size_t within = (size_t)(offset % DATA_SECTOR_BYTES);
        size_t made = length - length % DATA_SECTOR_BYTES;
        if (within == 0 && made > 0) {
            kernel->fill(buffer, key, offset / DATA_SECTOR_BYTES, made / DATA_SECTOR_BYTES);
        } else {
            uint8_t sector[DATA_SECTOR_BYTES];
            kernel->fill(sector, key, offset / DATA_SECTOR_BYTES, 1);
            made = (size_t)min_u64(length, DATA_SECTOR_BYTES - within);
            memcpy(buffer, sector + within, made);
        }
        buffer += made;
        offset += made;
        length -= made;
    }
}

/* Sectors take turns at an odd byte, so the share is exact. Each keeps its key, and stays unique.
 */
void data_thin_out(uint8_t *buffer, uint64_t offset, size_t length, uint32_t parts_per_million)
{
    const uint64_t step = ((uint64_t)parts_per_million * DATA_SECTOR_BYTES << 32) / 1000000;
    for (uint64_t sector = offset / DATA_SECTOR_BYTES; sector * DATA_SECTOR_BYTES < offset + length;
         sector++) {
        const uint64_t zeros = ((uint32_t)(sector * step) + step) >> 32;
        const uint64_t end = (sector + 1) * DATA_SECTOR_BYTES;
        const uint64_t from = max_u64(offset, end - min_u64(zeros, DATA_SECTOR_BYTES - 8));
        const uint64_t to = min_u64(end, offset + length);
        if (from < to)
            memset(buffer + (from - offset), 0, (size_t)(to - from));
    }
}

size_t data_matching_sectors(const uint8_t *buffer, uint64_t key, uint64_t first_sector,
                             size_t sectors, size_t skip_bytes)
{
    return data_kernel_at(0)->match(buffer, key, first_sector, sectors, skip_bytes);
}

static _Alignas(64) uint64_t light_words[LIGHT_WORDS];

static void make_light_table(void)
{
    for (size_t j = 0; j < LIGHT_WORDS; j++)
        light_words[j] = data_sector_key(0, j);
}

static const uint64_t *light_table(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_light_table);
    return light_words;
}

void data_fill_light(uint8_t *buffer, uint64_t key, uint64_t first_sector, size_t sectors)
{
    data_kernel_at(0)->fill_light(buffer, light_table(), key, first_sector, sectors);
}

size_t data_matching_light(const uint8_t *buffer, uint64_t key, uint64_t first_sector,
                           size_t sectors)
{
    return data_kernel_at(0)->match_light(buffer, light_table(), key, first_sector, sectors);
}

const char *data_instruction_set(void)
{
    return data_kernel_at(0)->name;
}
