/* A simulated driver with one planted bug, over a sparse disk that keeps its data. */
#ifndef STRATA_TESTS_SIM_BUGGY_H
#define STRATA_TESTS_SIM_BUGGY_H

#include "core/base/random.h"
#include "probes/shared/checked/load.h"
#include "tests/sim/sim.h"

enum bug {
    BUG_NONE,
    BUG_LENGTH,    /* a write of over 128 KiB loses its last sector */
    BUG_ALIGNMENT, /* so does one of over 64 KiB, from memory that starts in mid-page */
    BUG_WRAP,      /* a write's offset is cut to 32 bits */
    BUG_ORDER,     /* a write that comes next after a discard is dropped */
    BUG_RESET,     /* the writes in flight at a reset are acknowledged, and lost */
    BUG_ZEROES,    /* write-zeroes take one sector more */
    BUG_DISCARD,   /* a discard begins one sector early */
    BUG_PIECES,    /* a read into over 32 pieces fails */
    BUG_FUA,       /* a FUA write sent while a flush is in flight is dropped */
    BUG_ONCE,      /* the 300th request fails, and no other */
    BUG_SLOW,      /* after its third reset, it is ten times slower */
};

#define BUGGY_RECENT 256

struct buggy {
    struct sim sim;
    struct resetter resetter;
    enum bug bug;
    struct random random;
    uint8_t **chunks;
    uint8_t *linear; /* a request's data in one piece */

    enum operation last_op;
    uint64_t flush_done_ns;
    struct recent_write {
        uint64_t offset, length, done_ns, segments;
    } recent[BUGGY_RECENT];

    /* What it saw. */
    uint64_t requests, writes, resets, fua_writes, zeroes, discards, most_pieces;
    uint64_t most_segments;   /* if no two pages join, and writes in flight that touch are merged */
    uint64_t lowest, highest; /* the first byte that it was told to change, and one past the last */
};

#define BUGGY_RESET_NS (3 * NS_PER_S)

/* It takes requests of up to 1 MiB, and must not move. */
void buggy_init(struct buggy *disk, uint64_t size_bytes, enum bug bug, uint64_t seed);
void buggy_free(struct buggy *disk);

#endif
