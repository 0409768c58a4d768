#include "probes/fs/session.h"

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

/* One crew's work. The meter sees it as a target: all the devices under the places as one. */
struct shift {
    struct target devices;
    struct session *session;
    work_function *work;
    uint32_t members;
    struct meter meter;
    bool timed; /* and so keeps no descriptor open for later shifts */
    bool started, stopped;
    atomic_bool flushing, starved_known;
    _Atomic uint64_t starved_ns;  /* of all members */
    uint64_t writes_seen;         /* when the watchdog last asked */
    struct measurement tallies[]; /* one for each member; the first also takes the meter's */
};

bool session_plan(struct session *session, struct run *run, const char *path, uint64_t bytes,
                  struct error *error)
{
    session->run = run;
    session->place_count = 1;
    return place_describe(run, path, session->places, error) &&
           (session->read_only || place_check_room(session->places, bytes, error));
}

void session_reset_phases(struct session *session, size_t count)
{
    free(session->phases);
    session->phases = must_allocate(count, sizeof *session->phases);
    session->phase_count = count;
    session->phases_timed = 0;
}

struct phase *session_name_phase(struct session *session, size_t index, const char *name,
                                 enum phase_kind kind, const char *noun)
{
    struct phase *phase = &session->phases[index];
    text_format(phase->name, sizeof phase->name, "%s", name);
    phase->kind = kind;
    phase->noun = noun;
    return phase;
}

void session_release(struct run *run)
{
    struct session *session = run->state;
    free(session->phases);
}

static bool shares_earlier_device(const struct session *session, size_t index)
{
    const char *sysfs = session->places[index].target->device->sysfs;
    for (size_t i = 0; i < index; i++)
        if (strcmp(sysfs, session->places[i].target->device->sysfs) == 0)
            return true;
    return false;
}

static void read_all_counters(const struct target *devices, struct device_counters *total)
{
    const struct session *session = ((const struct shift *)devices)->session;
    *total = (struct device_counters){.known = true};
    for (size_t i = 0; i < session->place_count; i++) {
        const struct target *target = session->places[i].target;
        struct device_counters counters = {0};
        if (shares_earlier_device(session, i))
            continue;
        if (target->read_counters)
            target->read_counters(target, &counters);
        *total = counters_sum(total, &counters);
    }
}

static void start_meter(void *context)
{
    struct shift *shift = context;
    meter_start(&shift->meter, &shift->session->run->rig, &shift->devices);
    shift->started = true;
}

static void stop_meter(void *context)
{
    struct shift *shift = context;
    if (shift->started && !shift->stopped)
        meter_stop(&shift->meter, shift->tallies);
    shift->stopped = true;
}

static bool do_shift(struct member *member, void *context, struct error *error)
{
    struct shift *shift = context;
    struct fs_worker worker = {member, &shift->tallies[member->index], &shift->flushing, 0};
    if (shift->timed)
        system_unshare_descriptors();
    uint64_t before_ns, after_ns;
    const bool known = system_starved_ns(&before_ns);
    crew_meet(member, start_meter);
    const bool done = shift->work(&worker, shift->session, error);
    worker_leave(&worker);
    if (done)
        crew_meet(member, stop_meter);
    if (known && system_starved_ns(&after_ns)) {
        shift->starved_ns += after_ns - before_ns;
        shift->starved_known = true;
    }
    return done;
}

static double fraction_done(void *context, const struct progress *progress)
{
    const struct session *session = ((const struct shift *)context)->session;
    (void)progress;
    return (double)session->phases_timed /
           (double)(session->phase_count * number_or(session->trials, 1));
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
    if (!crew_any_abandoned()) /* or a stuck member may yet look at it */
        free(shift);
}

static struct shift *new_shift(struct session *session, work_function *work, uint32_t members)
{
    struct shift *shift = must_allocate(1, sizeof *shift + members * sizeof shift->tallies[0]);
    shift->devices.read_counters = read_all_counters;
    shift->session = session;
    shift->work = work;
    shift->members = members;
    return shift;
}

static bool run_shift(struct shift *shift, const char *activity, struct error *error)
{
    const struct crew_task task = {
        .activity = activity,
        .members = shift->members,
        .context = shift,
        .work = do_shift,
        .fraction = fraction_done,
        .advancing = flush_advances,
    };
    return crew_run(&shift->session->run->rig, &task, error) && !interrupt_signal();
}

bool session_untimed(struct session *session, const char *activity, work_function *work,
                     struct error *error)
{
    struct shift *shift = new_shift(session, work, 1);
    const bool done = run_shift(shift, activity, error);
    free_shift(shift);
    return done;
}

static const struct measurement *gather(struct shift *shift, const struct phase *phase)
{
    struct measurement *round = shift->tallies;
    for (uint32_t i = 1; i < shift->members; i++) {
        round->ios += shift->tallies[i].ios;
        round->read_bytes += shift->tallies[i].read_bytes;
        round->write_bytes += shift->tallies[i].write_bytes;
        histogram_merge(&round->latency, &shift->tallies[i].latency);
    }
    round->bytes = round->read_bytes + (phase->kind == PHASE_REWRITE ? 0 : round->write_bytes);
    return round;
}

static bool all_in_memory(const struct session *session)
{
    for (size_t i = 0; i < session->place_count; i++)
        if (!place_in_memory(&session->places[i]))
            return false;
    return true;
}

static uint64_t input_blocks(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_inblock;
}

bool session_time(struct session *session, struct phase *phase, work_function *work,
                  struct error *error)
{
    struct shift *shift = new_shift(session, work, phase->threads ? phase->threads : 1);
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
        phase->starved_ns += min_u64(round->elapsed_ns, shift->starved_ns / shift->members);
        phase->in_memory = all_in_memory(session);
        phase->evicted = session->evicted.bytes > 0 && round->read_bytes > 0;
        phase->evict_failed |= residence_fraction(&session->evicted) > 0.5;
    }
    session->evicted = (struct residence){0};
    session->phases_timed++;
    free_shift(shift);
    return done;
}

bool session_sync(const struct session *session, struct fs_worker *worker, struct error *error)
{
    for (size_t i = 0; i < session->place_count && !worker_stopping(worker); i++) {
        worker_begin_flush(worker, "sync");
        const bool synced = system_sync(session->places[i].directory) == 0;
        worker_end_flush(worker);
        if (!synced && !session->read_only)
            return place_fail(&session->places[i], "flush the files", error);
    }
    return true;
}

bool session_finish_file(const struct session *session, struct fs_worker *worker, int descriptor,
                         bool written, struct error *error)
{
    bool sound = true;
    if (written && !session->classic && !worker_stopping(worker)) {
        worker_begin_flush(worker, "flush");
        sound = os_flush(descriptor) == 0 || place_fail(session->places, "flush a file", error);
        worker_end_flush(worker);
    }
    worker_begin(worker, "close");
    if (close(descriptor) != 0 && sound)
        sound = place_fail(session->places, "close a file", error);
    worker_leave(worker);
    return sound;
}

static bool evict(struct fs_worker *worker, void *context, struct error *error)
{
    struct session *session = context;
    if (!session_sync(session, worker, error))
        return false;
    for (size_t i = 0; i < session->place_count; i++)
        cache_survey(worker, session->places[i].directory, true, &session->evicted);
    return true;
}

bool session_evict(struct session *session, struct error *error)
{
    if ((session->classic && !session->read_only) || all_in_memory(session))
        return true;
    return session_untimed(session, "evicting", evict, error);
}

static bool open_places(struct fs_worker *worker, void *context, struct error *error)
{
    struct session *session = context;
    for (size_t i = 0; i < session->place_count; i++)
        if (!place_open(&session->places[i], worker, session->read_only, error))
            return false;
    /* Or the first phase would be charged with whatever was waiting to be written. */
    return session->classic || session->read_only || session_sync(session, worker, error);
}

static bool close_places(struct fs_worker *worker, void *context, struct error *error)
{
    struct session *session = context;
    (void)error;
    for (size_t i = 0; i < session->place_count; i++)
        place_close(&session->places[i], worker);
    return true;
}

static bool clean_up(struct session *session, struct error *error)
{
    const bool done = session_untimed(session, "cleaning up", close_places, error);
    for (size_t i = 0; i < session->place_count; i++) {
        char *path = session->places[i].private_path;
        if (path[0])
            result_warn(&session->run->result, "leftover",
                        "%s could not be removed. See what it holds, and remove it yourself.",
                        path);
        path[0] = '\0';
    }
    return done;
}

bool session_repeat(struct session *session, bool (*trial)(void *state, struct error *error),
                    struct error *error)
{
    struct error first = {0}, later = {0};
    bool going = true;
    for (uint64_t i = 0; going && i < number_or(session->trials, 1); i++) {
        going =
            session_untimed(session, "preparing", open_places, &first) && trial(session, &first);
        going = clean_up(session, going ? &first : &later) && going;
    }
    if (first.status != STATUS_OK)
        *error = first;
    return first.status == STATUS_OK;
}
