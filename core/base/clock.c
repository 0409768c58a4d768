#include "core/base/clock.h"

#include <pthread.h>
#include <time.h>

#include "core/base/clock_source.h"

/* Sleeps overshoot by about this much, which would count against the device in a paced run. */
#define SPIN_NS (100 * NS_PER_US)

static uint64_t system_now_ns(const struct clock *clock)
{
    (void)clock;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static void sleep_until(const struct clock *clock, uint64_t wake_ns)
{
    for (uint64_t now_ns = clock_now(clock); now_ns < wake_ns; now_ns = clock_now(clock)) {
        if (wake_ns - now_ns > SPIN_NS) {
            const struct timespec nap = timespec_of(wake_ns - now_ns - SPIN_NS);
            nanosleep(&nap, NULL);
        }
    }
}

static struct clock real = {system_now_ns, sleep_until};

static void choose_source(void)
{
    clock_use_counter(&real);
}

const struct clock *clock_real(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_source);
    return &real;
}
