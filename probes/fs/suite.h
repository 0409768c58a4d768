/* What the five workloads share: directories to work in, trials, and timing phases in a thread
 * group. */
#ifndef STRATA_PROBES_FS_SUITE_H
#define STRATA_PROBES_FS_SUITE_H

#include "probes/fs/cache.h"
#include "probes/fs/phase.h"
#include "probes/fs/work_dir.h"
#include "probes/shared/rounds.h"

#define WORK_DIRS_LIMIT 16
#define SUITE_SHARED (TAKES_RUN | TAKES_OUTPUT)

/* It comes first in each probe's state, where SUITE_OPTIONS expects it. */
struct suite {
    bool classic;
    struct number trials;

    struct run *run;
    json_t *options; /* owned: those of the command's own that shape its phases; or NULL */
    bool read_only;  /* works in the directories themselves, and makes nothing */

    /* Several directories take turns, and each has its own phases. */
    struct work_dir compared[WORK_DIRS_LIMIT];
    size_t compared_count; /* 0 if the run has only one */
    size_t turn;           /* whose it is, or was last */
    struct rounds rounds;
    struct phase *all_phases;

    /* Those of the turn. Only PostMark's locations make more than one directory. */
    struct work_dir dirs[WORK_DIRS_LIMIT];
    size_t dir_count;
    struct phase *phases;
    size_t phase_count;
    char where[40];
    bool contradicted;   /* the storage stalled, so nothing is concluded from the phases' times */
    size_t phases_timed; /* in all trials, for the progress line */
    struct residence evicted; /* what the last eviction left */
};

#define SUITE_OPTIONS(classic_help)                                                                \
    {.name = "classic",                                                                            \
     .type = OPTION_FLAG,                                                                          \
     .field = offsetof(struct suite, classic),                                                     \
     .help = (classic_help)},                                                                      \
    {                                                                                              \
        .name = "trials", .type = OPTION_COUNT, .field = offsetof(struct suite, trials),           \
        .value_name = "N", .least = 1, .most = TRIALS_MAX,                                         \
        .help = "Run it all N times; three or more give intervals (default 1; 6 to 20 to compare)" \
    }

#define SUITE_COMPARES                                                                             \
    "\nSeveral directories take turns, and are compared with the first as by strata compare."

/* For `plan`: directories to compare, or one. Each needs room for `bytes`, unless read-only. */
bool suite_plan(struct suite *suite, struct run *run, const char *const *paths, size_t count,
                uint64_t bytes, struct error *error);

static inline const char *const *run_operands(const struct run *run)
{
    return (const char *const *)run->operands;
}

/* For `plan`'s sentences: the path, or "each of the 3 directories". */
const char *suite_where(struct suite *suite);

/* Makes it the turn of one of the compared directories. */
void suite_select(struct suite *suite, size_t turn);

/* Replaces the phases with `count` blank ones. */
void suite_reset_phases(struct suite *suite, size_t count);
struct phase *suite_name_phase(struct suite *suite, size_t index, const char *name,
                               enum phase_kind kind, const char *noun);

/* A probe's `release`. */
void suite_release(struct run *run);

/*
 * Calls `trial` --trials times for each directory, each time with the directories freshly opened,
 * and cleans up however it ends. An interrupt is no failure here.
 */
bool suite_repeat(struct suite *suite, bool (*trial)(void *state, struct error *error),
                  struct error *error);

/* The steps of a trial. `work` is given the probe's state. Each is false after an interrupt too. */
bool suite_time(struct suite *suite, struct phase *phase, work_function *work, struct error *error);
bool suite_untimed(struct suite *suite, const char *activity, work_function *work,
                   struct error *error);

/* Flushes the directories and drops their files' pages, unless the original did not. */
bool suite_evict(struct suite *suite, struct error *error);

/* For `work`: writes out the directories' filesystems. */
bool suite_sync(const struct suite *suite, struct fs_worker *worker, struct error *error);

/* For `work`: closes a file, after a flush if it was `written` and the suite is not classic. */
bool suite_finish_file(const struct suite *suite, struct fs_worker *worker, int descriptor,
                       bool written, struct error *error);

#endif
