#include "core/base/clock.h"

#include <pthread.h>
#include <time.h>

#include "core/base/clock_source.h"

static clockid_t system_id = CLOCK_MONOTONIC;
static uint64_t spin_ns = USUAL_OVERSLEEP_NS;

void clock_adapt(clockid_t id, uint64_t oversleep_ns)
{
    system_id = id;
    spin_ns = oversleep_ns;
}

static uint64_t system_now_ns(const struct clock *clock)
{
    (void)clock;
    struct timespec now;
    clock_gettime(system_id, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static void sleep_until(const struct clock *clock, uint64_t wake_ns)
{
    for (uint64_t now_ns = clock_now(clock); now_ns < wake_ns; now_ns = clock_now(clock)) {
        if (wake_ns - now_ns > spin_ns) {
            const struct timespec nap = timespec_of(wake_ns - now_ns - spin_ns);
            nanosleep(&nap, NULL);
        }
    }
}

static struct clock real = {system_now_ns, sleep_until};

void clock_doze(const struct clock *clock, uint64_t wake_ns)
{
    const uint64_t now_ns = clock_now(clock);
    const struct timespec nap = timespec_of(wake_ns > now_ns ? wake_ns - now_ns : 0);
    if (clock == &real)
        nanosleep(&nap, NULL);
    else
        clock->sleep_until(clock, wake_ns);
}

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
