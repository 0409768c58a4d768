/* Holding a measurement against the system's own account of it. */
#include "core/engine/quality_flags.h"

#include <math.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/result/phases.h"
#include "core/stats/rules.h"

#define FOREIGN_SHARE 0.1 /* of our bytes, which others may move unremarked */
#define DEPTH_SHARE 0.7
#define RATE_SHARE 0.98
#define NOISY_MARGIN 0.05
#define TICKED_LEAST_NS 1e8           /* a shorter span holds too few of the system's ticks */
#define LARGE_RECORD_BYTES (64 * KIB) /* from here on, people think in bytes a second */

static bool counters_see(const struct measurement *m, const struct route *route)
{
    return m->device.known && !route->traits.uncounted;
}

static uint64_t seen_bytes(const struct measurement *m)
{
    return min_u64(m->device.read_bytes, m->read_bytes) +
           min_u64(m->device.write_bytes, m->write_bytes);
}

/* Whether a volume served many of its reads without its disks. */
static bool volume_answered(const struct measurement *m, const struct route *route)
{
    const uint64_t taken = min_u64(m->device.read_bytes, m->read_bytes);
    return counters_see(m, route) && m->device.stacked && !m->had_errors &&
           is_cached((double)m->device.bottom.read_bytes / (double)taken, CACHED_IN_PART);
}

bool served_from_memory(const struct measurement *m, const struct route *route)
{
    if (route->traits.no_io || m->bytes == 0)
        return false;
    if (!counters_see(m, route))
        return route->traits.cached || route->target->cache_reason[0];
    return is_cached((double)seen_bytes(m) / (double)(m->read_bytes + m->write_bytes),
                     CACHED_IN_PART);
}

static uint64_t excess(uint64_t seen, uint64_t ours)
{
    return seen > ours ? seen - ours : 0;
}

/* A volume counts a retried request again with each of its pieces; its disks see it at most twice.
 */
static uint64_t counted(const struct measurement *m, const struct route *route, uint64_t top,
                        uint64_t bottom)
{
    return route->traits.counted_twice && m->device.stacked ? min_u64(top, bottom) : top;
}

/* Older kernels count passthrough commands too, in which case just our own bytes show. */
static uint64_t beyond_own(uint64_t seen, uint64_t own, const struct backend_traits *traits)
{
    if (traits->uncounted)
        return seen >= own && !disturbs(seen - own, own) ? seen - own : seen;
    return excess(seen, (traits->counted_twice ? 2 : 1) * own);
}

/*
 * Left out, as our own doing: read-ahead, a filesystem's journal and metadata, retries, and an
 * array's parity where only its members are counted.
 */
static uint64_t foreign_bytes(const struct measurement *m, const struct route *route)
{
    const struct device_counters *seen = &m->device;
    const struct backend_traits *traits = &route->traits;
    const bool writes = m->write_bytes + m->by_op[KIND_DISCARD].ios > 0;
    const bool own_reads = traits->cached || seen->uncounted_top || m->had_errors;
    const bool own_writes =
        (writes || m->had_errors) && (own_reads || route->target->kind != TARGET_DISK);
    const uint64_t read = counted(m, route, seen->read_bytes, seen->bottom.read_bytes);
    const uint64_t written = counted(m, route, seen->write_bytes, seen->bottom.write_bytes);
    return excess(seen->neighbour_bytes +
                      (own_reads ? 0 : beyond_own(read, m->read_bytes, traits)) +
                      (own_writes ? 0 : beyond_own(written, m->write_bytes, traits)),
                  (traits->counted_twice && !traits->uncounted ? 2 : 1) * m->sibling_bytes);
}

bool disturbs(uint64_t foreign, uint64_t own_bytes)
{
    return (double)foreign > fmax(FOREIGN_SHARE * (double)own_bytes, 128 * KIB);
}

static bool is_busy(const struct measurement *m, const struct route *route)
{
    return m->device.known && !route->traits.no_io &&
           disturbs(foreign_bytes(m, route), m->read_bytes + m->write_bytes + m->sibling_bytes);
}

static void explain_busy(struct text *text, const struct measurement *m, const struct route *route)
{
    text_add(text,
             "the disk moved %s more than strata asked for: something else is using it, or "
             "requests were retried",
             show_bytes(foreign_bytes(m, route)).text);
}

/* A paced run is meant to idle, and spins to keep time. */
static bool runs_flat_out(const struct measurement *m, const struct route *route)
{
    return !route->traits.no_io && !is_paced(&m->workload.pacing);
}

enum processor_limit {
    LIMIT_NONE,
    LIMIT_OWN_THREAD,
    LIMIT_KERNEL_THREAD,
    LIMIT_INTERRUPTS,
    LIMIT_ALL
};

/* Of as many processors as the requests in flight can use: a request is on one at a time. */
static double share_of_usable(const struct measurement *m)
{
    const struct cpu_use *cpu = &m->cpu;
    const double work_ns =
        (double)(cpu->user_ns + cpu->system_ns) + cpu->kernel_ns + cpu->interrupt_ns;
    const uint64_t usable = min_u64(cpu->processors, max_u64(1, (uint64_t)m->depth * m->threads));
    return fmin(work_ns, cpu->net_ns) / ((double)usable * cpu->span_ns);
}

static enum processor_limit processor_limit(const struct measurement *m)
{
    const struct cpu_use *cpu = &m->cpu;
    if (is_cpu_bound(m->busiest_thread, BUSY_THREAD))
        return LIMIT_OWN_THREAD;
    if (cpu->shared || cpu->span_ns < TICKED_LEAST_NS * fmax(1, sqrt(cpu->spans)))
        return LIMIT_NONE;
    if (is_cpu_bound(cpu->kernel_thread.ns / cpu->span_ns, BUSY_THREAD))
        return LIMIT_KERNEL_THREAD;
    /* A starved guest loses ticks, which would pass for interrupts; the threads' clocks do not. */
    const double taskless_ns =
        cpu->net_ns - (double)(cpu->user_ns + cpu->system_ns) - cpu->kernel_ns;
    if (is_cpu_bound(fmin(cpu->interrupted.ns, taskless_ns + cpu->interrupt_ns) / cpu->span_ns,
                     BUSY_MACHINE))
        return LIMIT_INTERRUPTS;
    return is_cpu_bound(share_of_usable(m), BUSY_THREAD) ? LIMIT_ALL : LIMIT_NONE;
}

/* Polling keeps a processor busy by design. */
static bool met_processor_limit(const struct measurement *m, const struct route *route)
{
    return runs_flat_out(m, route) && !route->poll && processor_limit(m) != LIMIT_NONE;
}

static struct shown show_share(double share)
{
    return show(UNIT_FRACTION, fmin(1, share));
}

static void explain_cpu_bound(struct text *text, const struct measurement *m,
                              const struct route *route)
{
    const struct cpu_use *cpu = &m->cpu;
    const double own_ns = (double)(cpu->user_ns + cpu->system_ns);
    const enum processor_limit limit = processor_limit(m);
    if (limit == LIMIT_KERNEL_THREAD) {
        text_add(text, "the kernel thread %s was on a processor %s of the time",
                 cpu->kernel_thread.name, show_share(cpu->kernel_thread.ns / cpu->span_ns).text);
    } else if (limit == LIMIT_INTERRUPTS) {
        text_add(text, "interrupts held processor %u for %s of the time",
                 cpu->interrupted.processor, show_share(cpu->interrupted.ns / cpu->span_ns).text);
        if (m->interrupts.known)
            text_add(text, ", while %s raised %s a second", route->target->interrupt_lines.driver,
                     show(UNIT_PER_S, (double)m->interrupts.count * 1e9 / cpu->span_ns).text);
    } else if (limit == LIMIT_ALL) {
        text_add(text, "the processors that it can use were busy %s of the time",
                 show_share(share_of_usable(m)).text);
        if (cpu->kernel_ns > own_ns && *cpu->kernel_thread.name)
            text_add(text, ", mostly with kernel threads, of which the busiest was %s",
                     cpu->kernel_thread.name);
        else if (cpu->kernel_ns < own_ns)
            text_add(text, ", mostly with strata's threads and their calls into the kernel");
    } else {
        text_add(text, "a thread was on the processor %s of the time",
                 show_share(m->busiest_thread).text);
    }
}

/* A request that waits for a flush of its own is no longer among the operations in flight. */
static bool is_shallow(const struct measurement *m, const struct route *route)
{
    const double flushing = (double)m->by_op[KIND_SYNC].latency.sum - (double)m->flush_ns;
    return runs_flat_out(m, route) && m->depth > 1 &&
           m->achieved_depth + fmax(0, flushing) / (double)m->elapsed_ns <
               DEPTH_SHARE * m->depth * m->threads;
}

static void explain_depth(struct text *text, const struct measurement *m, const struct route *route)
{
    text_add(text, "%.1f requests were in flight on average, not %u%s", m->achieved_depth,
             m->depth * m->threads,
             served_from_memory(m, route) ? "; the cache serves one at a time" : "");
    if (m->by_op[KIND_DISCARD].ios > 0
            ? route->traits.serial_discards
            : m->workload.load == LOAD_ZERO && route->traits.serial_zeros)
        text_add(text, ": the kernel sends these one at a time, and the others wait for its lock%s",
                 route->target->kind == TARGET_DISK ? ". The raw backend queues them" : "");
}

static bool is_shifted(const struct measurement *m, const struct route *route)
{
    (void)route;
    return measurement_phases(m).count > 1;
}

static void explain_shift(struct text *text, const struct measurement *m, const struct route *route)
{
    (void)route;
    const struct rate_phases phases = measurement_phases(m);
    const bool large = m->bytes / m->ios >= LARGE_RECORD_BYTES;
    text_add(text, "the rate changed level: ");
    for (const struct rate_phase *phase = phases.at; phase < phases.at + phases.count; phase++)
        text_add(
            text, "%s%s%s for %s", phase > phases.at ? ", then " : "",
            (large ? show(UNIT_BYTES_PER_S, phase->bytes_per_s) : show(UNIT_PER_S, phase->iops))
                .text,
            large ? "" : " a second", show_ns(phase->elapsed_ns).text);
    text_add(text, ". The mean describes none of these. A cache or a burst credit that ran out, "
                   "throttling, or other work would do that");
}

/* Random arrivals scatter the rate by themselves. */
static bool is_noisy(const struct measurement *m, const struct route *route)
{
    (void)route;
    return !m->workload.pacing.poisson && measurement_margin(m) > NOISY_MARGIN &&
           !is_shifted(m, route);
}

static void explain_noise(struct text *text, const struct measurement *m, const struct route *route)
{
    (void)route;
    text_add(text, "the rate is known only to within %s",
             show(UNIT_FRACTION, measurement_margin(m)).text);
}

static bool is_behind(const struct measurement *m, const struct route *route)
{
    (void)route;
    const struct pacing *asked = &m->workload.pacing;
    const double share = RATE_SHARE / (1 + (asked->poisson ? 4 / sqrt((double)m->ios) : 0));
    return is_paced(asked) &&
           (asked->requests_per_s == 0 || measurement_iops(m) < share * asked->requests_per_s) &&
           (asked->bytes_per_s == 0 || measurement_bytes_per_s(m) < share * asked->bytes_per_s);
}

static void explain_rate(struct text *text, const struct measurement *m, const struct route *route)
{
    (void)route;
    if (m->workload.pacing.requests_per_s > 0)
        text_add(text, "only %s requests a second were done, fewer than --rate asked for",
                 show(UNIT_PER_S, measurement_iops(m)).text);
    else
        text_add(text, "only %s was moved, less than --bandwidth asked for",
                 show(UNIT_BYTES_PER_S, measurement_bytes_per_s(m)).text);
}

static bool was_stopped(const struct measurement *m, const struct route *route)
{
    (void)route;
    return m->stopped;
}

static void explain_stop(struct text *text, const struct measurement *m, const struct route *route)
{
    (void)m, (void)route;
    text_add(text, "strata itself was stopped for a while, so the rate is too low. Requests that "
                   "were in flight then are left out of the latencies");
}

static bool writes_were_buffered(const struct measurement *m, const struct route *route)
{
    const struct op_counts *writes = &m->by_op[KIND_WRITE];
    return !route->traits.no_io && !route->traits.cached && writes->ios > 0 &&
           writes->bytes / writes->ios < route->target->cached_below_bytes;
}

static bool timed_memory(const struct measurement *m, const struct route *route)
{
    return served_from_memory(m, route) || writes_were_buffered(m, route) ||
           (volume_answered(m, route) && !route->target->thin) ||
           (!route->traits.no_io && m->bytes > 0 && route->target->cache_reason[0]);
}

static void explain_cached(struct text *text, const struct measurement *m,
                           const struct route *route)
{
    const char *reason = route->target->cache_reason;
    if (*reason)
        text_add(text, "%s, so this times memory rather than a disk", reason);
    else if (writes_were_buffered(m, route))
        text_add(text, "this system buffers such writes even when asked not to, so their latency "
                       "is not the disk's");
    else if (volume_answered(m, route) && !served_from_memory(m, route))
        text_add(text,
                 "the disks under it read %s of the %s asked for, and the volume answered the rest "
                 "itself, as from md's stripe cache. A larger range avoids such a cache",
                 show_bytes(m->device.bottom.read_bytes).text, show_bytes(m->read_bytes).text);
    else if (!counters_see(m, route))
        text_add(text, "requests went through the page cache, and no device counters can show how "
                       "many reached a disk");
    else
        text_add(text,
                 "the device saw %s of the %s moved, so this times memory rather than the disk",
                 show_bytes(seen_bytes(m)).text, show_bytes(m->read_bytes + m->write_bytes).text);
}

static bool page_cache_answered(const struct measurement *m, const struct route *route)
{
    return route->traits.cached && !route->target->cache_reason[0] && served_from_memory(m, route);
}

static bool is_sparse(const struct measurement *m, const struct route *route)
{
    return route->target->thin && volume_answered(m, route);
}

static void explain_sparse(struct text *text, const struct measurement *m,
                           const struct route *route)
{
    (void)route;
    text_add(
        text,
        "the disks under it read %s of the %s asked for. The rest was never written, and the thin "
        "pool answered it with zeros: write the range first",
        show_bytes(m->device.bottom.read_bytes).text, show_bytes(m->read_bytes).text);
}

/* Flushes that are in flight together may rightly be merged into one. */
static bool is_unflushed(const struct measurement *m, const struct route *route)
{
    const uint64_t merged = 4 * max_u64(1, (uint64_t)m->depth * m->threads);
    if (route->target->flush_stops_short)
        return !route->traits.no_io && m->by_op[KIND_SYNC].ios > 0;
    return counters_see(m, route) && route->target->write_back && !route->traits.no_io &&
           m->device.flushes <
               divide_up(min_u64(m->by_op[KIND_SYNC].ios, m->by_op[KIND_WRITE].ios), merged);
}

static void explain_unflushed(struct text *text, const struct measurement *m,
                              const struct route *route)
{
    if (route->target->flush_stops_short)
        text_add(text, "this filesystem's flush does not reach the drive's write cache, so these "
                       "writes may not be durable");
    else
        text_add(
            text,
            "the disk has a write cache, and got %s of the %s flushes asked for, so these writes "
            "were not made durable. Look for a mount option such as nobarrier, barrier=0 or "
            "volatile, or a volume that drops flushes",
            show_count(m->device.flushes).text, show_count(m->by_op[KIND_SYNC].ios).text);
}

static const struct {
    const char *code, *meaning;
    bool (*applies)(const struct measurement *m, const struct route *route);
    void (*explain)(struct text *text, const struct measurement *m, const struct route *route);
    const char *advice;
} table[] = {
    {"cached", "Memory was timed, and not a disk", timed_memory, explain_cached,
     "To avoid the page cache, use {backend direct}"},
    {"busy", "Other traffic shared the device", is_busy, explain_busy},
    {"cpu-bound", "The processor was the limit, and not the disk", met_processor_limit,
     explain_cpu_bound, "Raising {threads} may go faster"},
    {"depth", "The depth asked for was not reached", is_shallow, explain_depth},
    {"noisy", "The rate varied", is_noisy, explain_noise, "A longer {time} narrows that"},
    {"rate", "The rate asked for was not reached", is_behind, explain_rate},
    {"stopped", "strata was stopped for some of the time", was_stopped, explain_stop},
    {"shifted", "The rate changed level", is_shifted, explain_shift},
    {"sparse", "Reads of unwritten blocks may have reached no disk", is_sparse, explain_sparse},
    {"unflushed", "Flushes did not reach the disk", is_unflushed, explain_unflushed},
    {"contended", "Other programs took the processors"},
    {"unfinished", "Stopped part of the way through"},
};

uint32_t quality_flags_of(const struct measurement *measurement, const struct route *route)
{
    uint32_t flags = 0;
    for (uint32_t i = 0; measurement->ios > 0 && i < COUNT_OF(table); i++)
        flags |= (uint32_t)(table[i].applies && table[i].applies(measurement, route)) << i;
    return flags;
}

uint32_t quality_flags_of_timing(const struct measurement *measurement)
{
    return (is_noisy(measurement, NULL) ? QUALITY_NOISY : 0U) |
           (measurement->stopped ? QUALITY_STOPPED : 0U);
}

const char *quality_flag_code(size_t index)
{
    return index < COUNT_OF(table) ? table[index].code : NULL;
}

const char *quality_flag_meaning(const char *code)
{
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (strcmp(table[i].code, code) == 0)
            return table[i].meaning;
    return NULL;
}

json_t *record_measurement(struct result *result, const struct measurement *measurement,
                           const struct route *route, uint32_t flags)
{
    flags |= measurement->stopped ? QUALITY_STOPPED : 0;
    json_t *object = result_add_measurement(result, measurement);
    const char *path = route->target->path;
    const json_t *target = json_array_get(result_part(result, "targets"), measurement->target);
    const char *device = json_text_is(target, "path", path) ? NULL : path;
    if (route->traits.uncounted || route->traits.no_io)
        json_put(object, "device", json_null());
    for (uint32_t i = 0; i < COUNT_OF(table); i++) {
        if (!(flags >> i & 1) || !table[i].explain)
            continue;
        json_push(json_object_get(object, "flags"), json_text(table[i].code));
        struct notice notice = {table[i].code, measurement->target, device, table[i].advice};
        if (result_has_warning(result, notice))
            continue;
        if (1U << i == QUALITY_CACHED && !page_cache_answered(measurement, route))
            notice.advice = NULL;
        if (1U << i == QUALITY_CPU_BOUND && processor_limit(measurement) != LIMIT_OWN_THREAD)
            notice.advice = NULL;
        struct text text = {0};
        table[i].explain(&text, measurement, route);
        result_add_warning(result, notice, "%s", text_string(&text));
        text_free(&text);
    }
    return object;
}
