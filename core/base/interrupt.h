/* The process-wide request to stop. cli/ raises it from its signal handler. */
#ifndef STRATA_CORE_BASE_INTERRUPT_H
#define STRATA_CORE_BASE_INTERRUPT_H

#include <stdint.h>

void interrupt_raise(int signal_number); /* async-signal-safe; 0 clears it */
int interrupt_signal(void);              /* 0 if there was none */

/*
 * When the process last went on after being stopped (Ctrl-Z, SIGSTOP), by the real clock; 0 if
 * never. Any thread may ask, once the first has blocked SIGCONT for all.
 */
uint64_t interrupt_resumed_ns(void);

#endif
