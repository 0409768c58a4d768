/*
 * What verify, stress and scan share: one target, and everything found on it. Threads write
 * findings here as they make them, so that a hang loses none.
 */
#ifndef STRATA_PROBES_EXERCISE_EXERCISE_H
#define STRATA_PROBES_EXERCISE_EXERCISE_H

#include <pthread.h>

#include "core/engine/run_context.h"
#include "core/engine/workload.h"
#include "probes/exercise/damage.h"
#include "probes/exercise/surface.h"

#define NO_OFFSET UINT64_MAX

struct exercise_setup {
    const struct run_context *context;
    struct job job;
    uint32_t record_bytes; /* of the largest request */
    uint32_t depth;        /* of each thread */
    uint32_t threads;
    uint64_t max_errors; /* 0: no limit */
    bool every_sector;   /* never step over a dead region */
};

struct exercise {
    struct exercise_setup setup;
    uint32_t pass; /* of `verify`; changes only between thread groups */

    /* The lock guards all that follows, and is never held across I/O. */
    pthread_mutex_t lock;
    struct ledger ledger;
    struct surface surface;
    _Atomic uint64_t errors;
    uint64_t checked_bytes;
    uint64_t failed_requests;
    struct error first_failure;
    _Atomic uint64_t witnesses[2]; /* the first and the latest offset that answered, or NO_OFFSET */
};

struct exercise *exercise_create(const struct exercise_setup *setup);
void exercise_free(struct exercise *exercise); /* takes NULL */

/* The setup as a job, still without a source. */
struct job exercise_job(const struct exercise_setup *setup, const char *name, enum load load);

/* The unit that errors are narrowed to. */
uint32_t exercise_sector_bytes(const struct exercise_setup *setup);

static inline uint64_t exercise_end(const struct exercise *exercise)
{
    return exercise->setup.job.offset + exercise->setup.job.length;
}

/* Whether --max-errors has been reached. */
static inline bool exercise_is_full(const struct exercise *exercise)
{
    return exercise->setup.max_errors != 0 && exercise->errors >= exercise->setup.max_errors;
}

/* Records damage as one more error. False, and nothing is recorded, if the exercise is full. */
bool exercise_note(struct exercise *exercise, const struct damage *damage);

/* Records damage that carries on from the last error. */
void exercise_note_more(struct exercise *exercise, const struct damage *damage);

#endif
