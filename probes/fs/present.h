/* Putting a session's phases into the result. */
#ifndef STRATA_PROBES_FS_PRESENT_H
#define STRATA_PROBES_FS_PRESENT_H

#include "probes/fs/session.h"

/* Adds each timed phase as a measurement with its flags; tables and verdicts of the listed ones. */
void present_phases(const struct session *session);

/* Says whether the phases were flushed and evicted. */
void present_method(const struct session *session);

/* A classic line in the layout of time(1). */
void present_classic_times(struct result *result, const struct phase *phase);

/* Whether every phase has a whole trial, as another tool's layout needs. */
bool phases_complete(const struct session *session);

#endif
