/* Finding out from a target who wrote it. */
#ifndef STRATA_PROBES_SHARED_EXERCISE_SAMPLE_H
#define STRATA_PROBES_SHARED_EXERCISE_SAMPLE_H

#include "probes/shared/exercise/exercise.h"

#define SAMPLE_PLACES 64

struct stamp_search {
    uint64_t start, end;
    uint32_t place_bytes; /* at most so much is read at each place, but at least a sector */

    /* Gets each sector that was read. `length` is short at the end of the range. */
    void (*visit)(void *context, const uint8_t *sector, uint64_t offset, size_t length);
    void *context;
};

/* Reads places spread evenly from the first sector to the last, passing over those that fail. */
bool sample_visit(struct exercise *exercise, const struct stamp_search *sampling,
                  struct error *error);

/* Start from {0}. */
struct stamp_sample {
    size_t count;
    struct stamp stamps[SAMPLE_PLACES]; /* the intact ones of `verify` */
    bool saw_stress;
    uint32_t other_version; /* of a stamp that this program cannot read, or 0 */
    uint64_t digest;        /* of all that was read; checkpoints hold it */
    bool has_data;          /* not all of that was blank */
};

/* One stamp from each place of the range. */
bool sample_take(struct exercise *exercise, struct stamp_sample *sample, struct error *error);

uint64_t sample_commonest_run(const struct stamp_sample *sample); /* count > 0 */

/* The run's latest pass, with its commonest target number; both are 0 if it is not there. */
struct stamp sample_latest(const struct stamp_sample *sample, uint64_t run);

/* Whether both hold a stamp of this run that was written to just one target. */
bool samples_overlap(const struct stamp_sample *a, const struct stamp_sample *b, uint64_t run);

#endif
