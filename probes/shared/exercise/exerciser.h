/* How verify, stress and scan get from their operands to a result, on one target or on many. */
#ifndef STRATA_PROBES_SHARED_EXERCISE_EXERCISER_H
#define STRATA_PROBES_SHARED_EXERCISE_EXERCISER_H

#include "drivers/graph/graph.h"
#include "probes/run/run.h"
#include "probes/shared/exercise/exercise.h"

struct exerciser {
    /* Given the route, sets the defaults for record, depth and threads, its check and options. */
    bool (*set_up)(const struct run *run, struct exercise_setup *setup, struct error *error);

    /* Leaves the result alone: with many targets, each has a thread of its own. */
    bool (*work)(const struct run *run, struct exercise *exercise, void *state,
                 struct error *error);
    size_t state_bytes; /* each target's `state` starts as so many zero bytes */

    /* However the work ended. It fills exercise->report, and passes or skips the setup's check. */
    void (*report)(const struct run *run, struct exercise *exercise, void *state,
                   struct result *result);

    uint64_t table_bytes; /* that it takes beside the buffers, for one target alone */

    /* For one that takes --resume: its `state` to the checkpoint, and back if that is sound. */
    json_t *(*keep)(const void *state);
    bool (*restore)(const json_t *kept, const struct exercise *exercise, void *state);
    bool maps_speed; /* the surface's times are kept too */

    /* Optional, in `plan`: refuses a target that does not bear a restored state out. */
    bool (*check_kept)(struct run *run, struct exercise *exercise, void *state,
                       struct error *error);
};

/* For `plan`, once the operands are open: checks the options against each, and the memory. */
bool exerciser_plan(struct run *run, const struct exerciser *exerciser, struct error *error);
bool exerciser_run(struct run *run, const struct exerciser *exerciser, struct error *error);

/* The one disk that a target is, is a part of, or is a volume on. A file has none. */
const struct node *disk_of_target(const struct target *target);

/* Says which disk the run's one target is on, if that is suspect or has failed. */
void identify_if_accused(struct run *run);

#endif
