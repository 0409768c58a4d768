/* Which targets of a saved result failed, and why. */
#ifndef STRATA_CORE_RESULT_FAILURE_H
#define STRATA_CORE_RESULT_FAILURE_H

#include "core/result/result.h"

/* The result's first error that a target is to blame for; NULL if there is none. */
const json_t *result_failure(const struct result *result);

/* The target's own entry in the finding "targets", if the command judges each by itself. */
const json_t *target_status(const struct result *result, size_t target);

/* NULL if the target did not fail. An error that names no target counts against them all. */
const json_t *target_failure(const struct result *result, size_t target);

/* The indexes of the results, those that failed first and otherwise in order. For free(). */
size_t *failed_first(const struct result *results, size_t count);

const char *failure_code(const json_t *failure);
const char *failure_message(const json_t *failure);

#endif
