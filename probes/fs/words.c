#include "probes/fs/words.h"

#include <string.h>

/* Bytes are classified 16 at a time, into masks with one bit for each byte of a 64-byte block. */
#define BLOCK_BYTES 64
#define LANES 16

typedef uint8_t byte_vector __attribute__((vector_size(LANES)));
typedef uint64_t word_vector __attribute__((vector_size(LANES)));

/* Eight bytes that are 0 or 0xff become eight bits. The sum is the same in either byte order. */
static inline uint64_t bits_of(byte_vector matches)
{
    const byte_vector weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    const word_vector halves = (word_vector)(matches & weights);
    const uint64_t sum_bytes = UINT64_C(0x0101010101010101);
    return (halves[0] * sum_bytes >> 56) | (halves[1] * sum_bytes >> 56 << 8);
}

/* The builtin is a slow library call unless the build targets a processor that has it. */
static inline uint64_t count_bits(uint64_t bits)
{
    bits -= bits >> 1 & UINT64_C(0x5555555555555555);
    bits = (bits & UINT64_C(0x3333333333333333)) + (bits >> 2 & UINT64_C(0x3333333333333333));
    return ((bits + (bits >> 4)) & UINT64_C(0x0f0f0f0f0f0f0f0f)) * UINT64_C(0x0101010101010101) >>
           56;
}

static inline void count_block(struct word_count *count, const uint8_t *block)
{
    uint64_t printable = 0, space = 0;
    byte_vector newlines = {0};
#pragma GCC unroll 4
    for (size_t at = 0; at < BLOCK_BYTES; at += LANES) {
        byte_vector bytes;
        memcpy(&bytes, block + at, LANES);
        newlines -= (byte_vector)(bytes == '\n');
        printable |= bits_of((byte_vector)(bytes - '!' <= '~' - '!')) << at;
        space |= bits_of((byte_vector)((bytes == ' ') | (bytes - '\t' <= '\r' - '\t'))) << at;
    }
    const word_vector halves = (word_vector)newlines;
    count->lines += (halves[0] + halves[1]) * UINT64_C(0x0101010101010101) >> 56;

    /* Adding lets "after white space" carry across runs of the bytes that are neither. */
    const uint64_t neither = ~(printable | space);
    const uint64_t after_space = (space << 1 | !count->in_word) + neither;
    count->words += count_bits(after_space & printable);
    if (printable | space)
        count->in_word = printable > space;
}

void words_count(struct word_count *count, const uint8_t *bytes, size_t length)
{
    struct word_count local = *count; /* which `bytes` cannot alias */
    uint8_t tail[BLOCK_BYTES] = {0};  /* zeros change no count */
    memcpy(tail, bytes + length - length % BLOCK_BYTES, length % BLOCK_BYTES);
    for (size_t at = 0; at < length; at += BLOCK_BYTES)
        count_block(&local, length - at >= BLOCK_BYTES ? bytes + at : tail);
    local.bytes += length;
    *count = local;
}
