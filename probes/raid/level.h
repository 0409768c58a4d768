/* The signs by which writes tell RAID levels apart. */
#ifndef STRATA_PROBES_RAID_LEVEL_H
#define STRATA_PROBES_RAID_LEVEL_H

#include "probes/raid/cache.h"
#include "probes/raid/members.h"

#define SPINNING_READ_NS 1e6 /* flash is quicker */
#define SPREAD_DEPTH_MAX 1024

/*
 * The rate of small writes to all columns, as a fraction of one column's rate times their number.
 * It is near 1 unless writes burden other columns: 1/2 at most with one parity, 1/3 with two.
 */
double level_independence(struct open_queues *queues, const struct cache *cache,
                          const struct array_layout *layout, const struct members *members);

/* How many copies a column keeps: mirrors share reads, and all take each write. 0 if unclear. */
uint32_t level_copies(struct open_queues *queues, const struct cache *cache, struct grid column,
                      const struct service *service);

struct stripe {
    uint64_t chunk_bytes;
    uint32_t data_chunks;
    uint64_t origin; /* of a chunk; once found, of the first whole stripe */
    bool origin_known;
};

static inline uint64_t stripe_bytes(const struct stripe *stripe)
{
    return stripe->data_chunks * stripe->chunk_bytes;
}

/* How many writes of this size to keep in flight, and so to have buffers for. */
uint32_t stripe_depth(uint64_t bytes);

/* Ways to write one stripe's worth of chunks, each of which goes differently at a stripe's start.
 */
enum stripe_test {
    TEST_SLICED,    /* a block at one place in each chunk: quick, and md joins them into a stripe */
    TEST_WHOLE,     /* one write, which reads nothing first if it is a full stripe */
    TEST_SCATTERED, /* small writes to stripes with parity on one member, for which all must queue
                     */
};

/*
 * Whether stripes have this many data chunks, on an array of so many columns. At the right width,
 * one starting chunk stands out; at a wrong one, all are alike.
 */
bool level_find_stripe(struct open_queues *queues, const struct cache *cache, enum stripe_test test,
                       uint32_t columns, struct stripe *stripe);

#endif
