/* What writes cost, by their size and by how they lie in the stripe. */
#ifndef STRATA_PROBES_RAID_PENALTY_H
#define STRATA_PROBES_RAID_PENALTY_H

#include "probes/raid/declared.h"
#include "probes/raid/level.h"

#define CURVE_POINTS_MAX 7

enum write_case { CASE_SMALL, CASE_PARTIAL, CASE_FULL, CASE_MISALIGNED, CASE_COUNT };

struct write_cost {
    struct measurement measurement; /* no trials: not measured */
    struct md_work md;
};

struct penalty_point {
    uint64_t bytes;
    double aligned_bytes_per_s, misaligned_bytes_per_s;
};

struct penalty {
    struct write_cost cases[CASE_COUNT];
    double small_read_iops; /* of reads like the small writes; if it can, taken just before */
    size_t points;
    struct penalty_point curve[CURVE_POINTS_MAX];
};

struct penalty_setup {
    const struct run_context *context;
    const struct job *job;
    const struct declared *declared;
    const struct cache *cache;
    struct stripe stripe;
    uint64_t seed;
};

/* The queues that penalty_of_stripes needs. */
uint32_t penalty_depth(const struct stripe *stripe);
uint32_t penalty_record_bytes(const struct stripe *stripe);

void penalty_of_small_writes(struct open_queues *queues, const struct penalty_setup *setup,
                             struct penalty *penalty);
void penalty_of_stripes(struct open_queues *queues, const struct penalty_setup *setup,
                        struct penalty *penalty);

#endif
