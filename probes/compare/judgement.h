/* From a filled comparison to findings, views and a conclusion. */
#ifndef STRATA_PROBES_COMPARE_JUDGEMENT_H
#define STRATA_PROBES_COMPARE_JUDGEMENT_H

#include "core/base/options.h"
#include "probes/compare/comparison.h"

/* False if nothing is alike, or on a loss past `allowed_loss` (parts per million), if given. */
bool comparison_judge(const struct comparison *comparison, struct number allowed_loss,
                      struct result *result, struct error *error);

#endif
