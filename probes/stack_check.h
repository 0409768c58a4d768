/* Compares the stack under each target before and after a run (docs/safety.md). */
#ifndef STRATA_PROBES_STACK_CHECK_H
#define STRATA_PROBES_STACK_CHECK_H

#include "probes/run.h"

/* Notes the kernel's counts of errors, once strata's own queries, which may be rejected, are over.
 */
void stack_check_begin(struct run *run);

/*
 * Whether the subject has lost a member or a path, or lies on an array that has failed; if so,
 * `error` says that. For a probe that judges each target by itself. Any thread may ask.
 */
bool stack_check_fails(const struct subject *subject, struct error *error);

/*
 * Adds the warnings and errors, and takes back conclusions that a loss has made untrue.
 * Takes and returns the run's outcome so far: `error` holds the last error, if that is false.
 */
bool stack_check_end(struct run *run, bool ok, struct error *error);

#endif
