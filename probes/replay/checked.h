/* `replay` of a checked trace, as `stress --shrink` saves them. */
#ifndef STRATA_PROBES_REPLAY_CHECKED_H
#define STRATA_PROBES_REPLAY_CHECKED_H

#include "probes/run/run.h"
#include "probes/shared/checked/play.h"

/* It stands first in run->state. */
struct checked_replay {
    struct number resets; /* --resets */
    struct recipe recipe; /* empty if the trace is of another kind */
    const struct resetter *resetter;
};

bool checked_replay_plan(struct run *run, struct error *error);
bool checked_replay_run(struct run *run, struct error *error);

#endif
