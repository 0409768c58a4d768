/* What limited a phase, from its times and the device's counts. */
#include "probes/fs/phase.h"

#include <math.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/stats/rules.h"

#define DEVICE_AT_WORK 0.3       /* of the time */
#define EXTRA_TRAFFIC 2.0        /* the device's bytes over those that the work needs */
#define BLOCK_BYTES 4096.0       /* what one small change may fairly cost */
#define COMMIT_BYTES (256 * KIB) /* and a journal commit at the end of a phase */

/* Systems sample user time and device time by the tick, so shorter spans say little about them. */
#define SAMPLED_NS (40 * NS_PER_MS)

const char *bound_name(enum bound bound)
{
    static const char *const names[] = {"inconclusive", "cpu", "cache", "filesystem", "device"};
    return names[bound];
}

double phase_units(const struct phase *phase)
{
    return (double)(phase->kind == PHASE_SYNC ? phase->files * phase->sum.ios : phase->sum.ios);
}

double phase_mean(const struct phase *phase, uint64_t total)
{
    return (double)total / (double)phase->sum.trial_count;
}

double phase_cpu_fraction(const struct phase *phase)
{
    const struct measurement *sum = &phase->sum;
    return (double)(sum->cpu.user_ns + sum->cpu.system_ns) / (double)sum->elapsed_ns;
}

static uint64_t asked_bytes(const struct phase *phase)
{
    return phase->sum.read_bytes + phase->sum.write_bytes;
}

/* A phase that only reads is not charged with what others write meanwhile. */
static uint64_t device_bytes(const struct phase *phase)
{
    const struct device_counters *device = &phase->sum.device;
    return device->read_bytes + (phase->kind == PHASE_READ ? 0 : device->write_bytes);
}

/* A workload may read again what it has just read or written, so half must be missing. */
static bool reads_were_cached(const struct phase *phase)
{
    const struct measurement *sum = &phase->sum;
    if (sum->read_bytes > 0 && phase->evict_failed)
        return true;
    return sum->device.known && sum->device.read_bytes * 2 < sum->read_bytes;
}

/* The wait for a processor says nothing about the filesystem, so shares are taken without it. */
static uint64_t own_time_ns(const struct phase *phase)
{
    return max_u64(1, phase->sum.elapsed_ns - phase->starved_ns);
}

static double computing_share(const struct phase *phase)
{
    return (double)(phase->sum.cpu.user_ns + phase->sum.cpu.system_ns) / (double)own_time_ns(phase);
}

static bool is_short(const struct phase *phase)
{
    return phase_mean(phase, phase->sum.elapsed_ns) < SAMPLED_NS;
}

/* Whatever it slept for, that was not the cache. */
static bool mostly_slept(const struct phase *phase)
{
    return phase->starved_known && !phase->in_memory && !is_short(phase) &&
           computing_share(phase) < 0.5;
}

/* Then whatever the device read meanwhile was for someone else. */
static bool read_nothing_itself(const struct phase *phase)
{
    return phase->kind == PHASE_READ && phase->input_blocks == 0 && computing_share(phase) > 0.9;
}

static bool was_cached(const struct phase *phase)
{
    const struct measurement *sum = &phase->sum;
    if (phase->flushes_each && !phase->in_memory) /* its time is that of its writes */
        return sum->device.known && sum->device.write_bytes * 2 < sum->write_bytes;
    if (phase->in_memory || reads_were_cached(phase) || read_nothing_itself(phase))
        return true;
    if (phase->kind == PHASE_SYNC)
        return false;
    if (sum->device.known && asked_bytes(phase) > 0)
        return sum->device.write_bytes * 2 < sum->write_bytes;
    if (sum->flush_ns > 0 || mostly_slept(phase))
        return false;
    if (!sum->device.known) /* writes that nobody waited for; reads with no eviction before them */
        return phase->kind != PHASE_READ || !phase->evicted;
    /* Names alone. One request holds hundreds of them, so only near silence is proof. */
    if (phase->kind == PHASE_READ)
        return sum->device.read_ios * 1000 < sum->ios;
    return sum->device.write_ios * 10 < sum->ios;
}

static bool was_busy(const struct phase *phase)
{
    const struct device_counters *device = &phase->sum.device;
    const uint64_t foreign_bytes = device->neighbour_bytes +
                                   (phase->kind == PHASE_READ ? device->write_bytes : 0) +
                                   (read_nothing_itself(phase) ? device->read_bytes : 0);
    return disturbs(foreign_bytes, device_bytes(phase));
}

/* A drive without a write cache is sent no flushes, so its writes have to tell. */
static bool was_synchronous(const struct phase *phase)
{
    const struct measurement *sum = &phase->sum;
    if (phase->kind == PHASE_READ || phase->kind == PHASE_SYNC || sum->ios < 10 * sum->trial_count)
        return false;
    const bool small = sum->write_bytes <= sum->ios * 64 * KIB;
    return sum->device.flushes * 2 >= sum->ios ||
           (small && sum->flush_ns == 0 && sum->device.write_ios >= sum->ios);
}

static double device_share(const struct phase *phase)
{
    const struct device_counters *device = &phase->sum.device;
    const uint64_t request_ns = device->read_ns + device->write_ns + device->flush_ns;
    const uint64_t at_work_ns =
        phase->kind == PHASE_READ ? device->read_ns : max_u64(device->busy_ns, request_ns);
    return fmin(1, (double)at_work_ns / (double)own_time_ns(phase));
}

static bool waited_for_device(const struct phase *phase, bool cached)
{
    if (device_bytes(phase) + phase->sum.device.flushes == 0 ||
        device_bytes(phase) * 20 < asked_bytes(phase))
        return false;
    return device_share(phase) >= DEVICE_AT_WORK || (!cached && is_short(phase));
}

/* On a filesystem mounted with `discard`, each file that is freed may wait for one. */
static bool waited_for_other_requests(const struct phase *phase)
{
    const struct device_counters *device = &phase->sum.device;
    return phase->kind != PHASE_READ && mostly_slept(phase) &&
           device->busy_ns * 2 > own_time_ns(phase) &&
           (device->read_ns + device->write_ns + device->flush_ns) * 2 < device->busy_ns;
}

/* Whole files are rounded up to blocks. */
static double fair_bytes(const struct phase *phase)
{
    const double blocks = phase->record_bytes ? 0 : phase_units(phase);
    return (double)asked_bytes(phase) + BLOCK_BYTES * blocks +
           (double)(phase->sum.trial_count * COMMIT_BYTES);
}

#define RULE(verdict, which, ...)                                                                  \
    ((verdict)->bound = (which),                                                                   \
     (void)text_format((verdict)->reason, sizeof(verdict)->reason, __VA_ARGS__))

static void blame_device(const struct phase *phase, struct phase_verdict *verdict)
{
    const struct device_counters *device = &phase->sum.device;
    const double units = phase_units(phase), moved_bytes = (double)device_bytes(phase);
    if (phase->flushes_each)
        RULE(verdict, BOUND_DEVICE,
             "bound by flushing each file: %s device writes and %s flushes for each %s",
             show(UNIT_NUMBER, (double)device->write_ios / units).text,
             show(UNIT_NUMBER, (double)device->flushes / units).text, phase->noun);
    else if (verdict->synchronous)
        RULE(verdict, BOUND_FILESYSTEM,
             "bound by the filesystem's extra I/O: %s device writes and %s flushes for each %s",
             show(UNIT_NUMBER, (double)device->write_ios / units).text,
             show(UNIT_NUMBER, (double)device->flushes / units).text, phase->noun);
    else if (phase->kind != PHASE_SYNC && moved_bytes >= EXTRA_TRAFFIC * fair_bytes(phase))
        RULE(verdict, BOUND_FILESYSTEM,
             "bound by the filesystem's extra I/O, or another program's: the device moved %s for "
             "each %s, which asked for %s",
             show(UNIT_BYTES, moved_bytes / units).text, phase->noun,
             show(UNIT_BYTES, (double)asked_bytes(phase) / units).text);
    else
        RULE(verdict, BOUND_DEVICE, "bound by the device, which moved %s",
             show(UNIT_BYTES_PER_S, moved_bytes * 1e9 / (double)phase->sum.elapsed_ns).text);
}

static void blame_memory(const struct phase *phase, struct phase_verdict *verdict)
{
    const struct cpu_use *cpu = &phase->sum.cpu;
    const struct shown share = show(UNIT_FRACTION, phase_cpu_fraction(phase));
    if ((verdict->flags & (QUALITY_CONTENDED | QUALITY_CACHED)) == QUALITY_CONTENDED)
        RULE(verdict, BOUND_CPU, "bound by the CPU: other programs left it %s of one", share.text);
    else if (cpu->user_ns > cpu->system_ns && cpu->user_ns >= SAMPLED_NS)
        RULE(verdict, BOUND_CPU, "bound by the CPU (%s of one), mostly %s", share.text,
             phase->in_stdio ? "in libc" : "outside the kernel");
    else if (!(verdict->flags & QUALITY_CACHED))
        RULE(verdict, BOUND_CPU, "bound by the CPU (%s of one)", share.text);
    else if (phase->in_memory)
        RULE(verdict, BOUND_CACHE, "served by the cache; this filesystem has no device");
    else if (!phase->sum.device.known)
        RULE(verdict, BOUND_CACHE, "served by the cache");
    else if (asked_bytes(phase) == 0)
        RULE(verdict, BOUND_CACHE, "served by the cache; the device moved %s",
             show(UNIT_BYTES, phase_mean(phase, device_bytes(phase))).text);
    else
        RULE(verdict, BOUND_CACHE, "served by the cache; the device moved %s for the %s asked",
             show(UNIT_BYTES, phase_mean(phase, device_bytes(phase))).text,
             show(UNIT_BYTES, phase_mean(phase, asked_bytes(phase))).text);
}

static void blame_nothing(const struct phase *phase, struct phase_verdict *verdict)
{
    if (!phase->sum.device.known)
        RULE(verdict, BOUND_INCONCLUSIVE,
             "not bound by the CPU, and there are no device counters to say more");
    else
        RULE(verdict, BOUND_INCONCLUSIVE,
             "neither the CPU (%s) nor the device's reads and writes (%s) account for the time",
             show(UNIT_FRACTION, phase_cpu_fraction(phase)).text,
             show(UNIT_FRACTION, device_share(phase)).text);
}

struct phase_verdict phase_judge(const struct phase *phase)
{
    const bool cached = was_cached(phase);
    const bool contended =
        phase->starved_ns > SAMPLED_NS && phase->starved_ns * 4 > phase->sum.elapsed_ns;
    struct phase_verdict verdict = {
        .flags = quality_flags_of_timing(&phase->sum) | (cached ? QUALITY_CACHED : 0U) |
                 (was_busy(phase) ? QUALITY_BUSY : 0U) | (contended ? QUALITY_CONTENDED : 0U) |
                 (phase->unfinished ? QUALITY_UNFINISHED : 0U),
        .synchronous = was_synchronous(phase),
    };
    const bool computing = is_cpu_bound(computing_share(phase), BUSY_PHASE);
    const bool flushing = verdict.synchronous && phase->sum.device.flushes * 2 >= phase->sum.ios;
    if (!flushing && waited_for_other_requests(phase))
        RULE(&verdict, BOUND_FILESYSTEM,
             "bound by the filesystem's extra I/O: the device was kept busy by requests that move "
             "no data, such as those of the discard mount option");
    else if (flushing || (!computing && waited_for_device(phase, cached)))
        blame_device(phase, &verdict);
    else if (computing || (cached && !mostly_slept(phase)))
        blame_memory(phase, &verdict);
    else
        blame_nothing(phase, &verdict);
    verdict.flags |= verdict.bound == BOUND_CPU ? QUALITY_CPU_BOUND : 0U;
    return verdict;
}
