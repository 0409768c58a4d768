/* What was set otherwise in two results of one target, as far as it could slow a workload. */
#ifndef STRATA_PROBES_SHARED_COMPARISON_MOVED_H
#define STRATA_PROBES_SHARED_COMPARISON_MOVED_H

#include "probes/shared/comparison/pairs.h"

/* Each text is a list of "name (1 against 2)". */
struct moved {
    struct text layers; /* what the stack is made of, which no update changes */
    struct text settings;
    size_t setting_count;
};

struct moved moved_between(const struct candidate *const sides[2], const struct pair *loss);
void moved_free(struct moved *moved);

#endif
