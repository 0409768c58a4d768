/* --start-at: several hosts, or several runs, beginning together. */
#ifndef STRATA_PROBES_RUN_START_TIME_H
#define STRATA_PROBES_RUN_START_TIME_H

#include "probes/run/run.h"

bool start_time_check(const struct run *run, struct error *error);

/* Returns at the start time, or on an interrupt. A start that is late is warned of. */
void start_time_wait(struct run *run);

#endif
