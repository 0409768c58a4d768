/*
 * A bench runs an experiment that decides its next requests from the timing of the last ones.
 * It hides whether depth comes from one deep queue or from many blocking threads.
 *
 * Stopping is sticky: after a failure, an interrupt or the deadline every batch returns at once,
 * so an experiment needs to ask bench_live only to end a loop and before it believes a result.
 */
#ifndef STRATA_PROBES_RAID_BENCH_H
#define STRATA_PROBES_RAID_BENCH_H

#include "core/base/random.h"
#include "core/engine/run_context.h"
#include "core/engine/workload.h"

struct bench;

struct bench_setup {
    const struct run_context *context;
    const struct job *job;
    const char *activity;
    uint32_t depth; /* the bench may offer less: see bench_depth */
    uint32_t record_bytes;
    uint64_t seed;
    uint64_t deadline_ns;
};

typedef void bench_experiment(struct bench *bench, void *context);

/* False on an I/O error or a hang. */
bool bench_run(const struct bench_setup *setup, bench_experiment *experiment, void *context,
               struct error *error);

bool bench_live(const struct bench *bench);
uint32_t bench_depth(const struct bench *bench);
uint64_t bench_now(const struct bench *bench);
void bench_rest(struct bench *bench, uint64_t duration_ns);
struct random *bench_random(struct bench *bench);

/* The job's range, and the smallest read that it allows. */
uint64_t bench_length(const struct bench *bench);
uint32_t bench_block(const struct bench *bench);

/* 4 KiB, in whole blocks. */
uint32_t small_record_bytes(const struct job *job);
uint32_t bench_small_record(const struct bench *bench);

/* `count` like requests, `depth` at a time. Offsets count from the start of the job's range. */
struct batch {
    enum operation op;
    uint32_t length;
    uint32_t depth;
    uint64_t count;
    uint64_t (*offset_of)(const void *places, uint64_t index); /* any thread may call it */
    const void *places;

    uint64_t *finish_ns;       /* optional: when each one ended, from the batch's start */
    struct histogram *latency; /* optional: added to */
};

/* Returns the time from the first submission to the last completion; never 0. */
uint64_t bench_batch(struct bench *bench, const struct batch *batch);
uint64_t bench_flush(struct bench *bench);

/*
 * Places that repeat along the range: first + slot * stride, for slots in shuffled order.
 * Each slot gives `group` requests in a row, `step` apart. A group lies at a random one of the
 * blocks within `spread` bytes, so that a cache does not see the same address twice.
 */
struct lattice {
    uint64_t first;
    uint64_t stride;
    uint64_t extent; /* of all that one slot's requests may touch */
    uint32_t group;
    uint64_t step;
    bool scattered; /* each request of a group takes a slot of its own */
    uint64_t spread;
    uint32_t block;
    uint64_t reach; /* if not 0, only so much of the range is used */

    struct permutation order; /* set by lattice_shuffle */
};

/* False if the range has no room for one slot. */
bool lattice_shuffle(struct lattice *lattice, struct bench *bench);
uint64_t lattice_offset(const void *places, uint64_t index);

/* Records of one size, anywhere. */
static inline struct lattice lattice_of_records(uint64_t first, uint64_t bytes)
{
    return (struct lattice){.first = first, .stride = bytes, .extent = bytes};
}

#endif
