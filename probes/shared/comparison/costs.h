/* What each candidate's requests cost the processor, and in which modules. */
#ifndef STRATA_PROBES_SHARED_COMPARISON_COSTS_H
#define STRATA_PROBES_SHARED_COMPARISON_COSTS_H

#include "probes/shared/comparison/comparison.h"
#include "probes/shared/processor/split.h"

/* Of one workload: means over its runs, for each request. NAN where unknown. */
struct costs {
    size_t runs, split_runs;
    struct cpu_cost cpu;
    double interrupts, p99_ns;
    bool shared_line;        /* another device raises some of those interrupts */
    struct cpu_split *split; /* NULL if no run has one */
    const char *remark;      /* on the split, or on why there is none; or "" */
};

/* Adds a run, given as its measurement in a result. */
void costs_add(struct comparison *comparison, struct score *score, const json_t *measurement);

/* What the marks on the CPU figures mean, and whose interrupts are not theirs alone. */
void costs_explain_marks(const struct comparison *comparison, struct result *result);

/* The part in which `other` spends the most beyond `baseline`, if that is more than noise. */
struct dearer_part {
    const struct cpu_part *part; /* NULL if there is none */
    double baseline_ns, other_ns;
};
struct dearer_part dearest_part(const struct cpu_split *baseline, const struct cpu_split *other);

/* The totals of A and B. */
void costs_show_pair(const struct comparison *comparison, const size_t sides[2],
                     struct result *result);

/* A table for each workload that was split, with a column for each of the `shown` candidates. */
void costs_show_splits(const struct comparison *comparison, const size_t *shown,
                       const char *const *titles, size_t count, struct result *result);

/* Concludes on the module that differs most, if one does. */
void costs_conclude_pair(const struct comparison *comparison, const size_t sides[2],
                         struct result *result);

#endif
