/* A simulated disk that keeps data, finishes requests in any order, and has faults to order. */
#ifndef STRATA_TESTS_SIM_FLAWED_H
#define STRATA_TESTS_SIM_FLAWED_H

#include "core/base/random.h"
#include "tests/sim/sim.h"

#define FLAWED_EXTENTS_MAX 8

struct flawed_extent {
    uint64_t offset, length;
};

struct flawed {
    struct sim sim;
    struct random random;
    uint8_t *store;          /* NULL if it keeps nothing */
    uint64_t *busy_until_ns; /* for each sector of the store */
    uint64_t capacity_bytes; /* addresses wrap around here */

    /* Faults of place. */
    struct flawed_extent unreadable[FLAWED_EXTENTS_MAX];
    struct flawed_extent unwritable, drops_writes, slow;

    /* Faults of time: every so many requests, or never if 0. */
    uint64_t short_every;     /* moves only its first sector */
    uint64_t tear_every;      /* a write leaves rubbish and fails */
    uint64_t fail_read_every; /* a read fails */
    uint64_t flip_every;      /* a read comes with a wrong bit in its first byte */
    uint64_t idle_read_every; /* a read succeeds, and moves nothing */
    uint64_t offline_after;

    /* What it saw. */
    uint64_t requests, failures, flushes, overlaps, unaligned, longest;
    uint64_t lowest, highest; /* the first byte touched, and one past the last */
    uint64_t last_ns, longest_lull_ns;
};

/* It claims `size_bytes` and keeps `capacity_bytes`, which may be 0. It must not move. */
void flawed_init(struct flawed *disk, uint64_t size_bytes, uint64_t capacity_bytes, uint64_t seed);
void flawed_free(struct flawed *disk);

#endif
