/* What an exercise that found nothing wrong has not shown. */
#ifndef STRATA_PROBES_SHARED_EXERCISE_COVERAGE_H
#define STRATA_PROBES_SHARED_EXERCISE_COVERAGE_H

#include "drivers/graph/graph.h"
#include "probes/shared/exercise/exercise.h"

/* An array under it that may answer the same read from either of two copies; or NULL. */
const struct node *exercise_mirror(const struct exercise *exercise);

/*
 * Records as not checked what the reads did not reach, given how much of the target was covered.
 * Returns the words that end the reason of its pass, such as ", but from memory"; or "".
 */
const char *note_coverage(const struct exercise *exercise, uint64_t covered_bytes,
                          struct result *result);

/* For one that ended early. The whole passes that it finished do count. */
void note_early_end(const struct exercise *exercise, uint64_t passes, struct result *result);

#endif
