/* Between two watches: the levels of the stack side by side, and the one that changed. */
#ifndef STRATA_PROBES_COMPARE_LEVELS_H
#define STRATA_PROBES_COMPARE_LEVELS_H

#include "probes/shared/comparison/comparison.h"

/* Keeps the levels of a saved watch with the candidate that stands for that target. */
void levels_keep(struct candidate *candidate, const struct result *loaded, size_t target);

/* For a comparison that has been judged. It adds the finding "levels". */
void levels_report(const struct comparison *comparison, struct result *result);

#endif
