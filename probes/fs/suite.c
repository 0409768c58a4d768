#include "probes/fs/suite.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/meter.h"
#include "drivers/os/os.h"
#include "probes/fs/system.h"

/* One thread group's work. The meter sees it as a target: all the devices under the places as one.
 */
struct shift {
    struct target devices;
    struct suite *suite;
    work_function *work;
    uint32_t threads;
    struct meter meter;
    bool timed; /* and so keeps no descriptor open for later shifts */
    bool started, stopped;
    atomic_bool flushing, starved_known;
    _Atomic uint64_t starved_ns;  /* of all threads */
    uint64_t writes_seen;         /* when the watchdog last asked */
    struct measurement tallies[]; /* one for each thread; the first also takes the meter's */
};

bool suite_plan(struct suite *suite, struct run *run, const char *path, uint64_t bytes,
                struct error *error)
{
    suite->run = run;
    suite->place_count = 1;
    return place_describe(run, path, suite->places, error) &&
           (suite->read_only || place_check_room(suite->places, bytes, error));
}

void suite_reset_phases(struct suite *suite, size_t count)
{
    free(suite->phases);
    suite->phases = must_allocate(count, sizeof *suite->phases);
    suite->phase_count = count;
    suite->phases_timed = 0;
}

struct phase *suite_name_phase(struct suite *suite, size_t index, const char *name,
                               enum phase_kind kind, const char *noun)
{
    struct phase *phase = &suite->phases[index];
    text_format(phase->name, sizeof phase->name, "%s", name);
    phase->kind = kind;
    phase->noun = noun;
    return phase;
}

void suite_release(struct run *run)
{
    struct suite *suite = run->state;
    free(suite->phases);
}

static bool shares_earlier_device(const struct suite *suite, size_t index)
{
    const char *sysfs = suite->places[index].target->device->sysfs;
    for (size_t i = 0; i < index; i++)
        if (strcmp(sysfs, suite->places[i].target->device->sysfs) == 0)
            return true;
    return false;
}

static void read_all_counters(const struct target *devices, struct device_counters *total)
{
    const struct suite *suite = ((const struct shift *)devices)->suite;
    *total = (struct device_counters){.known = true};
    for (size_t i = 0; i < suite->place_count; i++) {
        const struct target *target = suite->places[i].target;
        struct device_counters counters = {0};
        if (shares_earlier_device(suite, i))
            continue;
        if (target->read_counters)
            target->read_counters(target, &counters);
        *total = counters_sum(total, &counters);
    }
}

static void start_meter(void *context)
{
    struct shift *shift = context;
    meter_start(&shift->meter, &shift->suite->run->context, &shift->devices);
    shift->started = true;
}

static void stop_meter(void *context)
{
    struct shift *shift = context;
    if (shift->started && !shift->stopped)
        meter_stop(&shift->meter, shift->tallies);
    shift->stopped = true;
}

static bool do_shift(struct io_thread *thread, void *context, struct error *error)
{
    struct shift *shift = context;
    struct fs_worker worker = {thread, &shift->tallies[thread->index], &shift->flushing, 0};
    if (shift->timed)
        system_unshare_descriptors();
    uint64_t before_ns, after_ns;
    const bool known = system_starved_ns(&before_ns);
    thread_barrier(thread, start_meter);
    const bool done = shift->work(&worker, shift->suite, error);
    worker_leave(&worker);
    if (done)
        thread_barrier(thread, stop_meter);
    if (known && system_starved_ns(&after_ns)) {
        shift->starved_ns += after_ns - before_ns;
        shift->starved_known = true;
    }
    return done;
}

static double fraction_done(void *context, const struct progress *progress)
{
    const struct suite *suite = ((const struct shift *)context)->suite;
    (void)progress;
    return (double)suite->phases_timed / (double)(suite->phase_count * number_or(suite->trials, 1));
}

/* A flush may rightly outlast --timeout. It is no hang while the device still takes writes. */
static bool flush_advances(void *context)
{
    struct shift *shift = context;
    struct device_counters now;
    if (!shift->flushing)
        return false;
    read_all_counters(&shift->devices, &now);
    const uint64_t before = max_u64(shift->writes_seen, shift->meter.device.write_ios);
    shift->writes_seen = now.write_ios;
    return now.known && now.write_ios > before;
}

static void free_shift(struct shift *shift)
{
    if (!any_thread_abandoned()) /* or a stuck thread may yet look at it */
        free(shift);
}

static struct shift *new_shift(struct suite *suite, work_function *work, uint32_t threads)
{
    struct shift *shift = must_allocate(1, sizeof *shift + threads * sizeof shift->tallies[0]);
    shift->devices.read_counters = read_all_counters;
    shift->suite = suite;
    shift->work = work;
    shift->threads = threads;
    return shift;
}

static bool run_shift(struct shift *shift, const char *activity, struct error *error)
{
    const struct thread_task task = {
        .activity = activity,
        .threads = shift->threads,
        .context = shift,
        .work = do_shift,
        .fraction = fraction_done,
        .advancing = flush_advances,
    };
    return thread_group_run(&shift->suite->run->context, &task, error) && !interrupt_signal();
}

bool suite_untimed(struct suite *suite, const char *activity, work_function *work,
                   struct error *error)
{
    struct shift *shift = new_shift(suite, work, 1);
    const bool done = run_shift(shift, activity, error);
    free_shift(shift);
    return done;
}

static const struct measurement *gather(struct shift *shift, const struct phase *phase)
{
    struct measurement *round = shift->tallies;
    for (uint32_t i = 1; i < shift->threads; i++) {
        round->ios += shift->tallies[i].ios;
        round->read_bytes += shift->tallies[i].read_bytes;
        round->write_bytes += shift->tallies[i].write_bytes;
        histogram_merge(&round->latency, &shift->tallies[i].latency);
    }
    round->bytes = round->read_bytes + (phase->kind == PHASE_REWRITE ? 0 : round->write_bytes);
    return round;
}

static bool all_in_memory(const struct suite *suite)
{
    for (size_t i = 0; i < suite->place_count; i++)
        if (!place_in_memory(&suite->places[i]))
            return false;
    return true;
}

static uint64_t input_blocks(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_inblock;
}

bool suite_time(struct suite *suite, struct phase *phase, work_function *work, struct error *error)
{
    struct shift *shift = new_shift(suite, work, phase->threads ? phase->threads : 1);
    shift->timed = true;
    const uint64_t blocks_before = input_blocks();
    const bool done = run_shift(shift, phase->name, error);
    stop_meter(shift);
    const struct measurement *round = gather(shift, phase);

    /* A part of a trial is better than nothing, but is not mixed with whole ones. */
    if (done || (!phase_was_timed(phase) && round->ios > 0)) {
        measurement_add_trial(&phase->sum, round);
        phase->unfinished = !done;
        phase->input_blocks += input_blocks() - blocks_before;
        phase->starved_known = shift->starved_known;
        phase->starved_ns += min_u64(round->elapsed_ns, shift->starved_ns / shift->threads);
        phase->in_memory = all_in_memory(suite);
        phase->evicted = suite->evicted.bytes > 0 && round->read_bytes > 0;
        phase->evict_failed |= residence_fraction(&suite->evicted) > 0.5;
    }
    suite->evicted = (struct residence){0};
    suite->phases_timed++;
    free_shift(shift);
    return done;
}

bool suite_sync(const struct suite *suite, struct fs_worker *worker, struct error *error)
{
    for (size_t i = 0; i < suite->place_count && !worker_stopping(worker); i++) {
        worker_begin_flush(worker, "sync");
        const bool synced = system_sync(suite->places[i].directory) == 0;
        worker_end_flush(worker);
        if (!synced && !suite->read_only)
            return place_fail(&suite->places[i], "flush the files", error);
    }
    return true;
}

bool suite_finish_file(const struct suite *suite, struct fs_worker *worker, int descriptor,
                       bool written, struct error *error)
{
    bool sound = true;
    if (written && !suite->classic && !worker_stopping(worker)) {
        worker_begin_flush(worker, "flush");
        sound = os_flush(descriptor) == 0 || place_fail(suite->places, "flush a file", error);
        worker_end_flush(worker);
    }
    worker_begin(worker, "close");
    if (close(descriptor) != 0 && sound)
        sound = place_fail(suite->places, "close a file", error);
    worker_leave(worker);
    return sound;
}

static bool evict(struct fs_worker *worker, void *context, struct error *error)
{
    struct suite *suite = context;
    if (!suite_sync(suite, worker, error))
        return false;
    for (size_t i = 0; i < suite->place_count; i++)
        cache_survey(worker, suite->places[i].directory, true, &suite->evicted);
    return true;
}

bool suite_evict(struct suite *suite, struct error *error)
{
    if ((suite->classic && !suite->read_only) || all_in_memory(suite))
        return true;
    return suite_untimed(suite, "evicting", evict, error);
}

static bool open_places(struct fs_worker *worker, void *context, struct error *error)
{
    struct suite *suite = context;
    for (size_t i = 0; i < suite->place_count; i++)
        if (!place_open(&suite->places[i], worker, suite->read_only, error))
            return false;
    /* Or the first phase would be charged with whatever was waiting to be written. */
    return suite->classic || suite->read_only || suite_sync(suite, worker, error);
}

static bool close_places(struct fs_worker *worker, void *context, struct error *error)
{
    struct suite *suite = context;
    (void)error;
    for (size_t i = 0; i < suite->place_count; i++)
        place_close(&suite->places[i], worker);
    return true;
}

static bool clean_up(struct suite *suite, struct error *error)
{
    const bool done = suite_untimed(suite, "cleaning up", close_places, error);
    for (size_t i = 0; i < suite->place_count; i++) {
        char *path = suite->places[i].private_path;
        if (path[0])
            result_warn(&suite->run->result, "leftover",
                        "%s could not be removed. See what it holds, and remove it yourself.",
                        path);
        path[0] = '\0';
    }
    return done;
}

bool suite_repeat(struct suite *suite, bool (*trial)(void *state, struct error *error),
                  struct error *error)
{
    struct error first = {0}, later = {0};
    bool going = true;
    for (uint64_t i = 0; going && i < number_or(suite->trials, 1); i++) {
        going = suite_untimed(suite, "preparing", open_places, &first) && trial(suite, &first);
        going = clean_up(suite, going ? &first : &later) && going;
    }
    if (first.status != STATUS_OK)
        *error = first;
    return first.status == STATUS_OK;
}
