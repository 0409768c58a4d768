/*
 * Queues that stay open for an experiment that decides its next requests from the timing of the
 * last ones. They hide whether depth comes from one deep queue or from many blocking threads.
 *
 * Stopping is sticky: after a failure, an interrupt or the deadline every batch returns at once,
 * so an experiment needs to ask queues_live only to end a loop and before it believes a result.
 */
#ifndef STRATA_PROBES_RAID_OPEN_QUEUES_H
#define STRATA_PROBES_RAID_OPEN_QUEUES_H

#include "core/base/random.h"
#include "core/engine/run_context.h"
#include "core/engine/workload.h"
#include "probes/raid/tape.h"

struct open_queues;

struct queues_setup {
    const struct run_context *context;
    const struct job *job;
    const char *activity;
    uint32_t depth; /* they may offer less: see queues_depth */
    uint32_t record_bytes;
    uint64_t seed;
    uint64_t deadline_ns;

    struct tape *tape; /* optional. It holds no batch's `latency` */
    bool divisible;    /* another run could go on from its midst */
};

#define TAPE_OUT_OF_TIME 1 /* a key with no values: the experiment met its deadline there */

typedef void queues_experiment(struct open_queues *queues, void *context);

/* False on an I/O error or a hang. */
bool queues_open_for(const struct queues_setup *setup, queues_experiment *experiment, void *context,
                     struct error *error);

bool queues_live(const struct open_queues *queues);
uint32_t queues_depth(const struct open_queues *queues);
uint64_t queues_now(const struct open_queues *queues);
void queues_rest(struct open_queues *queues, uint64_t duration_ns);
struct random *queues_random(struct open_queues *queues);

/* The job's range, and the smallest read that it allows. */
uint64_t queues_length(const struct open_queues *queues);
uint32_t queues_block(const struct open_queues *queues);

/* 4 KiB, in whole blocks. */
uint32_t small_record_bytes(const struct job *job);
uint32_t queues_small_record(const struct open_queues *queues);

/* `count` like requests, `depth` at a time. Offsets count from the start of the job's range. */
struct batch {
    enum operation op;
    uint32_t length;
    uint32_t depth;
    uint64_t count;
    uint64_t (*offset_of)(const void *offsets, uint64_t index); /* any thread may call it */
    const void *offsets;

    uint64_t *finish_ns;       /* optional: when each one ended, from the batch's start */
    struct histogram *latency; /* optional: added to */
};

/* Returns the time from the first submission to the last completion; never 0. */
uint64_t queues_batch(struct open_queues *queues, const struct batch *batch);
uint64_t queues_flush(struct open_queues *queues);

/* For what an experiment learns in another way: see tape_observe. */
void queues_observe(struct open_queues *queues, uint64_t *values, size_t count);

/*
 * Places that repeat along the range: first + slot * stride, for slots in shuffled order.
 * Each slot gives `group` requests in a row, `step` apart. A group lies at a random one of the
 * blocks within `spread` bytes, so that a cache does not see the same address twice.
 */
struct grid {
    uint64_t first;
    uint64_t stride;
    uint64_t extent; /* of all that one slot's requests may touch */
    uint32_t group;
    uint64_t step;
    bool scattered; /* each request of a group takes a slot of its own */
    uint64_t spread;
    uint32_t block;
    uint64_t reach; /* if not 0, only so much of the range is used */

    struct permutation order; /* set by grid_shuffle */
};

/* False if the range has no room for one slot. */
bool grid_shuffle(struct grid *grid, struct open_queues *queues);
uint64_t grid_offset(const void *offsets, uint64_t index);

/* Records of one size, anywhere. */
static inline struct grid grid_of_records(uint64_t first, uint64_t bytes)
{
    return (struct grid){.first = first, .stride = bytes, .extent = bytes};
}

#endif
