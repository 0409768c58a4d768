/*
 * A probe runs in a child process, under a parent that touches no target: the supervisor. The
 * kernel lets no process end while it waits for a hung disk, and a process that is killed says
 * nothing. In either case the supervisor gives the result and the prompt back.
 */
#ifndef STRATA_CLI_SUPERVISOR_SUPERVISOR_H
#define STRATA_CLI_SUPERVISOR_SUPERVISOR_H

#include "probes/run/run.h"

/* How far the child has come. */
enum child_state {
    CHILD_VETTING,   /* the outputs may not be safe to write to */
    CHILD_PREPARING, /* nothing has been written */
    CHILD_RUNNING,
    CHILD_SAVING,
    CHILD_PRINTING,   /* from here on, the supervisor has no result to give */
    CHILD_TAKEN_OVER, /* by the supervisor: the child must do nothing more */
};

/* Returns in the child only; in the same process if there can be no child. */
void supervisor_start(struct run *run, uint64_t timeout_ns);

/* The rest is for the child's main thread, and does nothing where there is no supervisor. */

void supervisor_enter(
    enum child_state state); /* does not return if the supervisor has taken over */

/* Passes on the targets, checks and events, and the measurements and warnings that are new. */
void supervisor_update(const struct run *run);

/* The same for the events, from one thread at a time, which may be any. */
void supervisor_share_events(const json_t *events);

/* The result is delivered. All that is left is to close the targets, which may hang too. */
void supervisor_finish(int exit_code);

/* For when a thread is stuck in the kernel: ends at once, releasing nothing. */
_Noreturn void supervisor_abandon(int exit_code);

#endif
