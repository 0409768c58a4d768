/*
 * What verify, stress and scan share: one target, and everything found on it. Threads write
 * findings here as they make them, so that a hang loses none.
 */
#ifndef STRATA_PROBES_EXERCISE_EXERCISE_H
#define STRATA_PROBES_EXERCISE_EXERCISE_H

#include <pthread.h>

#include "core/base/text.h"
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
    uint32_t targets;    /* of the run, which share its memory; 0 is as 1 */
    uint64_t repeat_ns;  /* --time: whole passes are repeated for so long */
};

/* What an exerciser's report leaves for the closing lines. */
struct outcome {
    bool complete;
    bool cached;         /* the last reads came from memory */
    double bytes_per_s;  /* of all its phases together */
    uint64_t found_run;  /* that was taken from the target, not from --seed; or 0 */
    char remark[64];     /* such as "3 passes" */
    struct text command; /* that carries on */
    const char *command_key, *command_title; /* NULL if there is none */
};

struct exercise {
    struct exercise_setup setup;
    uint32_t pass; /* of `verify`; changes only between thread groups */
    uint64_t start_ns;
    struct outcome outcome;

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

/* A target's part of what one alone may have. Past 32 targets it shrinks no further. */
uint64_t exercise_share(const struct exercise_setup *setup, uint64_t whole);

/* Of repeat_ns. It is 0 once there is an error: a target that has failed needs no more passes. */
uint64_t exercise_time_left_ns(const struct exercise *exercise);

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
