/* A check that comes after a crash: writes that never happened look like writes that were lost. */
#ifndef STRATA_PROBES_VERIFY_CUT_SHORT_H
#define STRATA_PROBES_VERIFY_CUT_SHORT_H

#include "probes/verify/passes.h"

/*
 * For a whole check of a run that was taken from the target, before its damage is reported. Sets
 * report.may_be_unwritten if all the damage is one tail. If that tail is the pass before, and
 * intact, it is no damage at all: the check is then left open, and this returns true.
 */
bool allow_for_cut_short(struct exercise *exercise, const struct passes *passes,
                         struct result *result);

#endif
