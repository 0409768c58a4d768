/*
 * Preloaded, it simulates a disk whose reads take READ_US, by a clock that the host cannot disturb.
 * strata reads without the C library, but at depth 1 it looks at the clock once for each read.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static _Atomic uint64_t now_us = 1000000;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the headers' are reserved
int clock_gettime(clockid_t id, struct timespec *time)
{
    if (id != CLOCK_MONOTONIC)
        return REAL(clock_gettime)(id, time);
    const char *step = getenv("READ_US");
    now_us += step ? strtoull(step, NULL, 10) : 1;
    const uint64_t us = now_us;
    *time = (struct timespec){(time_t)(us / 1000000), (long)(us % 1000000 * 1000)};
    return 0;
}

int nanosleep(const struct timespec *time, struct timespec *left)
{
    now_us += (uint64_t)time->tv_sec * 1000000 + (uint64_t)time->tv_nsec / 1000;
    return REAL(nanosleep)(time, left);
}

/* Keeps strata from reading the processor's counter in place of that clock. */
FILE *fopen64(const char *path, const char *mode)
{
    return REAL(fopen64)(strstr(path, "current_clocksource") ? "/dev/null" : path, mode);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
