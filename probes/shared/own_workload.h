/* For commands that have a standard set of workloads, in place of which options may describe one.
 */
#ifndef STRATA_PROBES_SHARED_OWN_WORKLOAD_H
#define STRATA_PROBES_SHARED_OWN_WORKLOAD_H

#include "probes/shared/matrix.h"

#define RANDOM_RECORD_BYTES (4 * KIB)
#define PATTERN_HELP "The order of requests (default: random for records under 64K)"

struct standard_workload {
    const char *name;
    bool random;
    uint64_t record_bytes, depth; /* the size is rounded up to whole sectors */
    enum load load;
    bool buffered;
};

/* matrix_plan, of one of a standard set: it becomes the matrix's last cell. Every set reads. */
bool standard_workload_plan(struct run *run, const struct standard_workload *standard,
                            struct matrix *matrix, struct error *error);

/* `pattern` is --pattern, an index of pattern_choice. */
bool own_workload_is_given(const struct settings *settings, struct number pattern);

/* matrix_plan, into an empty matrix. The cells are named "seek" and "seq". */
bool own_workload_plan(struct run *run, struct number pattern, struct matrix *matrix,
                       struct error *error);

#endif
