/* Bringing a drive to a known, used state: discard all, then write it twice.
 */
#ifndef STRATA_PROBES_SUSTAIN_PRECONDITION_H
#define STRATA_PROBES_SUSTAIN_PRECONDITION_H

#include "probes/run/run.h"

/* Both act on the run's one target. */
bool precondition_plan(struct run *run, uint64_t backend, struct error *error);
bool precondition_run(struct run *run, uint64_t backend, struct error *error);

#endif
