/* The process itself: its standard streams, its signals, and getting out of a hang. */
#ifndef STRATA_CLI_PROCESS_H
#define STRATA_CLI_PROCESS_H

void process_prepare(void);

/*
 * A thread that waits for a hung disk cannot be killed, and its process cannot end. So a run on a
 * disk goes on in a child, and the parent, which touches no disk, is free to give the prompt back.
 * Returns in the child only; in the same process if there can be no child.
 */
void process_escort(void);

/* For when a thread is stuck in the kernel: ends at once, releasing nothing. */
_Noreturn void process_abandon(int exit_code);

#endif
