/* Starting threads. They take no signals, which are the main thread's. */
#ifndef STRATA_CORE_BASE_THREAD_H
#define STRATA_CORE_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* Returns 0, or an errno value. */
int thread_start(pthread_t *thread, size_t stack_bytes, void *(*work)(void *argument),
                 void *argument);

/* With a small stack, for one that does no I/O to a target. */
bool thread_start_helper(pthread_t *thread, void *(*work)(void *argument), void *argument);

#endif
