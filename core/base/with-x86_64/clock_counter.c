/*
 * The time-stamp counter costs half of what clock_gettime does, which shows against a cached
 * read of 200 ns. It is used only where the kernel itself keeps time by it.
 */
#include "core/base/clock_source.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define SCALE_BITS 32

__extension__ typedef unsigned __int128 uint128;

static uint64_t ns_per_tick_scaled;

static uint64_t counter_now_ns(const struct clock *clock)
{
    (void)clock;
    return (uint64_t)((uint128)__builtin_ia32_rdtsc() * ns_per_tick_scaled >> SCALE_BITS);
}

static bool kernel_trusts_counter(void)
{
    FILE *file = fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
    if (!file)
        return false;
    char name[16];
    const bool trusted = fgets(name, sizeof name, file) && strcmp(name, "tsc\n") == 0;
    fclose(file);
    return trusted;
}

struct sighting {
    uint64_t ticks, ns, doubt_ns;
};

/* Both clocks at one instant: the tightest of several tries, since any may be interrupted. */
static struct sighting sight(const struct clock *system)
{
    struct sighting best = {.doubt_ns = UINT64_MAX};
    for (int i = 0; i < 16; i++) {
        const uint64_t before_ns = clock_now(system);
        const uint64_t ticks = __builtin_ia32_rdtsc();
        const uint64_t doubt_ns = clock_now(system) - before_ns;
        if (doubt_ns < best.doubt_ns)
            best = (struct sighting){ticks, before_ns + doubt_ns / 2, doubt_ns};
    }
    return best;
}

void clock_use_counter(struct clock *clock)
{
    if (!kernel_trusts_counter())
        return;
    /* A span of 10,000 times the doubt gives the rate to 0.01%. */
    const struct sighting first = sight(clock);
    const uint64_t span_ns = 10000 * first.doubt_ns + 200 * NS_PER_US;
    if (span_ns > 3 * NS_PER_MS)
        return;
    clock->sleep_until(clock, first.ns + span_ns);
    const struct sighting last = sight(clock);
    if (last.ticks <= first.ticks)
        return;
    ns_per_tick_scaled =
        (uint64_t)(((uint128)(last.ns - first.ns) << SCALE_BITS) / (last.ticks - first.ticks));
    clock->now_ns = counter_now_ns;
}
