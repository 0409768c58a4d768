/* A range cut into a fixed number of zones, which remember how reading them went. */
#ifndef STRATA_PROBES_SHARED_EXERCISE_SURFACE_H
#define STRATA_PROBES_SHARED_EXERCISE_SURFACE_H

#include "core/result/result.h"

#define SURFACE_ZONES 16384

struct surface_zone {
    uint64_t worst_ns; /* of its reads */
    bool read;
    bool damaged;
};

struct surface {
    uint64_t offset, length;
    uint32_t zone_bits; /* a zone is 2^zone_bits bytes */
    struct surface_zone zones[SURFACE_ZONES];
};

struct slow_region {
    uint64_t offset, length, worst_ns;
};

void surface_init(struct surface *surface, uint64_t offset, uint64_t length); /* on zeroes */
void surface_mark_read(struct surface *surface, uint64_t offset, uint64_t length,
                       uint64_t latency_ns);
void surface_mark_damaged(struct surface *surface, uint64_t offset, uint64_t length);

/* Finds the next run of zones with a read over `slow_ns`. Start `*zone` at 0. */
bool surface_next_slow(const struct surface *surface, uint64_t slow_ns, size_t *zone,
                       struct slow_region *region);

/* Where the damage begins, if from there on nearly all zones have some; else the range's end. */
uint64_t surface_dead_tail(const struct surface *surface);

/*
 * For the checkpoint: the zones in order, as words "CODE" or "CODE*COUNT" in hexadecimal. A code
 * has 1 for read and 2 for damaged, and above those, if `timed`, the histogram bucket of the worst
 * read.
 */
json_t *surface_keep(const struct surface *surface, bool timed);
bool surface_restore(const char *kept, struct surface *surface);

/* Adds the map. With `slow_ns` UINT64_MAX it says nothing of speed. */
void surface_draw(const struct surface *surface, uint64_t slow_ns, struct result *result);

#endif
