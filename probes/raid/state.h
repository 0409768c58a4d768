/* The experiments in their order, and what may be concluded from them. */
#ifndef STRATA_PROBES_RAID_STATE_H
#define STRATA_PROBES_RAID_STATE_H

#include "probes/raid/lag.h"
#include "probes/raid/penalty.h"

#define SCALING_DEPTHS 8 /* 1, 2, 4... */
#define READ_LIMIT_NS (58 * NS_PER_S)
#define WRITE_LIMIT_NS (180 * NS_PER_S)
#define UNFLUSHABLE_LIMIT_NS (1800 * NS_PER_S)

#define RAID_TARGET 0 /* it takes only one */
#define RAID_CUT_SHORT "The run ended before the rest was settled."

/* Start from zero and set the first part. It takes 800 KiB. */
struct raid_state {
    const struct run_context *context;
    struct job job;
    uint64_t seed;
    uint64_t limit_ns;      /* for the reads, and again for the writes; 0 for the limits above */
    uint64_t reads_a_depth; /* at most; 0 leaves it to the time */
    bool may_write;
    struct tape *tape; /* optional */
    struct declared declared;
    struct array_disks disks;
    const struct card *card; /* of the one logical disk under the target, as last asked; or NULL */

    uint64_t deadline_ns;
    uint64_t stages;
    bool out_of_time;
    bool failed; /* set by the caller, for the report: an error or an interrupt ended the run */

    size_t scaling_count;
    struct measurement scaling[SCALING_DEPTHS];
    uint32_t scaling_flags[SCALING_DEPTHS];
    double read_ns;     /* the median, of one at a time */
    double parallelism; /* the best rate over the rate of one at a time */
    struct lag disk_reads;
    struct array_layout layout;
    struct members members;

    bool wrote;
    struct lag disk_writes, column_writes;
    struct cache cache;
    double independence; /* 0 if not measured */
    struct stripe candidate;
    enum stripe_test test;
    struct stripe stripe; /* what the penalty was measured for; no chunks if nothing is known */
    bool stripe_is_declared;
    struct penalty penalty;

    /* The conclusions, from timing alone, and a sentence on each that is lacking. */
    struct geometry measured;
    const char *why_no_chunk, *why_no_members, *why_no_level;
};

/* Both keep what they have after a failure or an interrupt. */
bool raid_reads(struct raid_state *raid, struct error *error);
bool raid_writes(struct raid_state *raid, struct error *error);

/* False after an interrupt or the deadline. */
bool raid_may_go_on(struct raid_state *raid);

/* Runs one experiment, unless time is up. Its context is the raid_state. */
bool raid_stage(struct raid_state *raid, const char *activity, uint32_t depth,
                uint64_t record_bytes, queues_experiment *experiment, struct error *error);

/* Where the range starts on the array, as far as is known. */
static inline uint64_t raid_start_bytes(const struct raid_state *raid)
{
    return raid->declared.start_bytes + raid->job.offset;
}

/* Whether the chunks found may each be two, of a layout that puts them on one member. */
bool raid_may_be_pairs(const struct raid_state *raid);

#endif
