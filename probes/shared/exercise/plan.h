/* From a run's arguments to an exercise. */
#ifndef STRATA_PROBES_SHARED_EXERCISE_PLAN_H
#define STRATA_PROBES_SHARED_EXERCISE_PLAN_H

#include "probes/probe.h"
#include "probes/shared/exercise/exerciser.h"

#define EXERCISE_OPTION_GROUPS                                                                     \
    (TAKES_BACKEND | TAKES_RECORD | TAKES_QUEUE | TAKES_RANGE | TAKES_TIME | TAKES_LOG |           \
     TAKES_RUN | TAKES_OUTPUT)

#define EXERCISE_CARRIED                                                                           \
    "backend", "record", "depth", "threads", "offset", "length", "time", "timeout", "health",      \
        "max-errors", "every-sector"

/* Sets the run context and the job for one target. The first step, in `plan` as in `run`. */
bool plan_route(struct run *run, size_t subject, struct exercise_setup *setup, struct error *error);

/* The second: `setup` holds the probe's defaults, which the options override. */
bool plan_queues(struct run *run, struct exercise_setup *setup, struct error *error);

/* The most that keeps the buffers of all targets, at the setup's depth, within a fixed amount. */
uint64_t plan_record_room(const struct exercise_setup *setup);

/* About 1 MiB if there is room, in whole sectors of both the target and the stamp. */
uint32_t plan_default_record(const struct exercise_setup *setup);

#endif
