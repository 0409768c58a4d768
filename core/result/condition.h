/*
 * --fail-if: conditions such as "p99>10ms", judged on a finished result, in each of its runs.
 *
 * A figure is one of each measurement, a numeric finding, or "warning". `findings` lists the keys
 * that the command is known to give, divided by spaces, so that a slip is caught before the run.
 * It may be NULL. Any other key is written findings.KEY. Dots lead into objects and lists.
 */
#ifndef STRATA_CORE_RESULT_CONDITION_H
#define STRATA_CORE_RESULT_CONDITION_H

#include "core/base/options.h"
#include "core/result/result.h"

/* Before the run, which then saves each percentile that they name. */
bool conditions_check(const struct text_list *texts, const char *findings, struct error *error);

/* Adds the error "condition" for each that is true, or whose figure the result lacks. */
void conditions_apply(const struct text_list *texts, const char *findings, struct result *result);

#endif
