/* Putting a suite's phases into the result. */
#ifndef STRATA_PROBES_FS_PRESENT_H
#define STRATA_PROBES_FS_PRESENT_H

#include "probes/fs/suite.h"

/* Adds each timed phase as a measurement with its flags; tables and verdicts of the listed ones. */
void present_phases(const struct suite *suite);

/* Says whether the phases were flushed and evicted. */
void present_method(const struct suite *suite);

/* A classic line in the layout of time(1). */
void present_classic_times(struct result *result, const struct phase *phase);

/* Whether every phase has a whole trial, as another tool's layout needs. */
bool phases_complete(const struct suite *suite);

#endif
