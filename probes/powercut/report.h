/* The findings, map and verdict of `powercut --check`. */
#ifndef STRATA_PROBES_POWERCUT_REPORT_H
#define STRATA_PROBES_POWERCUT_REPORT_H

#include "core/result/result.h"
#include "probes/powercut/check.h"
#include "probes/powercut/journal.h"

/*
 * `found` has the size and serial number of the target that was read. False if that is not the
 * journal's, and then no damage is reported.
 */
bool report_cut(struct result *result, const struct cut_check *check, const struct journal *journal,
                const struct journal_header *found, struct measurement *measurement,
                struct error *error);

#endif
