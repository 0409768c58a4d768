/* What may have caused a change between two results of one target, in words to act on. */
#ifndef STRATA_PROBES_SHARED_COMPARISON_SUSPECTS_H
#define STRATA_PROBES_SHARED_COMPARISON_SUSPECTS_H

#include "probes/shared/comparison/pairs.h"

/* Adds sentences, each after a space. `loss` is where the second side lost most, or NULL. */
void add_suspects(struct text *out, const struct comparison *comparison,
                  const struct candidate *const sides[2], const struct pair *loss);

/* Concludes on a loss under a new kernel, if the old one has been measured again. */
void conclude_on_control(const struct comparison *comparison, const struct pairs *pairs,
                         struct result *result);

/* Concludes on each saved result whose array was degraded, or busy with itself. */
void conclude_on_arrays(const struct comparison *comparison, struct result *result);

#endif
