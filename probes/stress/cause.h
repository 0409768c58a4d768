/* Putting a shrunk recipe into words. What the words leave open has been varied on the device. */
#ifndef STRATA_PROBES_STRESS_CAUSE_H
#define STRATA_PROBES_STRESS_CAUSE_H

#include "probes/stress/trial.h"

#define CAUSE_ACTIONS_MOST 5

/* Such as "any write of over 128 KiB from a buffer that is not page-aligned". */
void cause_find(struct trials *trials, const struct recipe *recipe, struct text *out);

/* The first action that has an offset; NULL if there is none. */
const struct load_action *first_placed(const struct recipe *recipe);

#endif
