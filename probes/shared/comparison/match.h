/* Inputs need not hold the same targets or workloads: pairing them, and naming the rest. */
#ifndef STRATA_PROBES_SHARED_COMPARISON_MATCH_H
#define STRATA_PROBES_SHARED_COMPARISON_MATCH_H

#include "probes/shared/comparison/comparison.h"

/* Gives each its baseline in the first input that did not fail; in a lone input, its first target.
 */
void match_baselines(struct comparison *comparison, struct result *result);

/* The finding "unmatched", and warnings: the workloads that not every candidate has. */
void report_unmatched(const struct comparison *comparison, struct result *result);

/* Where no row is shared: ': where a.json has "depth 1", b.json has "depth 8"', or nothing. */
void add_nearest_miss(const struct comparison *comparison, struct text *out);

/* Sets `odd`, which keeps a score out of the ranking, and warns. */
void mark_odd_workloads(struct comparison *comparison, struct result *result);

/* "a, b, c and 12 more". Start from {0}, and free its text. */
struct name_list {
    size_t count;
    struct text text;
};
void name_list_add(struct name_list *list, const char *name);
const char *name_list_end(struct name_list *list);

#endif
