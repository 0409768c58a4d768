/* --health: the disks under a run's targets are asked before it and after it, never during. */
#ifndef STRATA_PROBES_SHARED_HEALTH_CHANGES_H
#define STRATA_PROBES_SHARED_HEALTH_CHANGES_H

#include "probes/run/run.h"
#include "probes/shared/health/disks.h"

struct disk_set health_now(struct run *run);

/* Frees `before`, and adds "health" to the findings and the checks. `failure` is the run's, or
 * NULL. */
void health_after(struct run *run, struct disk_set *before, const struct error *failure);

/*
 * Adds {name, unit, before, after, worse} to `list` for each figure that differs, shows them, and
 * warns of those that are worse. Returns whether any is.
 */
bool health_changes(const struct disk_health *before, const struct health *after, json_t *list,
                    struct result *result);

#endif
