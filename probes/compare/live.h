/* Comparing targets by measuring them in turns: plan.c plans it, and rounds.c runs it. */
#ifndef STRATA_PROBES_COMPARE_LIVE_H
#define STRATA_PROBES_COMPARE_LIVE_H

#include "probes/shared/comparison/comparison.h"
#include "probes/shared/matrix.h"
#include "probes/shared/trace/plan.h"

/* A workload, and the rows that it gives: each has its label here, or NULL if not wanted. */
struct planned_workload {
    struct cell cell; /* its stop rule is for all rounds together */
    bool one_record;  /* the same record again and again, which the drive serves from its cache */
    const struct playing *playing; /* a trace, of which each round plays the next part; or NULL */
    size_t rounds;
    uint64_t lead_in_ns; /* untimed, before each turn */
    const char *labels[METRIC_COUNT];
    uint32_t telling; /* the traits that each label begins with */
};

struct compare_plan {
    size_t count;
    struct planned_workload *workloads; /* for free() */
};

/* For `plan`, once the targets are open: the standard set, or what the options ask for. */
bool compare_plan_make(struct run *run, struct number access, size_t rounds,
                       struct compare_plan *plan, struct error *error);

/* For `plan`: opens the targets, and plans one workload, a trace. */
bool compare_plan_replay(struct run *run, struct replay *replay, const char *path, size_t rounds,
                         struct compare_plan *plan, struct error *error);

/* After a failure or an interrupt, the comparison holds the rounds that all the others finished. */
bool compare_plan_run(struct run *run, const struct compare_plan *plan,
                      struct comparison *comparison, struct error *error);

#endif
