/* Where a job's next request to one file goes, and how long it is. */
#ifndef STRATA_PROBES_FIO_SOURCE_CURSOR_H
#define STRATA_PROBES_FIO_SOURCE_CURSOR_H

#include "probes/fio/jobs.h"
#include "probes/fio/source/draw.h"

/* What a job's cursors share. */
struct walk {
    const struct job_spec *spec;
    struct random random;
    uint64_t key;
    struct bounds sizes[DIRECTIONS];
    enum { ORDER_SEQUENTIAL, ORDER_SHUFFLED, ORDER_MAPPED, ORDER_DRAWN } order;
    bool shared_order;  /* the directions have one size, so they share a pass over the blocks */
    bool shuffled_only; /* no option complicates ORDER_SHUFFLED */
    uint64_t run_left;  /* of rw=rand...:N */
};

struct block_order {
    uint64_t count, next;
    struct permutation shuffle;
    struct block_map map;
    struct skewed skewed;
};

struct cursor {
    const struct extent *extent;
    uint64_t start, length; /* the extent, or the strided zone that it is in */
    uint64_t zone_done_bytes;
    uint64_t last[DIRECTIONS];  /* the start of the last request, from `start` */
    uint64_t ended[DIRECTIONS]; /* and its end */
    struct block_order orders[DIRECTIONS];
};

struct span {
    uint64_t offset;
    uint32_t length;
};

void walk_init(struct walk *walk, const struct job_spec *spec, uint64_t seed);

/* Starts a pass over the extent. False if there is no memory for a map of its blocks. */
bool cursor_rewind(struct cursor *cursor, struct walk *walk);
void cursor_free(struct cursor *cursor);

/* Both give a length of 0 once the pass is over. */
struct span cursor_step(struct cursor *cursor, struct walk *walk, enum direction direction);

static inline struct span cursor_next(struct cursor *cursor, struct walk *walk,
                                      enum direction direction)
{
    struct block_order *order = &cursor->orders[0];
    if (!walk->shuffled_only || order->next == order->count)
        return cursor_step(cursor, walk, direction);
    const uint64_t length = walk->sizes[direction].low;
    return (struct span){cursor->start + permutation_at(&order->shuffle, order->next++) * length,
                         (uint32_t)length};
}

/* A sequential direction goes on from this offset of the file. */
void cursor_seek(struct cursor *cursor, enum direction direction, uint64_t offset);

#endif
