/* Under --runs: how each workload's rate varies from run to run. */
#ifndef STRATA_PROBES_RUN_SPREAD_H
#define STRATA_PROBES_RUN_SPREAD_H

#include "core/result/result.h"

/* Start from {0}. */
struct run_spread {
    size_t count;
    struct workload_runs *workloads;
    size_t run; /* the one in hand */
};

/* For struct result's `on_measurement`; `context` is the spread. */
void spread_note(void *context, const struct measurement *measurement);

/* A table of all runs, and a sentence. */
void spread_show(const struct run_spread *spread, struct result *result);

void spread_free(struct run_spread *spread);

#endif
