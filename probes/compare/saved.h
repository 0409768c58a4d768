/* Gathering a comparison from saved results. */
#ifndef STRATA_PROBES_COMPARE_SAVED_H
#define STRATA_PROBES_COMPARE_SAVED_H

#include "probes/compare/comparison.h"

#define SAVED_INPUTS_LIMIT 10000

/* What saved_add reads nothing of, for result_skim. */
extern const char *const saved_unwanted[];

/* Start from {0}, with the first two set. */
struct saved {
    struct comparison *comparison;
    struct result *result; /* for warnings */
    bool name_disks;       /* even of inputs that have only one */

    json_t *row_by_workload;
    json_t *doubts; /* by warning code: the names of those that it concerns */
    json_t *backends;
    json_t *long_labels; /* by row: with the backend */
};

/* Adds each measured target of the input as a contender. Inputs come in order. */
void saved_add(struct saved *saved, size_t index, const char *name, const struct result *input);

/* Settles who is held against whom, warns of what has no match, and frees `saved`. */
void saved_finish(struct saved *saved);

/* All of the above, for files. */
bool saved_gather(char *const *paths, size_t count, struct comparison *comparison,
                  struct result *result, struct error *error);

#endif
