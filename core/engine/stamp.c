#include "core/engine/stamp.h"

#include <string.h>

#include "core/base/random.h"

/* The header is four little-endian words. The first is "STRATA" and a 16-bit version. */
enum { MAGIC_AT = 0, OFFSET_AT = 8, RUN_AT = 16, GENERATION_AT = 24 };
#define NAME UINT64_C(0x415441525453)
#define NAME_BITS 48
#define MAGIC (NAME | (uint64_t)STAMP_VERSION << NAME_BITS)

/* Bodies and headers are done in turns this short, so the second turn finds them in the cache. */
#define BATCH_SECTORS 32

static uint64_t little_endian(uint64_t word)
{
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? word : __builtin_bswap64(word);
}

static uint64_t load_word(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return little_endian(word);
}

static void store_word(uint8_t *bytes, uint64_t word)
{
    word = little_endian(word);
    memcpy(bytes, &word, sizeof word);
}

static uint64_t body_key(struct stamp stamp)
{
    return derive_key(stamp.run, stamp.generation);
}

/* Whole sectors at the start of the span, up to a batch. */
static size_t batch_sectors(uint64_t offset, size_t length)
{
    const size_t sectors = offset % DATA_SECTOR_BYTES == 0 ? length / DATA_SECTOR_BYTES : 0;
    return sectors < BATCH_SECTORS ? sectors : BATCH_SECTORS;
}

static void fill_sectors(uint8_t *buffer, struct stamp stamp, uint64_t offset, size_t sectors)
{
    data_fill(buffer, body_key(stamp), offset, sectors * DATA_SECTOR_BYTES);
    for (size_t at = 0; at < sectors * DATA_SECTOR_BYTES; at += DATA_SECTOR_BYTES) {
        store_word(buffer + at + MAGIC_AT, MAGIC);
        store_word(buffer + at + OFFSET_AT, offset + at);
        store_word(buffer + at + RUN_AT, stamp.run);
        store_word(buffer + at + GENERATION_AT, stamp.generation);
    }
}

/* Makes the whole sector around `offset`, and returns the place of that byte in it. */
static const uint8_t *fill_around(uint8_t *sector, struct stamp stamp, uint64_t offset)
{
    const size_t within = (size_t)(offset % DATA_SECTOR_BYTES);
    fill_sectors(sector, stamp, offset - within, 1);
    return sector + within;
}

void stamp_fill(uint8_t *buffer, struct stamp stamp, uint64_t offset, size_t length)
{
    for (size_t at = 0; at < length;) {
        const size_t sectors = batch_sectors(offset + at, length - at);
        if (sectors > 0) {
            fill_sectors(buffer + at, stamp, offset + at, sectors);
            at += sectors * DATA_SECTOR_BYTES;
        } else {
            uint8_t sector[DATA_SECTOR_BYTES];
            const size_t piece = stamp_piece_bytes(offset + at, length - at);
            memcpy(buffer + at, fill_around(sector, stamp, offset + at), piece);
            at += piece;
        }
    }
}

static size_t matching_sectors(const uint8_t *buffer, struct stamp stamp, uint64_t offset,
                               size_t sectors)
{
    const size_t bodies = data_matching_sectors(buffer, body_key(stamp), offset / DATA_SECTOR_BYTES,
                                                sectors, STAMP_HEADER_BYTES);
    for (size_t index = 0; index < bodies; index++) {
        const size_t at = index * DATA_SECTOR_BYTES;
        if ((load_word(buffer + at + MAGIC_AT) ^ MAGIC) |
            (load_word(buffer + at + OFFSET_AT) ^ (offset + at)) |
            (load_word(buffer + at + RUN_AT) ^ stamp.run) |
            (load_word(buffer + at + GENERATION_AT) ^ stamp.generation))
            return index;
    }
    return bodies;
}

size_t stamp_matching_bytes(const uint8_t *buffer, struct stamp stamp, uint64_t offset,
                            size_t length)
{
    size_t at = 0;
    while (at < length) {
        const size_t sectors = batch_sectors(offset + at, length - at);
        if (sectors > 0) {
            const size_t matching = matching_sectors(buffer + at, stamp, offset + at, sectors);
            at += matching * DATA_SECTOR_BYTES;
            if (matching < sectors)
                break;
        } else {
            uint8_t sector[DATA_SECTOR_BYTES];
            const size_t piece = stamp_piece_bytes(offset + at, length - at);
            if (memcmp(buffer + at, fill_around(sector, stamp, offset + at), piece) != 0)
                break;
            at += piece;
        }
    }
    return at;
}

uint32_t stamp_version(const uint8_t *sector)
{
    const uint64_t magic = load_word(sector + MAGIC_AT);
    return (magic & ((UINT64_C(1) << NAME_BITS) - 1)) == NAME ? (uint32_t)(magic >> NAME_BITS) : 0;
}

/* The header needs no checksum: a word of the body is enough to vouch for it. */
bool stamp_read(const uint8_t *sector, size_t length, struct stamp *stamp, uint64_t *offset)
{
    if (length < STAMP_HEADER_BYTES + sizeof(uint64_t) || stamp_version(sector) != STAMP_VERSION)
        return false;
    *offset = load_word(sector + OFFSET_AT);
    stamp->run = load_word(sector + RUN_AT);
    stamp->generation = load_word(sector + GENERATION_AT);
    return *offset % DATA_SECTOR_BYTES == 0 &&
           stamp_matching_bytes(sector, *stamp, *offset, length) == length;
}
