/* The process-wide request to stop. cli/ raises it from its signal handler. */
#ifndef STRATA_CORE_BASE_INTERRUPT_H
#define STRATA_CORE_BASE_INTERRUPT_H

void interrupt_raise(int signal_number); /* async-signal-safe; 0 clears it */
int interrupt_signal(void);              /* 0 if there was none */

#endif
