/* strata tune: loads.c plans what is measured, bench.c measures it for search.c, and report.c
 * tells.
 */
#ifndef STRATA_PROBES_TUNE_TUNE_H
#define STRATA_PROBES_TUNE_TUNE_H

#include "core/base/memory.h"
#include "probes/shared/matrix.h"
#include "probes/shared/trace/plan.h"
#include "probes/tune/search.h"

struct tune_load {
    const char *name, *label; /* for sentences, in the plural; and for tables */
    struct cell cell;
    bool buffered;

    /* Of the bench. */
    struct job job;
    struct stop_rule turn;
    double tail_fraction;
    uint64_t opening_requests; /* of each turn, that its speed leaves out */
    struct measurement *sums;  /* under the start, and under the proposal */
    uint64_t turns[2];         /* in each of those */
    double speed_sums[2];
};

struct tune {
    struct number pattern;
    struct number_list only;
    const char *trace_path;
    struct replay replay;
    bool live;

    uint64_t time_ns;
    bool lacks_writes; /* the standard set, on what may only be read */
    size_t load_count;
    struct tune_load loads[LOADS_LIMIT];
    struct knobs knobs;
    struct logbook *logbook;

    struct proposal proposal;
    struct logbook_entry *proposed; /* the logbook's entries while that was in force */
};

/* loads.c: opens the target, and declares what is read and written. */
bool tune_plan_loads(struct run *run, struct tune *tune, struct error *error);
uint32_t tune_load_traits(const struct tune *tune);

/* bench.c: searches, and leaves the settings to be put back. */
bool tune_search(struct run *run, struct tune *tune, struct error *error);

/* traffic.c: refuses a stack that others are using. */
bool tune_check_quiet(struct run *run, struct error *error);
bool tune_refuse_traffic(struct error *error, const char *name, const char *evidence);

/* report.c */
void tune_declare(struct run *run, const struct tune *tune);
void tune_report(struct run *run, const struct tune *tune);

#endif
