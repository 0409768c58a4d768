/* Gathering a comparison from saved results. */
#ifndef STRATA_PROBES_COMPARE_SAVED_H
#define STRATA_PROBES_COMPARE_SAVED_H

#include "probes/shared/comparison/comparison.h"

#define SAVED_INPUTS_LIMIT 10000

/* What saved_add reads nothing of, for result_skim. */
extern const char *const saved_unwanted[];

/* One file. Those of the same index are runs of the same targets, and come one after another. */
struct saved_input {
    size_t index;
    const char *path;
    const char *file;  /* the path as it is shown */
    const char *side;  /* "before" or "after", or NULL */
    const char *label; /* or NULL */
};

/* Start from {0}, with the first two set. */
struct saved {
    struct comparison *comparison;
    struct result *result; /* for warnings; may be NULL */
    bool name_disks;       /* even of inputs that have only one */

    size_t earlier_candidates; /* those from before the file in hand */
    bool used;                 /* that file gave a rate or a failure */
    json_t *row_by_workload;
    json_t *flagged;     /* by warning code: the names of those that it concerns */
    json_t *labels;      /* a set */
    json_t *long_labels; /* by row: with the backend */
};

/* Adds each target of the result that was measured or that failed. */
void saved_add(struct saved *saved, const struct saved_input *input, const struct result *loaded);

/* Settles the comparison, adds the rows of latency tails, and warns. */
void saved_finish(struct saved *saved);

/* All of the above, for files. */
bool saved_gather(const struct saved_input *inputs, size_t count, struct comparison *comparison,
                  struct result *result, struct error *error);

#endif
