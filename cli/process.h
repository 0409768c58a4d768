/* The process itself: its standard streams and its signals. */
#ifndef STRATA_CLI_PROCESS_H
#define STRATA_CLI_PROCESS_H

#include <sys/types.h>

void process_prepare(void);

/* For the supervisor: the signals that stop a run, SIGUSR1 and SIGUSR2. 0 passes them to nobody. */
void process_pass_signals_to(pid_t process);

#endif
