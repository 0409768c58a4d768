/* Writes, matches and reads stamps. */
#include "core/engine/stamp.h"

#include <string.h>

#include "core/base/random.h"

/* The header is four little-endian words. The first is "STRATA" and a 16-bit version. */
enum { MAGIC_AT = 0, OFFSET_AT = 8, RUN_AT = 16, GENERATION_AT = 24 };
#define NAME UINT64_C(0x415441525453)
#define NAME_BITS 48
#define PASS_BITS 32 /* of version 2, whose last word has the target's number above the pass */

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

/* Version 1 has no room for a target's number, and version 2 none for a write's. */
static uint32_t oldest_version(struct stamp stamp)
{
    return stamp.target_number ? 2 : 1;
}

static uint32_t newest_version(struct stamp stamp)
{
    return stamp.target_number || stamp.generation >> PASS_BITS == 0 ? 2 : 1;
}

static uint64_t magic_word(uint32_t version)
{
    return NAME | (uint64_t)version << NAME_BITS;
}

static uint64_t generation_word(struct stamp stamp)
{
    return (uint64_t)stamp.target_number << PASS_BITS | stamp.generation;
}

static uint64_t body_key(struct stamp stamp)
{
    return derive_key(stamp.run, generation_word(stamp));
}

/* Whole sectors at the start of the span, up to a batch. */
static size_t batch_sectors(uint64_t offset, size_t length)
{
    const size_t sectors = offset % DATA_SECTOR_BYTES == 0 ? length / DATA_SECTOR_BYTES : 0;
    return sectors < BATCH_SECTORS ? sectors : BATCH_SECTORS;
}

static void fill_sectors(uint8_t *buffer, struct stamp stamp, uint32_t version, uint64_t offset,
                         size_t sectors)
{
    const uint64_t magic = magic_word(version), generation = generation_word(stamp);
    if (version == 1)
        data_fill(buffer, body_key(stamp), offset, sectors * DATA_SECTOR_BYTES);
    else
        data_fill_light(buffer, body_key(stamp), offset / DATA_SECTOR_BYTES, sectors);
    for (size_t at = 0; at < sectors * DATA_SECTOR_BYTES; at += DATA_SECTOR_BYTES) {
        store_word(buffer + at + MAGIC_AT, magic);
        store_word(buffer + at + OFFSET_AT, offset + at);
        store_word(buffer + at + RUN_AT, stamp.run);
        store_word(buffer + at + GENERATION_AT, generation);
    }
}

/* Makes the whole sector around `offset`, and returns the place of that byte in it. */
static const uint8_t *fill_around(uint8_t *sector, struct stamp stamp, uint32_t version,
                                  uint64_t offset)
{
    const size_t within = (size_t)(offset % DATA_SECTOR_BYTES);
    fill_sectors(sector, stamp, version, offset - within, 1);
    return sector + within;
}

void stamp_fill(uint8_t *buffer, struct stamp stamp, uint64_t offset, size_t length)
{
    const uint32_t version = newest_version(stamp);
    for (size_t at = 0; at < length;) {
        const size_t sectors = batch_sectors(offset + at, length - at);
        if (sectors > 0) {
            fill_sectors(buffer + at, stamp, version, offset + at, sectors);
            at += sectors * DATA_SECTOR_BYTES;
        } else {
            uint8_t sector[DATA_SECTOR_BYTES];
            const size_t piece = stamp_piece_bytes(offset + at, length - at);
            memcpy(buffer + at, fill_around(sector, stamp, version, offset + at), piece);
            at += piece;
        }
    }
}

void stamp_fill_like(uint8_t *buffer, const uint8_t *found, struct stamp stamp, uint64_t offset,
                     size_t length)
{
    size_t best = 0;
    for (uint32_t version = oldest_version(stamp); version <= newest_version(stamp); version++) {
        uint8_t sector[DATA_SECTOR_BYTES];
        const uint8_t *made = fill_around(sector, stamp, version, offset);
        size_t alike = 0;
        for (size_t i = 0; i < length; i++)
            alike += made[i] == found[i];
        if (alike >= best)
            memcpy(buffer, made, length);
        best = alike > best ? alike : best;
    }
}

/* In the version that the first of them claims. */
static size_t matching_sectors(const uint8_t *buffer, struct stamp stamp, uint64_t offset,
                               size_t sectors)
{
    const uint32_t version = stamp_version(buffer);
    if (version < oldest_version(stamp) || version > newest_version(stamp))
        return 0;
    const uint64_t magic = magic_word(version), generation = generation_word(stamp);
    const uint64_t key = body_key(stamp), first = offset / DATA_SECTOR_BYTES;
    const size_t bodies =
        version == 1 ? data_matching_sectors(buffer, key, first, sectors, STAMP_HEADER_BYTES)
                     : data_matching_light(buffer, key, first, sectors);
    for (size_t index = 0; index < bodies; index++) {
        const size_t at = index * DATA_SECTOR_BYTES;
        if ((load_word(buffer + at + MAGIC_AT) ^ magic) |
            (load_word(buffer + at + OFFSET_AT) ^ (offset + at)) |
            (load_word(buffer + at + RUN_AT) ^ stamp.run) |
            (load_word(buffer + at + GENERATION_AT) ^ generation))
            return index;
    }
    return bodies;
}

static size_t matching_piece(const uint8_t *buffer, struct stamp stamp, uint64_t offset,
                             size_t length)
{
    uint8_t sector[DATA_SECTOR_BYTES];
    const size_t piece = stamp_piece_bytes(offset, length);
    for (uint32_t version = newest_version(stamp); version >= oldest_version(stamp); version--)
        if (memcmp(buffer, fill_around(sector, stamp, version, offset), piece) == 0)
            return piece;
    return 0;
}

size_t stamp_matching_bytes(const uint8_t *buffer, struct stamp stamp, uint64_t offset,
                            size_t length)
{
    size_t at = 0;
    for (size_t more = 1; at < length && more > 0; at += more) {
        const size_t sectors = batch_sectors(offset + at, length - at);
        more = sectors > 0
                   ? matching_sectors(buffer + at, stamp, offset + at, sectors) * DATA_SECTOR_BYTES
                   : matching_piece(buffer + at, stamp, offset + at, length - at);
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
    if (length < STAMP_HEADER_BYTES + sizeof(uint64_t) || stamp_version(sector) == 0)
        return false;
    *offset = load_word(sector + OFFSET_AT);
    *stamp = (struct stamp){load_word(sector + RUN_AT), load_word(sector + GENERATION_AT)};
    if (stamp_version(sector) == 2) {
        stamp->target_number = (uint32_t)(stamp->generation >> PASS_BITS);
        stamp->generation = (uint32_t)stamp->generation;
    }
    return *offset % DATA_SECTOR_BYTES == 0 &&
           stamp_matching_bytes(sector, *stamp, *offset, length) == length;
}
