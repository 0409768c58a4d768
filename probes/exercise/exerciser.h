/* How verify, stress and scan get from their operands to a result, on one target or on many. */
#ifndef STRATA_PROBES_EXERCISE_EXERCISER_H
#define STRATA_PROBES_EXERCISE_EXERCISER_H

#include "probes/exercise/exercise.h"
#include "probes/run.h"

struct exerciser {
    /* Given the route, sets the defaults for record, depth and threads, and its own options. */
    bool (*set_up)(const struct run *run, struct exercise_setup *setup, struct error *error);

    /* Leaves the result alone: with many targets, each has a thread of its own. */
    bool (*work)(const struct run *run, struct exercise *exercise, void *state,
                 struct error *error);
    size_t state_bytes; /* each target's `state` starts as so many zero bytes */

    /* However the work ended. It also fills exercise->outcome. */
    void (*report)(const struct run *run, struct exercise *exercise, void *state,
                   struct result *result);

    uint64_t table_bytes; /* that it takes beside the buffers, for one target alone */
};

/* For `plan`, once the operands are open: checks the options against each, and the memory. */
bool exerciser_plan(struct run *run, const struct exerciser *exerciser, struct error *error);
bool exerciser_run(struct run *run, const struct exerciser *exerciser, struct error *error);

#endif
