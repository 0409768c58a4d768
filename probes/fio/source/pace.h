/* How fast and how deep a job may go: rates, minimum rates and latency_target. */
#ifndef STRATA_PROBES_FIO_SOURCE_PACE_H
#define STRATA_PROBES_FIO_SOURCE_PACE_H

#include "core/base/random.h"
#include "probes/fio/source/record.h"

/* Each direction has a schedule of its own, which a job that falls behind catches up with. */
struct pace {
    const struct job_spec *spec;
    struct random random;
    bool limited;
    uint64_t start_ns;
    double ns_per_byte[DIRECTIONS], due_ns[DIRECTIONS]; /* from start_ns */

    uint64_t cycle_start_ns, cycle_end_ns; /* UINT64_MAX without a minimum */
    struct totals before_cycle[DIRECTIONS];
};

void pace_start(struct pace *pace, const struct job_spec *spec, uint64_t seed, uint64_t now_ns);
void pace_charge(struct pace *pace, enum direction direction, uint32_t length);

static inline uint64_t pace_due_ns(const struct pace *pace, enum direction direction)
{
    return pace->start_ns + (uint64_t)pace->due_ns[direction];
}

/* Call it from cycle_end_ns on. False if the last cycle fell short of a minimum. */
bool pace_check_cycle(struct pace *pace, const struct job_stats *stats, uint64_t now_ns,
                      struct error *error);

/* Finds the deepest queue that keeps latency_target: it doubles, then halves the gap. */
struct depth_search {
    uint32_t depth;
    uint32_t good, bad; /* the deepest that passed, and the shallowest that failed; 0 for none */
    uint64_t window_start_ns, ios, slow_ios;
    uint32_t kept_windows;
    bool settled;
};

enum search_step {
    SEARCH_GOES_ON,
    SEARCH_SETTLES, /* the last window begins, and only that is reported */
    SEARCH_ENDS,
    SEARCH_FAILS,
};

enum search_step depth_search_see(struct depth_search *search, const struct job_spec *spec,
                                  uint32_t deepest, uint64_t start_ns, uint64_t now_ns);

#endif
