/* Commands for the user to paste. None carries --force: its disk may be another one by then. */
#ifndef STRATA_PROBES_SHARED_COMMAND_H
#define STRATA_PROBES_SHARED_COMMAND_H

#include "core/base/options.h"
#include "core/base/text.h"

/* Each adds a space and then its words, quoted for the shell where they need to be. */
void command_add_word(struct text *command, const char *word);

/* A disk goes by a name that outlasts a reboot, if it has one. */
void command_add_target(struct text *command, const char *path);

/* Of a disk's links in /dev: one that is named after its content goes when that is overwritten. */
bool is_stable_link(const char *link);

void command_add_number(struct text *command, const char *option, struct number number);
void command_add_time(struct text *command, const char *option, uint64_t time_ns);

#endif
