#include "core/base/thread.h"

#include <signal.h>

#define HELPER_STACK_BYTES (256 * 1024)

int thread_start(pthread_t *thread, size_t stack_bytes, void *(*work)(void *argument),
                 void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    const int number = pthread_create(thread, &attributes, work, argument);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return number;
}

bool thread_start_helper(pthread_t *thread, void *(*work)(void *argument), void *argument)
{
    return thread_start(thread, HELPER_STACK_BYTES, work, argument) == 0;
}
