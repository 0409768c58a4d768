#include "core/engine/measure.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/meter.h"
#include "core/engine/timeline.h"
#include "core/engine/worker.h"

#define TRIALS 10
#define SETTLE_STEP_NS (100 * NS_PER_MS)
#define TIMELINE_STEP_NS (100 * NS_PER_MS)

struct heat;
struct course;

/* A worker, with its part in the whole. */
struct runner {
    struct worker worker; /* first, so that on_mark finds the runner */
    struct heat *heat;
    struct course *course;
    struct mark reported; /* what the timeline has of it */
    uint64_t cpu_ns;
};

/* One job's workers. */
struct course {
    struct runner **runners;
    uint32_t count, running;
    struct timeline timeline;
    uint64_t io_end_ns, end_ns; /* before and after the closing flush; 0 until then */
    struct meter meter;
    struct measurement *measurement;
};

/* One measurement of all jobs. The lock is taken once a timeline bin, never for each request. */
struct heat {
    const struct run_context *context;
    const struct workload *workload;
    struct course *courses;
    size_t course_count;
    struct runner **runners;
    uint32_t runner_count;

    pthread_mutex_t lock;
    bool metering, metered;
    uint64_t origin_ns, next_settle_ns;
};

static uint64_t thread_cpu_ns(void)
{
    struct timespec used = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
}

static void report_until(struct runner *runner, struct mark mark)
{
    const uint64_t origin_ns = runner->heat->origin_ns;
    const struct mark last = runner->reported;
    if (mark.ios > last.ios)
        timeline_add(&runner->course->timeline, last.at_ns - origin_ns, mark.at_ns - origin_ns,
                     mark.ios - last.ios, mark.bytes - last.bytes);
    runner->reported = mark;
}

static bool has_settled(const struct heat *heat, const struct course *course)
{
    uint64_t known_ns = UINT64_MAX, ios = 0;
    for (uint32_t i = 0; i < course->count; i++) {
        known_ns = min_u64(known_ns, max_u64(course->runners[i]->reported.at_ns, heat->origin_ns));
        ios += course->runners[i]->reported.ios;
    }
    struct slice trials[TRIALS];
    known_ns = round_down(known_ns - heat->origin_ns, course->timeline.bin_ns);
    timeline_slice(&course->timeline, known_ns, trials, TRIALS);
    /* With room to spare, since the requests still in flight will move the figure a little. */
    return ios >= 2 * TRIALS && slices_margin(trials, TRIALS) <= 0.9 * SETTLED_MARGIN;
}

static void stop_if_settled(struct heat *heat, struct worker *worker)
{
    if (worker->tally.done.at_ns < heat->next_settle_ns)
        return;
    heat->next_settle_ns = worker->tally.done.at_ns + SETTLE_STEP_NS;
    for (size_t i = 0; i < heat->course_count; i++)
        if (!has_settled(heat, &heat->courses[i]))
            return;
    thread_stop_group(worker->thread);
}

static void on_mark(struct worker *worker, struct mark before)
{
    struct runner *runner = (struct runner *)worker;
    struct heat *heat = runner->heat;
    pthread_mutex_lock(&heat->lock);
    report_until(runner, before);
    report_until(runner, worker->tally.done);
    const uint64_t bin_ns = runner->course->timeline.bin_ns;
    worker->next_mark_ns =
        heat->origin_ns + round_down(worker->tally.done.at_ns - heat->origin_ns, bin_ns) + bin_ns;
    stop_if_settled(heat, worker);
    pthread_mutex_unlock(&heat->lock);
}

static void start_meters(void *context)
{
    struct heat *heat = context;
    if (thread_stopping(heat->runners[0]->worker.thread))
        return;
    for (struct course *course = heat->courses; course < heat->courses + heat->course_count;
         course++)
        meter_start(&course->meter, heat->context, course->runners[0]->worker.job->route.target);
    heat->metering = true;
}

static void stop_meters(void *context)
{
    struct heat *heat = context;
    for (size_t i = 0; heat->metering && i < heat->course_count; i++)
        meter_stop(&heat->courses[i].meter, heat->courses[i].measurement);
    heat->metered = true;
}

static bool flushes_at_end(const struct workload *workload)
{
    return load_writes(workload->load) && workload->sync == SYNC_END;
}

/* What the warm-up wrote is flushed now, so that the timed span does not pay for it. */
static void warm_up(struct runner *runner)
{
    struct worker *worker = &runner->worker;
    const uint64_t now_ns = clock_now(runner->heat->context->clock);
    const struct spell spell = {now_ns, now_ns + worker->workload->stop.warmup_ns, UINT64_MAX,
                                UINT64_MAX, false};
    worker->next_mark_ns = UINT64_MAX;
    worker_run(worker, &spell);
    worker_forget(worker);
    thread_barrier(worker->thread, NULL);
    if (runner == runner->course->runners[0] && flushes_at_end(worker->workload))
        worker_flush(worker);
}

/* Time starts when the first worker is awake, not when it was called. */
static struct spell begin_timed_spell(struct runner *runner)
{
    struct heat *heat = runner->heat;
    const struct stop_rule *stop = &heat->workload->stop;
    const struct place place = runner->worker.place;
    pthread_mutex_lock(&heat->lock);
    if (heat->origin_ns == 0) {
        heat->origin_ns = clock_now(heat->context->clock);
        heat->next_settle_ns = stop->settle_ns ? heat->origin_ns + stop->settle_ns : UINT64_MAX;
    }
    runner->reported.at_ns = runner->worker.next_mark_ns = heat->origin_ns;
    pthread_mutex_unlock(&heat->lock);
    return (struct spell){
        .origin_ns = heat->origin_ns,
        .deadline_ns = stop->time_ns ? heat->origin_ns + stop->time_ns : UINT64_MAX,
        .requests = stop->count ? place_share(place, stop->count) : UINT64_MAX,
        .bytes = stop->bytes ? place_share_bytes(place, stop->bytes, heat->workload->record_bytes)
                             : UINT64_MAX,
        .timed = true,
    };
}

/* The job's last worker to finish flushes for all, inside the timed span. */
static void run_timed(struct runner *runner)
{
    struct heat *heat = runner->heat;
    struct course *course = runner->course;
    const uint64_t cpu_before_ns = thread_cpu_ns();
    const struct spell spell = begin_timed_spell(runner);
    worker_run(&runner->worker, &spell);
    pthread_mutex_lock(&heat->lock);
    const bool last = --course->running == 0;
    if (last)
        course->io_end_ns = clock_now(heat->context->clock);
    pthread_mutex_unlock(&heat->lock);
    if (last && flushes_at_end(heat->workload))
        worker_flush(&runner->worker);
    if (last)
        course->end_ns =
            flushes_at_end(heat->workload) ? clock_now(heat->context->clock) : course->io_end_ns;
    runner->cpu_ns = thread_cpu_ns() - cpu_before_ns;
}

/* Every worker is set up before any starts, so a limit that stops one stops all, untimed. */
static bool work(struct io_thread *thread, void *context, struct error *error)
{
    struct runner *runner = ((struct heat *)context)->runners[thread->index];
    if (runner->worker.job->route.traits.cached && thread->context->isolate_thread)
        thread->context->isolate_thread();
    if (!worker_open(&runner->worker, thread, error))
        return false;
    if (runner->worker.workload->stop.warmup_ns) {
        thread_barrier(thread, NULL);
        warm_up(runner);
    }
    if (runner->worker.failed)
        thread_stop_group(thread);
    thread_barrier(thread, start_meters);
    if (runner->heat->metering)
        run_timed(runner);
    thread_barrier(thread, stop_meters);
    worker_close(&runner->worker);
    return !runner->worker.failed;
}

static void enter_course(struct heat *heat, struct course *course, const struct job *job)
{
    const struct workload *workload = heat->workload;
    const uint32_t lanes = workload_lanes(workload, job);
    course->runners = heat->runners + heat->runner_count;
    course->count = course->running = workload->threads * lanes;
    timeline_init(&course->timeline);
    for (uint32_t i = 0; i < course->count; i++) {
        struct runner *runner = must_allocate(1, sizeof *runner);
        heat->runners[heat->runner_count++] = runner;
        runner->heat = heat;
        runner->course = course;
        struct worker *worker = &runner->worker;
        worker->workload = workload;
        worker->job = job;
        worker->place = (struct place){i / lanes, workload->threads, i % lanes, lanes};
        worker->depth = workload->depth / lanes + (i % lanes < workload->depth % lanes);
        worker->on_mark = on_mark;
    }
}

/* The closing flush serves all that was written, so each trial bears its share of it. */
static void cut_trials(const struct course *course, uint64_t io_ns, struct measurement *m)
{
    const uint64_t bins = io_ns / course->timeline.bin_ns;
    m->trial_count = (size_t)max_u64(1, min_u64(TRIALS, min_u64(bins, m->ios / 2)));
    timeline_slice(&course->timeline, io_ns, m->trials, m->trial_count);
    for (size_t i = 0; i < m->trial_count; i++)
        m->trials[i].elapsed_ns += m->flush_ns / m->trial_count;
    m->timeline_count = (size_t)max_u64(1, min_u64(TIMELINE_MAX - 1, io_ns / TIMELINE_STEP_NS));
    timeline_slice(&course->timeline, io_ns, m->timeline, m->timeline_count);
    if (m->flush_ns)
        m->timeline[m->timeline_count++] = (struct slice){.elapsed_ns = m->flush_ns};
}

static uint64_t add_up_runners(const struct course *course, struct measurement *m)
{
    uint64_t queued_ns = 0;
    for (uint32_t i = 0; i < course->count; i++) {
        struct runner *runner = course->runners[i];
        const struct tally *tally = &runner->worker.tally;
        if (!runner->worker.spell.timed)
            continue;
        report_until(runner, tally->done);
        m->ios += tally->done.ios;
        m->bytes += tally->done.bytes;
        m->write_bytes += tally->written_bytes;
        m->busiest_thread = fmax(m->busiest_thread, (double)runner->cpu_ns / (double)m->elapsed_ns);
        queued_ns += tally->queued_ns;
        histogram_merge(&m->latency, &tally->latency);
        if (tally->response)
            histogram_merge(&m->response, tally->response);
    }
    return queued_ns;
}

static void sum_up(const struct heat *heat, const struct course *course, const struct job *job)
{
    struct measurement *m = course->measurement;
    if (heat->origin_ns == 0) {
        m->elapsed_ns = 0;
        return;
    }
    /* After a hang the span runs until now: the stall is part of what happened. */
    const uint64_t end_ns = course->end_ns ? course->end_ns : clock_now(heat->context->clock);
    const uint64_t io_end_ns = course->io_end_ns ? course->io_end_ns : end_ns;
    const uint64_t io_ns = max_u64(1, io_end_ns - heat->origin_ns);
    m->flush_ns = end_ns - io_end_ns;
    m->elapsed_ns = io_ns + m->flush_ns;
    const uint64_t queued_ns = add_up_runners(course, m);
    m->read_bytes = m->bytes - (heat->workload->load == LOAD_REWRITE ? 0 : m->write_bytes);
    /* Little's law. But what memory serves is served inside the call, one request at a time. */
    const bool serial = job->route.traits.cached || served_from_memory(m, &job->route);
    m->achieved_depth = (double)(m->latency.sum - (serial ? queued_ns : 0)) / (double)io_ns;
    if (m->ios > 0)
        cut_trials(course, io_ns, m);
}

static void label(struct measurement *m, const struct workload *workload, const struct job *job)
{
    const uint32_t split_bytes = job->route.traits.split_bytes;
    memset(m, 0, sizeof *m);
    m->target = job->target_index;
    m->name = workload->name;
    m->backend = job->route.backend->name;
    m->op = load_name(workload->load);
    m->record_bytes = workload->load == LOAD_PING ? 0 : workload->record_bytes;
    m->depth = workload->depth;
    m->threads = workload->threads;
    m->seed = workload->seed;
    m->split_bytes = m->record_bytes > split_bytes ? split_bytes : 0;
}

static bool run_heat(struct heat *heat, struct error *error)
{
    const struct workload *workload = heat->workload;
    char activity[80];
    text_format(activity, sizeof activity, "%s %s %s", workload->name, load_name(workload->load),
                workload->load == LOAD_PING ? "" : show_bytes(workload->record_bytes).text);
    const struct thread_task task = {
        .activity = activity, .threads = heat->runner_count, .context = heat, .work = work};
    pthread_mutex_init(&heat->lock, NULL);
    const bool ok = thread_group_run(heat->context, &task, error);
    pthread_mutex_destroy(&heat->lock);
    if (!heat->metered)
        stop_meters(heat);
    return ok;
}

/* The process's time cannot be told apart by target, so it is shared out by their workers' own. */
static void share_cpu(const struct heat *heat)
{
    double all_ns = 0;
    for (uint32_t i = 0; i < heat->runner_count; i++)
        all_ns += (double)heat->runners[i]->cpu_ns;
    for (size_t i = 0; heat->course_count > 1 && all_ns > 0 && i < heat->course_count; i++) {
        const struct course *course = &heat->courses[i];
        double share = 0;
        for (uint32_t j = 0; j < course->count; j++)
            share += (double)course->runners[j]->cpu_ns / all_ns;
        struct cpu_use *cpu = &course->measurement->cpu;
        cpu->user_ns = (uint64_t)(share * (double)cpu->user_ns);
        cpu->system_ns = (uint64_t)(share * (double)cpu->system_ns);
    }
}

bool measure(const struct run_context *context, const struct workload *workload,
             const struct job *jobs, size_t job_count, struct measurement *measurements,
             struct error *error)
{
    for (size_t i = 0; i < job_count; i++)
        label(&measurements[i], workload, &jobs[i]);
    if (!workload_check(workload, jobs, job_count, error))
        return false;
    struct heat heat = {.context = context, .workload = workload, .course_count = job_count};
    heat.courses = must_allocate(job_count, sizeof *heat.courses);
    heat.runners = must_allocate(WORKERS_LIMIT, sizeof *heat.runners);
    for (size_t i = 0; i < job_count; i++) {
        heat.courses[i].measurement = &measurements[i];
        enter_course(&heat, &heat.courses[i], &jobs[i]);
    }
    const bool ok = run_heat(&heat, error);
    share_cpu(&heat);
    for (size_t i = 0; i < job_count; i++)
        sum_up(&heat, &heat.courses[i], &jobs[i]);
    for (uint32_t i = 0; i < heat.runner_count; i++) {
        const bool stuck = heat.runners[i]->worker.channel != NULL;
        worker_free(&heat.runners[i]->worker);
        if (!stuck)
            free(heat.runners[i]);
    }
    free(heat.runners);
    free(heat.courses);
    return ok;
}
