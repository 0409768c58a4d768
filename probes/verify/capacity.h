/* Fake flash: a device that claims more than it holds. */
#ifndef STRATA_PROBES_VERIFY_CAPACITY_H
#define STRATA_PROBES_VERIFY_CAPACITY_H

#include "probes/shared/exercise/exercise.h"

/* Adds "real_capacity_bytes", which is null unless a whole pass shows one. Call it once
 * `report.run_was_found` is set. */
void report_capacity(struct exercise *exercise, bool checked_whole, struct result *result);

#endif
