/* Compares the stack under each target before and after a run (docs/reference.md). */
#ifndef STRATA_PROBES_RUN_STACK_CHECK_H
#define STRATA_PROBES_RUN_STACK_CHECK_H

#include "probes/run/run.h"

/*
 * Adds the warnings, errors and events, and takes back conclusions that a loss has made untrue.
 * Takes and returns the run's outcome so far: `error` holds the last error, if that is false.
 */
bool stack_check_end(struct run *run, bool ok, struct error *error);

#endif
