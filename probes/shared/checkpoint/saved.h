/* What passes between the files of this directory. */
#ifndef STRATA_PROBES_SHARED_CHECKPOINT_SAVED_H
#define STRATA_PROBES_SHARED_CHECKPOINT_SAVED_H

#include "probes/shared/checkpoint/checkpoint.h"

#define FORMER "the former " /* begins the label of a target while it is missing */

/* The "checkpoint" of run->resumed. */
static inline json_t *resumed_checkpoint(const struct run *run)
{
    return json_object_get(run->resumed, "checkpoint");
}

/* The keys by which find_targets knows a target again. */
json_t *describe_for_finding(const struct target *target);

/* Gives each entry its path on this machine, in the run's arena, or NULL if it is not there. */
void find_targets(struct run *run, const json_t *entries, char **paths);

#endif
