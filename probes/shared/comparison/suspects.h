/* What may have caused a change between two results of one target, in words to act on. */
#ifndef STRATA_PROBES_SHARED_COMPARISON_SUSPECTS_H
#define STRATA_PROBES_SHARED_COMPARISON_SUSPECTS_H

#include "probes/shared/comparison/comparison.h"

/* Adds sentences, each after a space. `loss` is the row in which `other` lost most, or NULL. */
void add_suspects(struct text *out, const struct candidate *baseline, const struct candidate *other,
                  const struct row *loss);

/* Concludes on each saved result whose array was degraded, or busy with itself. */
void conclude_on_arrays(const struct comparison *comparison, struct result *result);

#endif
