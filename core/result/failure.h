/* Which targets of a saved result failed, and why. */
#ifndef STRATA_CORE_RESULT_FAILURE_H
#define STRATA_CORE_RESULT_FAILURE_H

#include "core/result/result.h"

/* The result's first error or check that a target is to blame for; NULL if there is none. */
const json_t *result_failure(const struct result *result);

/* Whether the run did all that it meant to on this target, whatever became of the others. */
bool target_finished(const struct result *result, size_t target);

/* NULL if the target did not fail. An error that has no target counts against them all. */
const json_t *target_failure(const struct result *result, size_t target);

/* A word for what stands against a result, such as "suspect"; NULL if nothing does. */
const char *result_trouble(const struct result *result);

/* The indexes of the results: those that failed, those in other trouble, the rest. For free(). */
size_t *failed_first(const struct result *results, size_t count);

const char *failure_code(const json_t *failure);
const char *failure_message(const json_t *failure);

#endif
