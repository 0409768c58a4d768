/* The command that is run while watching. */
#ifndef STRATA_PROBES_WATCH_COMMAND_H
#define STRATA_PROBES_WATCH_COMMAND_H

#include <sys/types.h>

#include "core/base/error.h"

struct command {
    pid_t pid;
    bool ended;
    int status; /* as a shell gives it: the exit code, or 128 and the signal */
};

/* No shell is involved. With `spare_stdout`, what the command prints goes to stderr. */
bool command_start(struct command *command, char *const *words, bool spare_stdout,
                   struct error *error);

bool command_has_ended(struct command *command);

/* Passes on the signal that interrupted strata, unless the command ends by itself, and waits a
 * little. */
void command_interrupt(struct command *command, int signal_number);

#endif
