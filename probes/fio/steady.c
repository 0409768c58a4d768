#include "probes/fio/steady.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/stats/fit.h"
#include "core/stats/interval.h"

struct steady_watch *steady_watch_new(const struct job_spec *spec, struct arena *arena)
{
    struct steady_watch *watch = arena_allocate(arena, 1, sizeof *watch);
    watch->spec = spec;
    watch->capacity = (size_t)(spec->ss_duration / spec->ss_interval);
    for (size_t i = 0; i < STEADY_FIGURES; i++)
        watch->figures[i] = arena_allocate(arena, watch->capacity, sizeof(double));
    return watch;
}

double steady_mean(const struct steady_watch *watch, size_t figure)
{
    return watch->count ? sample_mean(watch->figures[figure], watch->count) : 0;
}

static void judge(struct steady_watch *watch)
{
    const struct steady_rule *rule = &watch->spec->steadystate;
    const double *values = watch->figures[rule->figure], mean = steady_mean(watch, rule->figure);
    double *places = must_allocate(watch->count, sizeof *places), deviation = 0;
    for (size_t i = 0; i < watch->count; i++) {
        places[i] = (double)i;
        deviation = fmax(deviation, fabs(values[i] - mean));
    }
    watch->slope = rule->slope ? fit_line(places, values, NULL, watch->count).slope : 0;
    watch->deviation = rule->slope ? 0 : deviation;
    free(places);
    watch->criterion = watch->slope + watch->deviation;
    if (rule->relative && mean > 0)
        watch->criterion *= 100 / mean;
    /* A disk that has stalled is very steady, and is not what was meant. */
    watch->attained = mean > 0 && fabs(watch->criterion) < rule->limit;
}

static void add_sample(struct steady_watch *watch, struct totals totals, uint64_t now_ns)
{
    const double seconds = (double)(now_ns - watch->last_ns) / 1e9;
    const uint64_t ios = totals.ios - watch->before.ios;
    const double sample[STEADY_FIGURES] = {
        [STEADY_IOPS] = (double)ios / seconds,
        [STEADY_BANDWIDTH] = (double)(totals.bytes - watch->before.bytes) / seconds,
        [STEADY_LATENCY] =
            (double)(totals.latency_ns - watch->before.latency_ns) / (double)max_u64(1, ios)};
    const bool full = watch->count == watch->capacity;
    watch->count += !full;
    for (size_t i = 0; i < STEADY_FIGURES; i++) {
        memmove(watch->figures[i], watch->figures[i] + full, (watch->count - 1) * sizeof(double));
        watch->figures[i][watch->count - 1] = sample[i];
    }
    if (watch->count == watch->capacity)
        judge(watch);
}

bool steady_watch_see(struct steady_watch *watch, struct totals totals, uint64_t now_ns)
{
    if (!watch->next_ns)
        watch->next_ns = now_ns + watch->spec->ss_ramp_time;
    if (watch->attained || now_ns < watch->next_ns)
        return watch->attained;
    if (watch->last_ns && totals.ios >= watch->before.ios)
        add_sample(watch, totals, now_ns);
    watch->before = totals;
    watch->last_ns = now_ns;
    watch->next_ns = max_u64(watch->next_ns + watch->spec->ss_interval, now_ns + 1);
    return watch->attained;
}
