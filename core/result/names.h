/* What a report calls its targets and inputs, so that a stranger can tell which is which. */
#ifndef STRATA_CORE_RESULT_NAMES_H
#define STRATA_CORE_RESULT_NAMES_H

#include "core/result/result.h"

/* Its --label, or else its path. */
const char *target_name(const json_t *target);

/*
 * A new array of names for things that are shown side by side. `targets` has the target of each, or
 * null; `sources` has the path or file of each, or is NULL for the targets' paths. A name is the
 * target's label, or else its model and controller. Its source stands in where those tell nothing.
 */
json_t *names_choose(const json_t *targets, const json_t *sources);

/* The same for whole results: one is named as its target is, if it has only one. */
json_t *names_of_results(const struct result *results, const char *const *paths, size_t count);

#endif
