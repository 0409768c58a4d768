/*
 * A probe runs in a child process, under a parent that touches no target: the escort. The kernel
 * lets no process end while it waits for a hung disk, and a process that is killed says nothing.
 * In either case the escort gives the result and the prompt back.
 */
#ifndef STRATA_CLI_ESCORT_ESCORT_H
#define STRATA_CLI_ESCORT_ESCORT_H

#include "probes/run.h"

/* How far the child has come. */
enum stage {
    STAGE_VETTING,   /* the outputs may not be safe to write to */
    STAGE_PREPARING, /* nothing has been written */
    STAGE_RUNNING,
    STAGE_SAVING,
    STAGE_PRINTING,   /* from here on, the escort has no result to give */
    STAGE_TAKEN_OVER, /* by the escort: the child must do nothing more */
};

/* Returns in the child only; in the same process if there can be no child. */
void escort_start(struct run *run, uint64_t timeout_ns);

/* The rest is for the child's main thread, and does nothing where there is no escort. */

void escort_enter(enum stage stage); /* does not return if the escort has taken over */

/* Passes on the targets, and the measurements and warnings that are new. */
void escort_update(const struct run *run);

/* The result is delivered. All that is left is to close the targets, which may hang too. */
void escort_finish(int exit_code);

/* For when a thread is stuck in the kernel: ends at once, releasing nothing. */
_Noreturn void escort_abandon(int exit_code);

#endif
