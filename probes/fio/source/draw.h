/* Ways to choose among numbered blocks: each once, or by a distribution. */
#ifndef STRATA_PROBES_FIO_SOURCE_DRAW_H
#define STRATA_PROBES_FIO_SOURCE_DRAW_H

#include "core/stats/weighted.h"
#include "probes/fio/language/spec.h"

/* Start from {0}. */
struct skewed {
    uint64_t count;
    struct weighted ranks;
    bool scattered; /* neighbouring ranks lie far apart */
    struct permutation scatter;
    uint64_t rotation;
};

/* `block_bytes` is for zones of an absolute size. Cheap if `count` is as it was. */
void skewed_prepare(struct skewed *skewed, const struct distribution *distribution,
                    enum direction direction, uint64_t count, uint64_t block_bytes, uint64_t key);

static inline uint64_t skewed_draw(const struct skewed *skewed, struct random *random)
{
    const uint64_t rank = weighted_draw(&skewed->ranks, random);
    if (!skewed->scattered)
        return rank;
    const uint64_t block = permutation_at(&skewed->scatter, rank) + skewed->rotation;
    return block < skewed->count ? block : block - skewed->count;
}

/* Which blocks a pass has visited, for requests that take several. Start from {0}. */
struct block_map {
    uint64_t count, free_count;
    uint64_t *used;
    uint64_t *full; /* a bit for each word of `used` */
};

bool block_map_reset(struct block_map *map, uint64_t count); /* false if memory is short */
void block_map_free(struct block_map *map);

/* The first free block from there on, going round. There must be one. */
uint64_t block_map_next_free(const struct block_map *map, uint64_t block);

/* Marks up to `count` blocks, stopping at a used one. Returns how many. */
uint64_t block_map_take(struct block_map *map, uint64_t block, uint64_t count);

#endif
