/* --health: the disks under a run's targets are asked before it and after it, never during. */
#ifndef STRATA_PROBES_HEALTH_WATCH_H
#define STRATA_PROBES_HEALTH_WATCH_H

#include "probes/run.h"

json_t *health_before(struct run *run);

/* Takes over `before`, and adds "health" to the findings. It warns, but never fails the run. */
void health_after(struct run *run, json_t *before);

/* [{name, unit, before, after, worse}] for each figure that differs between two reports. */
json_t *health_changes(const json_t *before, const json_t *after);

#endif
