/* What differs between two contenders apart from their speed: stack, settings, host. */
#ifndef STRATA_PROBES_COMPARE_DIFFERENCES_H
#define STRATA_PROBES_COMPARE_DIFFERENCES_H

#include "probes/compare/comparison.h"

/* Each adds a table, and entries to the finding "differences". */
void report_differences_of_pair(struct result *result, const struct contender *baseline,
                                const struct contender *other);
void report_differences_of_outlier(struct result *result, const struct contender *typical,
                                   const struct contender *outlier);

#endif
