/* Running a filesystem workload: its directories, trials and timed steps. */
#include "probes/fs/suite.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/meter.h"
#include "core/result/verdict.h"
#include "core/stats/ratio.h"
#include "drivers/graph/graph.h"
#include "drivers/os/os.h"
#include "probes/fs/janitor.h"
#include "probes/fs/system.h"

/* Even, so that each directory goes first as often as last. */
#define COMPARED_TRIALS_LEAST 6
#define COMPARED_TRIALS_MOST 20
#define COMPARED_BUDGET_NS (60 * NS_PER_S)

/* One thread group's work. The meter sees all the devices under the directories as one target. */
struct suite_step {
    struct target devices;
    struct suite *suite;
    work_function *work;
    uint32_t threads;
    struct meter meter;
    bool timed; /* and so keeps no descriptor open for later steps */
    bool started, stopped;
    atomic_bool flushing, starved_known;
    _Atomic uint64_t starved_ns; /* of all threads */
    uint64_t writes_seen;        /* when the watchdog last asked */
    struct measurement stats[];  /* one for each thread; the first also takes the meter's */
};

bool suite_plan(struct suite *suite, struct run *run, const char *const *paths, size_t count,
                uint64_t bytes, struct error *error)
{
    suite->run = run;
    if (count > WORK_DIRS_LIMIT)
        return fail_limit(error, "%zu directories are past the limit of %d", count,
                          WORK_DIRS_LIMIT);
    suite->trials.value = number_or(suite->trials, count > 1 ? COMPARED_TRIALS_LEAST : 1);
    if (count > 1 && suite->trials.value < SAMPLES_LEAST)
        return fail_usage(error, "comparing directories takes --trials %d or more", SAMPLES_LEAST);
    for (size_t i = 0; i < count; i++)
        if (!work_dir_describe(run, paths[i], false, &suite->compared[i], error) ||
            (!suite->read_only && !work_dir_check_room(&suite->compared[i], bytes, error)))
            return false;
    suite->dirs[0] = suite->compared[0];
    suite->dir_count = 1;
    suite->compared_count = count > 1 ? count : 0;
    if (count > 1)
        run_declare(run, "The directories would take turns, in %s rounds%s.",
                    show_count(suite->trials.value).text,
                    suite->trials.given ? "" : ", or more if they are short");
    return true;
}

const char *suite_where(struct suite *suite)
{
    text_format(suite->where, sizeof suite->where, "each of the %zu directories",
                suite->compared_count);
    return suite->compared_count ? suite->where : suite->dirs->target->path;
}

static size_t turns_in_round(const struct suite *suite)
{
    return suite->compared_count ? suite->compared_count : 1;
}

void suite_select(struct suite *suite, size_t turn)
{
    suite->turn = turn;
    suite->phases = suite->all_phases + turn * suite->phase_count;
    for (size_t i = 0; i < suite->dir_count && suite->compared_count; i++)
        suite->dirs[i] = suite->compared[turn];
}

void suite_reset_phases(struct suite *suite, size_t count)
{
    free(suite->all_phases);
    suite->all_phases = must_allocate(count * turns_in_round(suite), sizeof *suite->phases);
    suite->phase_count = count;
    suite->phases_timed = 0;
    suite->rounds = (struct rounds){0};
    suite_select(suite, 0);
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
    free(suite->all_phases);
    json_decref(suite->options);
}

static bool shares_earlier_device(const struct suite *suite, size_t index)
{
    const struct node *own = target_graph(suite->dirs[index].target)->block;
    for (size_t i = 0; own && i < index; i++) {
        const struct node *other = target_graph(suite->dirs[i].target)->block;
        if (other && strcmp(own->name, other->name) == 0)
            return true;
    }
    return false;
}

static void read_all_counters(const struct target *devices, struct device_counters *total)
{
    const struct suite *suite = ((const struct suite_step *)devices)->suite;
    *total = (struct device_counters){.known = true};
    for (size_t i = 0; i < suite->dir_count; i++) {
        const struct target *target = suite->dirs[i].target;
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
    struct suite_step *step = context;
    meter_start(&step->meter, &step->suite->run->context, &step->devices);
    step->started = true;
}

static void stop_meter(void *context)
{
    struct suite_step *step = context;
    if (step->started && !step->stopped)
        meter_stop(&step->meter, step->stats);
    step->stopped = true;
}

static bool do_step(struct io_thread *thread, void *context, struct error *error)
{
    struct suite_step *step = context;
    struct fs_worker worker = {thread, &step->stats[thread->index], &step->flushing, 0};
    if (step->suite->dir_count == 1 || step->suite->compared_count)
        thread->call_target = step->suite->dirs->target;
    if (step->timed)
        system_unshare_descriptors();
    uint64_t before_ns, after_ns;
    const bool known = system_starved_ns(&before_ns);
    thread_barrier(thread, start_meter);
    const bool done = step->work(&worker, step->suite, error);
    worker_leave(&worker);
    if (done)
        thread_barrier(thread, stop_meter);
    if (known && system_starved_ns(&after_ns)) {
        step->starved_ns += after_ns - before_ns;
        step->starved_known = true;
    }
    return done;
}

static double fraction_done(void *context, const struct progress *progress)
{
    const struct suite *suite = ((const struct suite_step *)context)->suite;
    (void)progress;
    return (double)suite->phases_timed /
           (double)(suite->phase_count * turns_in_round(suite) * suite->trials.value);
}

/* A flush may rightly outlast --timeout. It is no hang while the device still takes writes. */
static bool flush_advances(void *context)
{
    struct suite_step *step = context;
    struct device_counters now;
    if (!step->flushing)
        return false;
    read_all_counters(&step->devices, &now);
    const uint64_t before = max_u64(step->writes_seen, step->meter.start.device.write_ios);
    step->writes_seen = now.write_ios;
    return now.known && now.write_ios > before;
}

static struct suite_step *new_step(struct arena *arena, struct suite *suite, work_function *work,
                                   uint32_t threads)
{
    struct suite_step *step =
        arena_allocate(arena, 1, sizeof *step + threads * sizeof step->stats[0]);
    step->devices.read_counters = read_all_counters;
    step->suite = suite;
    step->work = work;
    step->threads = threads;
    return step;
}

static bool run_step(struct suite_step *step, const char *activity, struct error *error)
{
    const struct thread_task task = {
        .activity = activity,
        .threads = step->threads,
        .context = step,
        .work = do_step,
        .fraction = fraction_done,
        .advancing = flush_advances,
    };
    if (thread_group_run(&step->suite->run->context, &task, error))
        return !interrupt_signal();
    if (strcmp(error->code, "hang") == 0 &&
        (step->suite->dir_count == 1 || step->suite->compared_count))
        error_prefix(error, "%s: ", step->suite->dirs->target->path);
    return false;
}

bool suite_untimed(struct suite *suite, const char *activity, work_function *work,
                   struct error *error)
{
    struct arena arena = {0};
    struct suite_step *step = new_step(&arena, suite, work, 1);
    const bool done = run_step(step, activity, error);
    arena_free(&arena);
    return done;
}

static const struct measurement *gather(struct suite_step *step, const struct phase *phase)
{
    struct measurement *round = step->stats;
    for (uint32_t i = 1; i < step->threads; i++)
        measurement_add_counts(round, &step->stats[i]);
    round->bytes = round->read_bytes + (phase->kind == PHASE_REWRITE ? 0 : round->write_bytes);
    return round;
}

static bool all_in_memory(const struct suite *suite)
{
    for (size_t i = 0; i < suite->dir_count; i++)
        if (!work_dir_in_memory(&suite->dirs[i]))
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
    struct arena arena = {0};
    struct suite_step *step = new_step(&arena, suite, work, phase->threads ? phase->threads : 1);
    step->timed = true;
    const uint64_t blocks_before = input_blocks();
    const bool done = run_step(step, phase->name, error);
    stop_meter(step);
    const struct measurement *round = gather(step, phase);

    /* A part of a trial is better than nothing, but is not mixed with whole ones. */
    if (done || (!phase_was_timed(phase) && round->ios > 0)) {
        phase->p99_ns[phase->sum.trial_count] = (double)histogram_quantile(&round->latency, 0.99);
        measurement_add_trial(&phase->sum, round);
        phase->unfinished = !done;
        phase->input_blocks += input_blocks() - blocks_before;
        phase->starved_known = step->starved_known;
        phase->starved_ns += min_u64(round->elapsed_ns, step->starved_ns / step->threads);
        phase->in_memory = all_in_memory(suite);
        phase->evicted = suite->evicted.bytes > 0 && round->read_bytes > 0;
        phase->evict_failed |= residence_fraction(&suite->evicted) > 0.5;
    }
    suite->evicted = (struct residence){0};
    suite->phases_timed++;
    arena_free(&arena);
    return done;
}

bool suite_sync(const struct suite *suite, struct fs_worker *worker, struct error *error)
{
    for (size_t i = 0; i < suite->dir_count && !worker_stopping(worker); i++) {
        worker_begin_flush(worker, "sync");
        const bool synced = system_sync(suite->dirs[i].directory) == 0;
        worker_end_flush(worker);
        if (!synced && !suite->read_only)
            return work_dir_fail(&suite->dirs[i], "flush the files", error);
    }
    return true;
}

bool suite_finish_file(const struct suite *suite, struct fs_worker *worker, int descriptor,
                       bool written, struct error *error)
{
    bool sound = true;
    if (written && !suite->classic && !worker_stopping(worker)) {
        worker_begin_flush(worker, "flush");
        sound = os_flush(descriptor) == 0 || work_dir_fail(suite->dirs, "flush a file", error);
        worker_end_flush(worker);
    }
    worker_begin(worker, "close");
    if (close(descriptor) != 0 && sound)
        sound = work_dir_fail(suite->dirs, "close a file", error);
    worker_leave(worker);
    return sound;
}

static bool evict(struct fs_worker *worker, void *context, struct error *error)
{
    struct suite *suite = context;
    if (!suite_sync(suite, worker, error))
        return false;
    for (size_t i = 0; i < suite->dir_count; i++)
        cache_survey(worker, suite->dirs[i].directory, true, &suite->evicted);
    return true;
}

bool suite_evict(struct suite *suite, struct error *error)
{
    if ((suite->classic && !suite->read_only) || all_in_memory(suite))
        return true;
    return suite_untimed(suite, "evicting", evict, error);
}

static bool open_dirs(struct fs_worker *worker, void *context, struct error *error)
{
    struct suite *suite = context;
    for (size_t i = 0; i < suite->dir_count; i++)
        if (!work_dir_open(&suite->dirs[i], i, worker, suite->read_only, error))
            return false;
    /* Or the first phase would be charged with whatever was waiting to be written. */
    return suite->classic || suite->read_only || suite_sync(suite, worker, error);
}

static bool close_dirs(struct fs_worker *worker, void *context, struct error *error)
{
    struct suite *suite = context;
    (void)error;
    for (size_t i = 0; i < suite->dir_count; i++)
        work_dir_close(&suite->dirs[i], worker);
    return true;
}

static bool clean_up(struct suite *suite, struct error *error)
{
    const bool done = suite_untimed(suite, "cleaning up", close_dirs, error);
    for (size_t i = 0; i < suite->dir_count; i++) {
        char *path = suite->dirs[i].private_path;
        if (suite->dirs[i].making)
            result_warn_about(
                &suite->run->result, suite->dirs[i].target->index, "leftover",
                "the empty directory %s may appear once the disk answers. Remove it then.", path);
        else if (path[0])
            result_warn_about(&suite->run->result, suite->dirs[i].target->index, "leftover",
                              "%s could not be removed. See what it holds, and remove it yourself.",
                              path);
        path[0] = '\0';
    }
    return done;
}

static bool check_disks(const struct suite *suite, struct error *error)
{
    for (size_t i = 0; i < suite->dir_count; i++)
        if (!work_dir_check_disk(&suite->dirs[i], error))
            return false;
    return true;
}

/* The first error counts. */
static bool take_turn(struct suite *suite, bool (*trial)(void *state, struct error *error),
                      struct error *error)
{
    struct error later;
    const bool done = suite_untimed(suite, "preparing", open_dirs, error) && trial(suite, error);
    const bool clean = clean_up(suite, done ? error : &later);
    const bool sound = check_disks(suite, error) && done && clean;
    if (!sound && suite->compared_count)
        error_blame(error, suite->dirs->target_index);
    return sound;
}

/* Short rounds are noisy and cheap, so more are run. The first two set the pace. */
static void fit_trials(struct suite *suite, uint64_t start_ns)
{
    const uint64_t pair_ns = clock_now(suite->run->context.clock) - start_ns;
    if (suite->compared_count && !suite->trials.given && suite->rounds.done == 1 &&
        rounds_in_last_turn(&suite->rounds))
        suite->trials.value =
            max_u64(COMPARED_TRIALS_LEAST,
                    min_u64(COMPARED_TRIALS_MOST, 2 * (COMPARED_BUDGET_NS / pair_ns)));
    suite->rounds.count = (size_t)suite->trials.value;
}

bool suite_repeat(struct suite *suite, bool (*trial)(void *state, struct error *error),
                  struct error *error)
{
    const size_t turns = turns_in_round(suite), count = suite->phase_count;
    for (size_t i = 1; i < turns; i++)
        memcpy(suite->all_phases + i * count, suite->all_phases, count * sizeof *suite->phases);
    const uint64_t start_ns = clock_now(suite->run->context.clock);
    struct error first = {0};
    suite->rounds = (struct rounds){(size_t)suite->trials.value, turns, suite->run->seed};
    if (!suite->read_only)
        janitor_start(suite->dir_count);
    while (rounds_next(&suite->rounds)) {
        suite_select(suite, suite->rounds.who);
        if (!take_turn(suite, trial, &first))
            break;
        fit_trials(suite, start_ns);
    }
    janitor_dismiss();
    for (size_t i = 0; i < suite->dir_count && !suite->compared_count && !suite->contradicted; i++)
        suite->contradicted = headline_contradicted(
            &suite->run->result, suite->dirs[i].target_index, "account of its speed");
    if (first.status != STATUS_OK)
        *error = first;
    return first.status == STATUS_OK;
}
