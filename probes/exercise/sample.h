/* Finding out from a target which run wrote it. */
#ifndef STRATA_PROBES_EXERCISE_SAMPLE_H
#define STRATA_PROBES_EXERCISE_SAMPLE_H

#include "probes/exercise/exercise.h"

#define SAMPLE_PLACES 64

/* Start from {0}. */
struct sample {
    size_t count;
    struct stamp stamps[SAMPLE_PLACES]; /* the intact ones of `verify` */
    bool saw_stress;
    uint32_t other_version; /* of a stamp that this program cannot read, or 0 */
};

/* Reads sectors spread evenly from the first to the last, passing over those that fail. */
bool sample_take(struct exercise *exercise, struct sample *sample, struct error *error);

uint64_t sample_commonest_run(const struct sample *sample);             /* count > 0 */
uint64_t sample_latest_pass(const struct sample *sample, uint64_t run); /* 0 if it is not there */

#endif
