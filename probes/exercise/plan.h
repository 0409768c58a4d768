/* From a run's arguments to an exercise, and back to a command that carries it on. */
#ifndef STRATA_PROBES_EXERCISE_PLAN_H
#define STRATA_PROBES_EXERCISE_PLAN_H

#include "probes/exercise/exercise.h"
#include "probes/probe.h"

#define EXERCISE_OPTION_GROUPS                                                                     \
    (TAKES_BACKEND | TAKES_RECORD | TAKES_QUEUE | TAKES_RANGE | TAKES_LOG | TAKES_RUN |            \
     TAKES_OUTPUT)

/* Sets the run context and the job for the run's one target. The first step, in `plan` as in `run`.
 */
bool plan_route(struct run *run, struct exercise_setup *setup, struct error *error);

/* The second: `setup` holds the probe's defaults, which the options override. Checks them all. */
bool plan_queues(const struct run *run, struct exercise_setup *setup, struct error *error);

/* About 1 MiB, in whole sectors of both the target and the stamp. */
uint32_t plan_default_record(const struct exercise_setup *setup);

/* Adds one word to a command, quoted for the shell where it needs to be. */
void command_add_word(struct text *command, const char *word);

/* Begins a command with the run's target, and the options for how requests travel. */
void command_begin(struct text *command, const char *probe, const struct run *run,
                   const struct exercise_setup *setup);
void command_add_number(struct text *command, const char *option, struct number number);
void command_add_range(struct text *command, const struct run *run);
void command_add_consent(struct text *command, const struct run *run);

/* Shows the command under `title`, makes it the finding `key`, and frees it. */
void command_offer(struct text *command, const char *key, const char *title, struct result *result);

#endif
