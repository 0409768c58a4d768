/* What differs between two candidates apart from their speed: stack, settings, host. */
#ifndef STRATA_PROBES_SHARED_COMPARISON_DIFFERENCES_H
#define STRATA_PROBES_SHARED_COMPARISON_DIFFERENCES_H

#include "drivers/graph/changes.h"
#include "probes/shared/comparison/comparison.h"

/* Each adds a table, and entries to the finding "differences". `options` are those of
 * the workloads, as workloads_differ lists them. */
void report_differences_of_pair(struct result *result, const struct candidate *baseline,
                                const struct candidate *other, json_t *options, bool shown);
void report_differences_of_ends(struct result *result, const struct candidate *fastest,
                                const struct candidate *slowest, bool saved);
void report_differences_of_outlier(struct result *result, const struct candidate *typical,
                                   const struct candidate *outlier);

/* " (sync: none against each)", for such a list; nothing if it is empty. */
void add_option_differences(struct text *out, json_t *options);

/* Of its target's stack. The caller frees it. */
struct graph *candidate_graph(const struct candidate *candidate);

/* What a list with commas has and the other lacks; NULL if nothing. */
const char *own_options(struct arena *arena, const char *list, const char *other);

/* Visits each boot option and setting of the kernel that differs. */
void visit_kernel_settings(const struct candidate *const sides[2], difference_visitor *visit,
                           void *context);

#endif
