/* Seeded randomness, the same on every machine. */
#ifndef STRATA_CORE_BASE_RANDOM_H
#define STRATA_CORE_BASE_RANDOM_H

#include <stdint.h>

#define GOLDEN_GAMMA UINT64_C(0x9e3779b97f4a7c15)

/* The SplitMix64 finaliser: a bijection. Stored data depends on it, so it never changes. */
static inline uint64_t mix64(uint64_t value)
{
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

/* An unrelated key for each purpose, thread or pass of one seed. */
static inline uint64_t derive_key(uint64_t seed, uint64_t purpose)
{
    return mix64(mix64(seed + GOLDEN_GAMMA) + purpose * GOLDEN_GAMMA);
}

struct random {
    uint64_t state; /* start it at any key */
};

static inline uint64_t random_next(struct random *random)
{
    random->state += GOLDEN_GAMMA;
    return mix64(random->state);
}

uint64_t random_below(struct random *random, uint64_t bound); /* unbiased; bound > 0 */
double random_unit(struct random *random);                    /* [0, 1) */
uint64_t random_fresh_seed(void);

/* A keyed shuffle of 0..count-1 in constant memory. */
struct permutation {
    uint64_t count;
    uint64_t mask;
    uint32_t shift;
    uint64_t keys[3];
};

void permutation_init(struct permutation *permutation, uint64_t count, uint64_t key);

/* Each step is a bijection of the masked bits; values past the end are shuffled again. */
static inline uint64_t permutation_at(const struct permutation *permutation, uint64_t index)
{
    const uint64_t mask = permutation->mask;
    const uint32_t shift = permutation->shift;
    do {
        index = ((index ^ permutation->keys[0]) * UINT64_C(0xbf58476d1ce4e5b9)) & mask;
        index ^= index >> shift;
        index = ((index + permutation->keys[1]) * UINT64_C(0x94d049bb133111eb)) & mask;
        index ^= index >> shift;
        index = ((index ^ permutation->keys[2]) * GOLDEN_GAMMA) & mask;
        index ^= index >> shift;
    } while (index >= permutation->count);
    return index;
}

#endif
