/* --runs: the whole trip several times over, in one result. */
#ifndef STRATA_PROBES_RUN_REPEAT_H
#define STRATA_PROBES_RUN_REPEAT_H

#include "probes/probe.h"

/* For probe_prepare, before `plan`: keeps the probe's options for the later runs. */
bool runs_prepare(const struct probe *probe, struct run *run, struct error *error);

/*
 * probe_execute, as often as --runs says, or until one fails. Each later run is planned and guarded
 * afresh. The result has the measurements of all, and the findings and views of the last.
 */
bool runs_execute(const struct probe *probe, struct run *run, struct error *error);

#endif
