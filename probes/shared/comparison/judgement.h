/* From a filled comparison to findings, views and a conclusion. */
#ifndef STRATA_PROBES_SHARED_COMPARISON_JUDGEMENT_H
#define STRATA_PROBES_SHARED_COMPARISON_JUDGEMENT_H

#include "core/base/options.h"
#include "probes/shared/comparison/comparison.h"

/*
 * Takes a settled comparison. False if a candidate failed, if nothing is alike, or on a loss past
 * `allowed_loss` (parts per million), if that is given; and then also if one is suspect.
 */
bool comparison_judge(struct comparison *comparison, struct number allowed_loss,
                      struct result *result, struct error *error);

/*
 * Settles and judges the rounds of a live comparison. Unless `measured`, `error` is what stopped
 * it. That, and a candidate's own failure, matter more than how little is left to judge.
 */
bool comparison_finish_live(struct comparison *comparison, bool measured,
                            struct number allowed_loss, struct result *result, struct error *error);

#endif
