/* The reading from before a run, kept in its checkpoint: a resumed run compares with that one. */
#ifndef STRATA_PROBES_SHARED_HEALTH_FIRST_READING_H
#define STRATA_PROBES_SHARED_HEALTH_FIRST_READING_H

#include "probes/run/run.h"
#include "probes/shared/health/disks.h"

/* Keeps `set` for each target that has no reading yet, and puts the kept one in it for the rest. */
void health_keep_first(const struct run *run, struct disk_set *set);

#endif
