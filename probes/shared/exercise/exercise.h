/*
 * What verify, stress and scan share: one target, and everything found on it. Threads write
 * findings here as they make them, so that a hang loses none.
 */
#ifndef STRATA_PROBES_SHARED_EXERCISE_EXERCISE_H
#define STRATA_PROBES_SHARED_EXERCISE_EXERCISE_H

#include <pthread.h>

#include "core/base/text.h"
#include "core/engine/run_context.h"
#include "core/engine/workload.h"
#include "probes/shared/exercise/damage.h"
#include "probes/shared/exercise/surface.h"

#define NO_OFFSET UINT64_MAX
#define PHASES_MAX 2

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
    const char *check;   /* the name of the one that each target must pass */
};

/* Where an exercise is reported, and what that leaves for the closing lines. */
struct exercise_report {
    json_t *findings; /* the result's own; or in a batch, this target's entry */
    json_t *summary;  /* in a batch, its sentences; else NULL */
    bool hidden;      /* it gets no views */

    bool complete;
    bool cached;                                  /* the last reads came from memory */
    bool shared;                                  /* others used the disk meanwhile */
    double bytes_per_s;                           /* of all its phases together */
    const struct measurement *phases[PHASES_MAX]; /* NULL for one that moved nothing */
    uint64_t run;
    bool run_was_found;                      /* on the target, for want of --seed */
    bool may_be_unwritten;                   /* its damage is where that run may never have come */
    char remark[64];                         /* such as "3 passes" */
    struct text command;                     /* that carries on */
    const char *command_key, *command_title; /* NULL if there is none */
    const json_t *bug_report;                /* its lines, shown last for a target alone; or NULL */
};

/* Notes the findings and the exerciser's state in the checkpoint. No request may be in flight. */
struct exercise_keeper {
    void (*keep)(void *context, bool at_once); /* `at_once`: on the disk before it returns */
    void *context;
    uint64_t every_ns;
};

struct exercise {
    struct exercise_setup setup;
    uint32_t pass; /* of `verify`; changes only between thread groups */
    uint64_t start_ns;
    uint64_t old_signature; /* see struct permission */
    bool numbered;          /* its stamps say which of several targets they were for */
    struct exercise_report report;
    struct exercise_keeper keeper; /* all zeros if nothing is kept */
    uint64_t first_digest;         /* of its sample, before the run wrote anything */
    bool resumed;                  /* from a checkpoint, which has set the exerciser's state */

    /* The lock guards all that follows, and is never held across I/O. */
    pthread_mutex_t lock;
    struct ledger ledger;
    struct surface surface;
    _Atomic uint64_t errors;
    uint64_t checked_bytes;
    uint64_t failed_requests;
    struct error first_failure;
    char restored_code[32];        /* of that, after a resume */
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

static inline size_t exercise_target(const struct exercise *exercise)
{
    return exercise->setup.job.target_index;
}

static inline bool exercise_is_clean(const struct exercise *exercise)
{
    return exercise->ledger.count == 0 && exercise->failed_requests == 0;
}

static inline void exercise_keep(const struct exercise *exercise, bool at_once)
{
    if (exercise->keeper.keep)
        exercise->keeper.keep(exercise->keeper.context, at_once);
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
