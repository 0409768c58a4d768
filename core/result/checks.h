/* Reading an element of a result's "checks". Commands record them through verdict.h. */
#ifndef STRATA_CORE_RESULT_CHECKS_H
#define STRATA_CORE_RESULT_CHECKS_H

#include "core/result/verdict.h"

enum check_outcome check_outcome_of(const json_t *check);
bool check_is_required(const json_t *check);

json_t *check_named(const struct result *result, const char *name, size_t target); /* or NULL */

#endif
