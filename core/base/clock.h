/* Monotonic time. Everything timed takes a clock, so that tests can run in virtual time. */
#ifndef STRATA_CORE_BASE_CLOCK_H
#define STRATA_CORE_BASE_CLOCK_H

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

struct clock {
    uint64_t (*now_ns)(const struct clock *clock); /* never 0 */
    void (*sleep_until)(const struct clock *clock, uint64_t wake_ns);
};

/* Sleeps overshoot by about this much, which would count against the device in a paced run. */
#define USUAL_OVERSLEEP_NS (100 * NS_PER_US)

/* Before the first clock_real, on a system where that or CLOCK_MONOTONIC will not do. */
void clock_adapt(clockid_t id, uint64_t oversleep_ns);

/* The cheapest trustworthy clock of this machine. The first call may take a millisecond. */
const struct clock *clock_real(void);

/* As sleep_until, but it never spins, and so wakes a little late. */
void clock_doze(const struct clock *clock, uint64_t wake_ns);

static inline uint64_t clock_now(const struct clock *clock)
{
    return clock->now_ns(clock);
}

static inline struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / NS_PER_S), .tv_nsec = (long)(ns % NS_PER_S)};
}

static inline uint64_t timeval_ns(struct timeval time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

#endif
