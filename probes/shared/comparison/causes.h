/* The sentences that say where each candidate loses to the fastest, and why. */
#ifndef STRATA_PROBES_SHARED_COMPARISON_CAUSES_H
#define STRATA_PROBES_SHARED_COMPARISON_CAUSES_H

#include "probes/shared/comparison/comparison.h"

/* Whether there are rates to find a fastest by. */
bool causes_apply(const struct comparison *comparison);

/*
 * Fills the finding "causes", and concludes on those that can be placed. With `whole`, nothing else
 * says who is faster: it then tells of every gap, and shows how the two ends differ.
 */
void causes_conclude(const struct comparison *comparison, bool whole, struct result *result);

#endif
