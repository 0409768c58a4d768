/*
 * Gathers a run's events (docs/reference.md) from the watchdog, the backends, the kernel's counters
 * and its log. A thread of its own listens, so that this goes on while the others hang. The result
 * is up to date whenever a thread group that the main thread ran has ended.
 */
#ifndef STRATA_PROBES_RUN_COLLECTOR_H
#define STRATA_PROBES_RUN_COLLECTOR_H

#include "probes/run/run.h"

/* All for the main thread. In between, run->context.events is set. */
void collector_start(struct run *run);
void collector_stop(struct run *run);

/* Takes in the subjects that are new, if the collector is running. */
void collector_add_targets(struct run *run);

#endif
