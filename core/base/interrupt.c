#include "core/base/interrupt.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "core/base/clock.h"

static atomic_int raised;

void interrupt_raise(int signal_number)
{
    atomic_store(&raised, signal_number);
}

int interrupt_signal(void)
{
    return atomic_load_explicit(&raised, memory_order_relaxed);
}

/* The signal is pending before any thread runs again, so none can miss it, as with a handler. */
uint64_t interrupt_resumed_ns(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t resumed_ns, asked_ns;
    sigset_t signals;
    int taken;
    pthread_mutex_lock(&lock);
    const bool continued = sigpending(&signals) == 0 && sigismember(&signals, SIGCONT) == 1;
    const uint64_t now_ns = clock_now(clock_real());
    if (continued) {
        sigemptyset(&signals);
        sigaddset(&signals, SIGCONT);
        sigwait(&signals, &taken);
        /* timeout(1) follows its signal with SIGCONT, though nothing was stopped. */
        if (!interrupt_signal() || now_ns - asked_ns > NS_PER_S)
            resumed_ns = now_ns;
    }
    asked_ns = now_ns;
    const uint64_t latest_ns = resumed_ns;
    pthread_mutex_unlock(&lock);
    return latest_ns;
}
