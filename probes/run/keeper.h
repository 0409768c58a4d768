/*
 * The keeper: a process that puts the settings back when the measuring process is done, dead or
 * given up on. It has a session of its own and takes no signal, so it outlives the supervisor too;
 * and since a write to a hung disk's settings blocks, it is the one that waits for the disk.
 */
#ifndef STRATA_PROBES_RUN_KEEPER_H
#define STRATA_PROBES_RUN_KEEPER_H

#include "core/result/result.h"
#include "drivers/tuning/logbook.h"

/* Before the supervisor forks. Without it the rest does nothing. */
void keeper_prepare(void);

/* In the supervisor, once it has forked: else the measuring process cannot see the keeper end. */
void keeper_stand_aside(void);

/* In the measuring process, before it opens a target. */
void keeper_start(void);

struct logbook *keeper_logbook(void); /* NULL if there is none */

/* Adds the commands that restore the whole logbook, for when the keeper is killed too. */
void keeper_announce(struct text *out);

/* In either process: has all put back, and says in the result how that went. */
void keeper_finish(struct result *result);

/* Adds the shell's command that gives an entry this value. */
void command_add_setting(struct text *command, const struct logbook_entry *entry,
                         const char *value);

#endif
