/* The matrix of three or more: workloads by candidate, with the best of each row marked. */
#ifndef STRATA_PROBES_SHARED_COMPARISON_GRID_H
#define STRATA_PROBES_SHARED_COMPARISON_GRID_H

#include "probes/shared/comparison/comparison.h"

#define GRID_COLUMNS_MOST 12 /* more are only ranked */

/* The table, its chart, the split of processor time, and the finding "matrix". */
void grid_show(const struct comparison *comparison, struct result *result);

#endif
