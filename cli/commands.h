/* The commands and their options, for parsing, --help, the manual page and completion. */
#ifndef STRATA_CLI_COMMANDS_H
#define STRATA_CLI_COMMANDS_H

#include "probes/probe.h"

/* It has no plan or run: it measures nothing, and cli/ carries it out. */
extern const struct probe report_command;

/* Both give NULL past the last. A command's own options come first, and hide shared ones. */
const struct probe *command_at(size_t index);
const struct option_spec *command_option_at(const struct probe *command, size_t index);

/* The heading over a group of commands, at the first of them; else NULL. */
const char *command_question_at(size_t index);

const struct probe *command_named(const char *name);

/* The structure that one of the command's options fills. */
void *option_home(const struct option_spec *option, struct run *run);

#endif
