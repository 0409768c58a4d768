/* Putting a suite's phases into the result. */
#ifndef STRATA_PROBES_FS_PRESENT_H
#define STRATA_PROBES_FS_PRESENT_H

#include "core/result/field.h"
#include "probes/fs/suite.h"

/* Adds each timed phase as a measurement with its flags; tables and verdicts of the listed ones. */
void present_phases(const struct suite *suite);

/* Parts of that. `letter` tells compared directories apart, or is NULL. */
void present_measurements(const struct suite *suite);
void present_device_row(struct table *table, const struct phase *phase, const char *letter);

/*
 * In place of present_phases, for compared directories: the measurements of each, and compare's
 * verdicts. Unless `measured`, `error` is what stopped them. Returns the run's outcome.
 */
bool present_comparison(struct suite *suite, bool measured, struct error *error);

/* Says whether the phases were flushed and evicted. */
void present_method(const struct suite *suite);

/* A classic line in the layout of time(1). */
void present_classic_times(struct result *result, const struct phase *phase);

/* Whether every phase has a whole trial, as another tool's layout needs. */
bool phases_complete(const struct suite *suite);

#endif
