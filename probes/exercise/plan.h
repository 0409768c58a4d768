/* From a run's arguments to an exercise, and back to a command that carries it on. */
#ifndef STRATA_PROBES_EXERCISE_PLAN_H
#define STRATA_PROBES_EXERCISE_PLAN_H

#include "probes/exercise/exerciser.h"
#include "probes/probe.h"

#define EXERCISE_OPTION_GROUPS                                                                     \
    (TAKES_BACKEND | TAKES_RECORD | TAKES_QUEUE | TAKES_RANGE | TAKES_TIME | TAKES_LOG |           \
     TAKES_RUN | TAKES_OUTPUT)

/* Sets the run context and the job for one target. The first step, in `plan` as in `run`. */
bool plan_route(struct run *run, size_t subject, struct exercise_setup *setup, struct error *error);

/* The second: `setup` holds the probe's defaults, which the options override. */
bool plan_queues(const struct run *run, struct exercise_setup *setup, struct error *error);

/* The most that keeps the buffers of all targets, at the setup's depth, within a fixed amount. */
uint64_t plan_record_room(const struct exercise_setup *setup);

/* About 1 MiB if there is room, in whole sectors of both the target and the stamp. */
uint32_t plan_default_record(const struct exercise_setup *setup);

/* Adds one word to a command, quoted for the shell where it needs to be. */
void command_add_word(struct text *command, const char *word);

/*
 * Begins the outcome's command, which becomes the finding `key` and is shown under `title`, with
 * the target and the options for how requests travel.
 */
struct text *command_begin(struct exercise *exercise, const struct run *run, const char *probe,
                           const char *key, const char *title);
void command_add_number(struct text *command, const char *option, struct number number);
void command_add_range(struct text *command, const struct run *run);
void command_add_consent(struct text *command, const struct run *run);
void command_add_time(struct text *command, uint64_t time_ns);

#endif
