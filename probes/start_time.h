/* --start-at: several hosts, or several runs, beginning together. */
#ifndef STRATA_PROBES_START_TIME_H
#define STRATA_PROBES_START_TIME_H

#include "probes/run.h"

/* 2026-01-31T12:00:00Z, with a space for the T or a zone such as +01:00, or @SECONDS. */
bool parse_moment(const char *text, uint64_t *epoch_ns);

bool start_time_check(const struct run *run, struct error *error);

/* Returns at the start time, or on an interrupt. A start that is late is warned of. */
void start_time_wait(struct run *run);

#endif
