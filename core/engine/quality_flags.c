/* Holding a measurement against the system's own account of it. */
#include "core/engine/measure.h"

#include <math.h>
#include <string.h>

#include "core/base/memory.h"

#define SEEN_SHARE 0.9    /* of the bytes moved, which the device must have counted */
#define FOREIGN_SHARE 0.1 /* of our bytes, which others may move unremarked */
#define CPU_BOUND_SHARE 0.9
#define DEPTH_SHARE 0.7
#define RATE_SHARE 0.98
#define NOISY_MARGIN 0.05

static bool counters_see(const struct measurement *m, const struct route *route)
{
    return m->device.known && !route->traits.uncounted;
}

static uint64_t seen_bytes(const struct measurement *m)
{
    return min_u64(m->device.read_bytes, m->read_bytes) +
           min_u64(m->device.write_bytes, m->write_bytes);
}

bool served_from_memory(const struct measurement *m, const struct route *route)
{
    if (route->traits.no_io || m->bytes == 0)
        return false;
    if (!counters_see(m, route))
        return route->traits.cached || route->target->cache_reason[0];
    return (double)seen_bytes(m) < SEEN_SHARE * (double)(m->read_bytes + m->write_bytes);
}

static uint64_t excess(uint64_t counted, uint64_t ours)
{
    return counted > ours ? counted - ours : 0;
}

/* Read-ahead, and a filesystem's journal and metadata, are our own doing and not counted. */
static uint64_t foreign_bytes(const struct measurement *m, const struct route *route)
{
    const bool counted = !route->traits.uncounted, cached = route->traits.cached;
    const bool journalled = m->write_bytes > 0 && (cached || route->target->kind != TARGET_DISK);
    return m->device.neighbour_bytes +
           (cached ? 0 : excess(m->device.read_bytes, counted ? m->read_bytes : 0)) +
           (journalled ? 0 : excess(m->device.write_bytes, counted ? m->write_bytes : 0));
}

static bool is_busy(const struct measurement *m, const struct route *route)
{
    const double allowed = FOREIGN_SHARE * (double)(m->read_bytes + m->write_bytes);
    return m->device.known && (double)foreign_bytes(m, route) > fmax(allowed, 128 * KIB);
}

uint32_t quality_flags_of(const struct measurement *measurement, const struct workload *workload,
                          const struct route *route)
{
    const struct measurement *m = measurement;
    if (m->ios == 0)
        return 0;
    uint32_t flags = measurement_margin(m) > NOISY_MARGIN ? QUALITY_NOISY : 0;
    if (workload->rate && measurement_iops(m) < RATE_SHARE * (double)workload->rate)
        flags |= QUALITY_RATE;
    if (route->traits.no_io)
        return flags;
    if (served_from_memory(m, route) || (m->bytes > 0 && route->target->cache_reason[0]))
        flags |= QUALITY_CACHED;
    if (is_busy(m, route))
        flags |= QUALITY_BUSY;
    if (workload->rate) /* a paced run is meant to idle, and spins to keep time */
        return flags;
    if (m->busiest_thread > CPU_BOUND_SHARE)
        flags |= QUALITY_CPU_BOUND;
    if (m->depth > 1 && m->achieved_depth < DEPTH_SHARE * m->depth * m->threads)
        flags |= QUALITY_DEPTH;
    return flags;
}

static void explain_cached(struct text *text, const struct measurement *m,
                           const struct route *route)
{
    const char *reason = route->target->cache_reason;
    if (*reason)
        text_add(text, "%s, so this times memory rather than a disk", reason);
    else if (!counters_see(m, route))
        text_add(text, "requests went through the page cache, and no device counters can show how "
                       "many reached a disk");
    else
        text_add(text,
                 "the device saw %s of the %s moved, so this times memory rather than the disk",
                 show_bytes(seen_bytes(m)).text, show_bytes(m->read_bytes + m->write_bytes).text);
    if (route->traits.cached && !*reason)
        text_add(text, ". An uncached backend, such as direct, avoids the page cache");
}

static void explain(struct text *text, enum quality_flag flag, const struct measurement *m,
                    const struct route *route)
{
    if (flag == QUALITY_CACHED)
        explain_cached(text, m, route);
    else if (flag == QUALITY_BUSY)
        text_add(text,
                 "the disk moved %s more than strata asked for: something else is using it, or "
                 "requests were retried",
                 show_bytes(foreign_bytes(m, route)).text);
    else if (flag == QUALITY_CPU_BOUND)
        text_add(text, "a thread was on the processor %s of the time; more --threads may go faster",
                 show(UNIT_FRACTION, fmin(1, m->busiest_thread)).text);
    else if (flag == QUALITY_DEPTH)
        text_add(text, "%.1f requests were in flight on average, not %u%s", m->achieved_depth,
                 m->depth * m->threads,
                 served_from_memory(m, route) ? "; the cache serves one at a time" : "");
    else if (flag == QUALITY_NOISY)
        text_add(text, "the rate is known only to within %s; a longer --time narrows that",
                 show(UNIT_FRACTION, measurement_margin(m)).text);
    else
        text_add(text, "only %s requests a second were done, fewer than --rate asked for",
                 show(UNIT_PER_S, measurement_iops(m)).text);
}

static bool flagged_before(const struct result *result, size_t target, const char *code)
{
    const json_t *measurements = result_part(result, "measurements");
    for (size_t i = 0; i + 1 < json_array_size(measurements); i++) {
        const json_t *earlier = json_array_get(measurements, i);
        const json_t *flags = json_object_get(earlier, "flags");
        for (size_t j = 0; j < json_array_size(flags); j++)
            if (json_get_number(earlier, "target") == (double)target &&
                strcmp(json_as_text(json_array_get(flags, j)), code) == 0)
                return true;
    }
    return false;
}

json_t *record_measurement(struct result *result, const struct measurement *measurement,
                           const struct route *route, uint32_t flags)
{
    static const char *const codes[] = {"cached", "busy", "cpu-bound", "depth", "noisy", "rate"};
    json_t *object = result_add_measurement(result, measurement);
    if (route->traits.uncounted || route->traits.no_io)
        json_put(object, "device", json_null());
    for (uint32_t i = 0; i < COUNT_OF(codes); i++) {
        if (!(flags >> i & 1))
            continue;
        json_push(json_object_get(object, "flags"), json_text(codes[i]));
        if (flagged_before(result, measurement->target, codes[i]))
            continue;
        struct text text = {0};
        explain(&text, (enum quality_flag)(1U << i), measurement, route);
        result_warn(result, codes[i], "%s: %s", route->target->path, text_string(&text));
        text_free(&text);
    }
    return object;
}
