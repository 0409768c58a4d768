/* Ranking many candidates against their median, and naming those that stand out. */
#ifndef STRATA_PROBES_SHARED_COMPARISON_RANKING_H
#define STRATA_PROBES_SHARED_COMPARISON_RANKING_H

#include "probes/shared/comparison/comparison.h"

/*
 * Fills the findings "ranking" and "outliers", and shows them. If `alone`, no table of pairs has
 * been shown: it then concludes even when nobody stands out, and says how the outliers differ.
 */
void rank_candidates(const struct comparison *comparison, bool alone, struct result *result);

#endif
