/*
 * A simulated spinning disk: zones of falling density, a seek curve, and a platter that turns
 * whether or not anyone reads. It serves one request at a time, in order. A request that carries
 * on from the last one streams, as it would from a drive's read-ahead.
 */
#ifndef STRATA_TESTS_SIM_SPINDLE_H
#define STRATA_TESTS_SIM_SPINDLE_H

#include "tests/sim/sim.h"

struct spindle {
    uint64_t size_bytes;
    double rpm;
    double outer_bytes_per_s;
    double outer_to_inner; /* the first zone's rate over the last one's */
    uint32_t zones;        /* two or more, with equally many tracks */
    uint64_t track_seek_ns, full_stroke_ns;
    uint64_t command_ns; /* on top of every request that does not stream */

    /* Its state, which starts at zero. */
    uint64_t free_ns;
    uint64_t end_offset; /* of the last request: where the head is */
};

/* 7200 rpm, 200 MB/s falling to half in 24 zones, seeks from 1 to 16 ms. Change what you like. */
struct spindle spindle_typical(uint64_t size_bytes);

uint64_t spindle_serve(void *model, struct request *request, uint64_t now_ns);

#endif
