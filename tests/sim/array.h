/*
 * A simulated RAID card: members that spin or not, md's parity layouts, read-modify-write,
 * reconstruction when degraded, and a write-back cache. It keeps no data.
 */
#ifndef STRATA_TESTS_SIM_ARRAY_H
#define STRATA_TESTS_SIM_ARRAY_H

#include "core/base/random.h"
#include "tests/sim/spindle.h"

#define ARRAY_MEMBERS_MAX 24
#define ARRAY_CACHE_LINE_BYTES (64 * KIB)
#define ARRAY_CACHE_LINES_MAX 16384

enum parity_layout {
    LEFT_SYMMETRIC,
    LEFT_ASYMMETRIC,
    RIGHT_SYMMETRIC,
    RIGHT_ASYMMETRIC,
    CONTINUOUS, /* data goes round without a gap, whatever the number of parities */
    PARITY_LAYOUTS,
};

struct array_shape {
    uint32_t level; /* 0, 1, 4, 5, 6 or 10. A RAID0 of one member is a plain drive */
    uint32_t members;
    uint64_t chunk_bytes;
    enum parity_layout layout;
    uint64_t member_bytes;
    uint64_t start_bytes; /* of the target on the array, as of a partition */

    uint32_t rpm; /* 0: solid-state */
    uint64_t flash_read_ns, flash_write_ns;
    uint32_t flash_units;
    double noise; /* the deviation of each service time, as a fraction of it */

    uint64_t cache_bytes; /* 0: write-through */
    bool battery;         /* flushes leave the cache as it is */

    uint32_t missing; /* a bit for each member */
    uint32_t slow;    /* likewise */
    double slowdown;
    bool slow_only_at_writing;
};

struct array_member {
    struct spindle spindle;
    uint64_t free_ns[SIM_UNITS_MAX];
    uint64_t reads, writes;
};

struct array {
    struct array_shape shape;
    struct random random;
    struct array_member members[ARRAY_MEMBERS_MAX];

    /* The cache: a ring of the times at which its lines come free. */
    uint64_t line_free_ns[ARRAY_CACHE_LINES_MAX];
    uint64_t next_line, bus_free_ns, clean_ns;
};

/* Makes `sim` the array. Neither may move afterwards. */
void array_init(struct array *array, const struct array_shape *shape, uint64_t seed,
                struct sim *sim);

uint32_t array_data_members(const struct array_shape *shape);

/* The member, or the first of the mirrors, that holds an offset of the target. */
uint32_t array_member_at(const struct array_shape *shape, uint64_t offset);

#endif
