/* Runs a set of jobs: sets up every thread, warms up, times, and flushes. */
#include "core/engine/measure.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/affinity.h"
#include "core/base/memory.h"
#include "core/engine/batch_trial.h"
#include "core/engine/job_set.h"
#include "core/engine/pattern.h"
#include "core/engine/zoned_source.h"

#define SETTLE_STEP_NS (100 * NS_PER_MS)
#define FOR_ARRIVALS UINT64_MAX

static uint64_t thread_cpu_ns(void)
{
    struct timespec used = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
}

static bool has_settled(const struct job_state *state)
{
    uint64_t known_ns = UINT64_MAX, ios = 0;
    for (uint32_t i = 0; i < state->thread_count; i++) {
        known_ns = min_u64(known_ns, max_u64(state->threads[i]->reported.at_ns, state->origin_ns));
        ios += state->threads[i]->reported.ios;
    }
    struct slice trials[TRIALS];
    known_ns = round_down(known_ns - state->origin_ns, state->timeline.bin_ns);
    timeline_slice(&state->timeline, known_ns, trials, TRIALS);
    /* With room to spare, since the requests still in flight will move the figure a little. */
    return ios >= 2 * TRIALS && slices_margin(trials, TRIALS) <= 0.9 * SETTLED_MARGIN;
}

static void stop_if_settled(struct job_set *set, uint64_t now_ns)
{
    if (now_ns < set->next_settle_ns)
        return;
    set->next_settle_ns = now_ns + SETTLE_STEP_NS;
    for (size_t i = 0; i < set->count; i++)
        if (set->states[i].job->workload.stop.settle_ns && !has_settled(&set->states[i]))
            return;
    thread_stop_group(set->first);
}

static void on_mark(struct io_loop *loop, struct mark before)
{
    struct job_thread *thread = (struct job_thread *)loop;
    const struct job_state *state = thread->state;
    pthread_mutex_lock(&thread->set->lock);
    job_thread_report(thread, before);
    job_thread_report(thread, io_loop_mark(loop));
    const uint64_t bin_ns = state->timeline.bin_ns;
    loop->next_mark_ns =
        state->origin_ns + round_down(loop->last_ns - state->origin_ns, bin_ns) + bin_ns;
    stop_if_settled(thread->set, loop->last_ns);
    pthread_mutex_unlock(&thread->set->lock);
}

static bool owns_generator(const struct job_thread *thread)
{
    return thread->generator == &thread->own_generator;
}

static void begin_generator(struct job_thread *thread, bool timed)
{
    const struct workload *workload = &thread->state->job->workload;
    const struct stop_rule *stop = &workload->stop;
    struct generator *generator = thread->generator;
    struct shard shard = thread->shard;
    shard.lanes = generator->lanes ? 1 : shard.lanes;
    generator->requests_left = timed && stop->count ? shard_share(shard, stop->count) : UINT64_MAX;
    generator->bytes_left =
        timed && stop->bytes ? shard_share_bytes(shard, stop->bytes, workload_grain_bytes(workload))
                             : UINT64_MAX;
    if (generator->source->begin)
        generator->source->begin(generator->state, timed);
}

static void begin_warm_up(void *context)
{
    struct job_set *set = context;
    for (uint32_t i = 0; i < set->thread_count && !thread_stopping(set->first); i++)
        if (owns_generator(set->threads[i]) && set->threads[i]->state->job->workload.stop.warmup_ns)
            begin_generator(set->threads[i], false);
    for (size_t i = 0; i < set->count; i++)
        schedule_restart(&set->states[i].schedule, clock_now(set->context->clock));
}

static void start_meter(const struct job_set *set, struct job_state *state)
{
    meter_start_job(&state->meter, set->context, state->job->route.target,
                    state == set->states ? set->details : NULL, set->count > 1);
    state->metering = true;
}

static void stop_meter(struct job_state *state)
{
    if (state->metering)
        meter_stop(&state->meter, state->measurement);
    state->metering = false;
}

static void start_meters(void *context)
{
    struct job_set *set = context;
    if (thread_stopping(set->first))
        return;
    for (uint32_t i = 0; i < set->thread_count; i++)
        if (owns_generator(set->threads[i]))
            begin_generator(set->threads[i], true);
    for (struct job_state *state = set->states; state < set->states + set->count; state++)
        start_meter(set, state);
}

static void stop_meters(void *context)
{
    struct job_set *set = context;
    for (size_t i = 0; i < set->count; i++)
        stop_meter(&set->states[i]);
}

/* Of a job whose threads have all stopped. */
static bool needs_flush(const struct job_state *state)
{
    const struct workload *workload = &state->job->workload;
    bool needed = load_writes(workload->load) && workload->sync == SYNC_END;
    for (uint32_t i = 0; workload->sync == SYNC_EVERY && i < state->thread_count; i++)
        needed |= state->threads[i]->loop.unflushed;
    return needed;
}

static struct schedule *schedule_of(struct job_state *state)
{
    return is_paced(&state->job->workload.pacing) ? &state->schedule : NULL;
}

/* What the warm-up wrote is flushed now, so that the timed span does not pay for it. */
static bool warm_up(struct job_thread *own, struct io_thread *thread, struct error *error)
{
    struct job_state *state = own->state;
    const uint64_t warmup_ns = state->job->workload.stop.warmup_ns;
    thread_barrier(thread, begin_warm_up);
    const struct run_limits limits = {.deadline_ns = clock_now(thread->context->clock) + warmup_ns,
                                      .schedule = schedule_of(state),
                                      .unlogged = true};
    const bool tries = own->set->count == 1 && job_tries_batches(state->job);
    bool ok = warmup_ns == 0 ||
              (tries ? try_batches : io_loop_run)(&own->loop, own->generator, &limits, error);
    thread_barrier(thread, NULL);
    if (ok && warmup_ns && own == state->threads[0] && needs_flush(state))
        ok = io_loop_flush(&own->loop, false, error);
    if (!ok)
        thread_stop_group(thread);
    return ok;
}

/* Time starts when the first thread is awake, not when it was called. */
static void start_clocks(struct job_set *set)
{
    uint64_t settle_ns = 0;
    const uint64_t origin_ns = clock_now(set->context->clock);
    for (struct job_state *state = set->states; state < set->states + set->count; state++) {
        state->origin_ns = origin_ns + state->job->workload.pacing.delay_ns;
        schedule_restart(&state->schedule, state->origin_ns);
        settle_ns = max_u64(settle_ns, state->job->workload.stop.settle_ns);
    }
    set->next_settle_ns = settle_ns ? origin_ns + settle_ns : UINT64_MAX;
}

static struct run_limits begin_timed_span(struct job_thread *own)
{
    struct job_state *state = own->state;
    const struct job *job = state->job;
    pthread_mutex_lock(&own->set->lock);
    if (state->origin_ns == 0 && state->source.gate) {
        start_meter(own->set, state);
        state->origin_ns = clock_now(own->set->context->clock);
    } else if (state->origin_ns == 0) {
        start_clocks(own->set);
    }
    own->reported.at_ns = own->loop.next_mark_ns = state->origin_ns;
    own->timed = true;
    pthread_mutex_unlock(&own->set->lock);
    const uint64_t time_ns = job->workload.stop.time_ns;
    return (struct run_limits){.start_ns = state->origin_ns,
                               .deadline_ns = time_ns ? state->origin_ns + time_ns : 0,
                               .schedule = schedule_of(state),
                               .observer = job->observer.see ? &job->observer : NULL};
}

/*
 * The job's last thread to finish flushes for all, inside the timed span. The plain pattern's log
 * has a line for each request that was asked for, and so none for that.
 */
static bool run_timed(struct job_thread *own, struct io_thread *thread, struct error *error)
{
    struct job_state *state = own->state;
    const struct clock *clock = thread->context->clock;
    io_loop_clear(&own->loop);
    const uint64_t cpu_before_ns = thread_cpu_ns();
    const struct run_limits limits = begin_timed_span(own);
    bool ok = io_loop_run(&own->loop, own->generator, &limits, error);
    pthread_mutex_lock(&own->set->lock);
    const bool last = --state->running == 0;
    if (last)
        state->io_end_ns = clock_now(clock);
    pthread_mutex_unlock(&own->set->lock);
    if (last && state->job->workload.stop.ends_run)
        thread_stop_group(thread);
    const bool flush = last && ok && needs_flush(state);
    if (flush)
        ok = io_loop_flush(&own->loop, state->job->source.next != NULL, error);
    if (last)
        state->end_ns = flush ? clock_now(clock) : state->io_end_ns;
    own->cpu_ns = thread_cpu_ns() - cpu_before_ns;
    if (last && state->source.gate)
        stop_meter(state);
    return ok;
}

static bool run_from_gate(struct job_thread *own, struct io_thread *thread, struct error *error)
{
    const struct generator *generator = own->generator;
    const uint64_t warmup_ns = own->state->job->workload.stop.warmup_ns;
    thread_barrier(thread, NULL);
    uint64_t now_ns = clock_now(thread->context->clock), open_ns;
    while (!thread_stopping(thread) &&
           (open_ns = generator->source->gate(generator->state, now_ns)) > now_ns)
        now_ns = thread_sleep_until(thread, min_u64(open_ns, now_ns + THREAD_NAP_NS));
    if (warmup_ns) {
        const struct run_limits limits = {.deadline_ns = now_ns + warmup_ns, .unlogged = true};
        begin_generator(own, false);
        if (!io_loop_run(&own->loop, own->generator, &limits, error))
            return false;
    }
    if (thread_stopping(thread))
        return true;
    begin_generator(own, true);
    return run_timed(own, thread, error);
}

/* Read-ahead and the page cache belong to a target, not to one job on it. */
static bool shares_cache(const struct job_set *set, const struct job *job)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct job *other = set->states[i].job;
        if (other->route.target == job->route.target && other->route.traits.cached &&
            (!job->route.traits.cached || other->workload.random != job->workload.random))
            return true;
    }
    return false;
}

static bool open_thread(struct job_thread *own, struct io_thread *thread, struct error *error)
{
    const struct job *job = own->state->job;
    const struct source *source = &own->state->source;
    const struct cpu_list *cpus = job->workload.cpus;
    if (cpus && !affinity_pin(cpus->cpus[thread->index % cpus->count], error))
        return false;
    if (job->route.traits.cached && thread->context->isolate_thread)
        thread->context->isolate_thread();
    struct route route = job->stream_routes ? job->stream_routes[own->shard.stream] : job->route;
    route.leave_cache |= shares_cache(own->set, job);
    const struct channel_setup setup = {&route, own->depth, job_buffer_bytes(job),
                                        job->workload.random};
    if (!io_loop_open(&own->loop, thread, &setup, error))
        return false;
    own->loop.record_bytes = job->workload.record_bytes;
    own->opened = owns_generator(own);
    const struct source_setup shard = {source->context, job, thread, own->shard, own->first_slot};
    return !own->opened || !source->open || source->open(own->generator->state, &shard, error);
}

static void close_source(const struct job_thread *thread)
{
    if (thread->opened && thread->generator->source->close)
        thread->generator->source->close(thread->generator->state);
}

static bool any_warms_up(const struct job_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->states[i].job->workload.stop.warmup_ns)
            return true;
    return false;
}

/* Every thread is set up before any starts, so a limit that stops one stops all, untimed. */
static bool work(struct io_thread *thread, void *context, struct error *error)
{
    struct job_set *set = context;
    struct job_thread *own = set->threads[thread->index];
    if (thread->index == 0)
        set->first = thread;
    bool ok = open_thread(own, thread, error);
    if (ok && own->state->source.gate) {
        ok = run_from_gate(own, thread, error);
    } else if (ok) {
        ok = !any_warms_up(set) || warm_up(own, thread, error);
        thread_barrier(thread, start_meters);
        ok = ok && (!own->state->metering || run_timed(own, thread, error));
        thread_barrier(thread, stop_meters);
    }
    if (!own->state->source.ordered)
        close_source(own);
    io_loop_close(&own->loop);
    return ok;
}

static struct job_thread *make_thread(struct job_set *set, struct job_state *state, uint32_t index)
{
    const struct workload *workload = &state->job->workload;
    const uint32_t lanes = job_lanes(state->job), lane = index % lanes;
    const struct job_thread *before = index ? state->threads[index - 1] : NULL;
    struct job_thread *thread = must_allocate(1, sizeof *thread);
    *thread = (struct job_thread){
        .loop.on_mark = on_mark,
        .set = set,
        .state = state,
        .shard = {index / lanes, workload->threads, lane, lanes},
        .depth = workload->depth / lanes + (lane < workload->depth % lanes),
        .first_slot = before ? before->first_slot + before->depth : 0,
        .own_generator = generator_of(&state->source),
    };
    const bool shared = state->source.ordered && lanes > 1;
    pthread_mutex_init(&thread->lanes.lock, NULL);
    pthread_cond_init(&thread->lanes.called, NULL);
    thread->own_generator.lanes = shared ? &thread->lanes : NULL;
    thread->generator = shared && before && lane > 0 ? before->generator : &thread->own_generator;
    if (owns_generator(thread) && state->source.state_bytes)
        thread->generator->state = must_allocate(1, state->source.state_bytes);
    return thread;
}

static void free_thread(struct job_thread *thread)
{
    if (thread->state->source.ordered)
        close_source(thread);
    if (owns_generator(thread) && thread->state->source.state_bytes)
        free(thread->generator->state);
    pthread_cond_destroy(&thread->lanes.called);
    pthread_mutex_destroy(&thread->lanes.lock);
    io_loop_free(&thread->loop);
    free(thread);
}

static bool enter_job(struct job_set *set, const struct job *job, struct measurement *measurement,
                      struct error *error)
{
    const struct workload *workload = &job->workload;
    struct job_state *state = &set->states[set->count++];
    state->job = job;
    state->measurement = measurement;
    state->source = job->source.next ? job->source : pattern_source(workload);
    schedule_init(
        &state->schedule, &workload->pacing,
        derive_key(derive_key(workload->seed, workload->salt), FOR_ARRIVALS - set->count));
    timeline_init(&state->timeline);
    if (!zoned_job_open(job, &state->source, &state->zoned, error))
        return false;
    state->threads = set->threads + set->thread_count;
    state->thread_count = state->running = workload->threads * job_lanes(job);
    for (uint32_t i = 0; i < state->thread_count; i++)
        set->threads[set->thread_count++] = make_thread(set, state, i);
    return true;
}

static double fraction_done(void *context, const struct progress *progress)
{
    const struct observer *observer = &((const struct job_set *)context)->states[0].job->observer;
    return observer->fraction(observer->context, progress);
}

static bool run_threads(struct job_set *set, struct error *error)
{
    const struct job *job = set->states[0].job;
    char activity[80];
    text_format(activity, sizeof activity, "%s %s %s", job->workload.name,
                load_name(job->workload.load),
                job->workload.load == LOAD_PING ? "" : show_bytes(job->workload.record_bytes).text);
    const struct thread_task task = {job->source.next ? job->workload.name : activity,
                                     set->thread_count, set, work,
                                     job->observer.fraction ? fraction_done : NULL};
    pthread_mutex_init(&set->lock, NULL);
    const bool ok = thread_group_run(set->context, &task, error);
    pthread_mutex_destroy(&set->lock);
    stop_meters(set);
    return ok;
}

bool measure(const struct run_context *context, const struct job *jobs, size_t count,
             struct measurement *measurements, struct error *error)
{
    memset(measurements, 0, count * sizeof *measurements);
    for (size_t i = 0; i < count; i++)
        measurement_label(&measurements[i], &jobs[i]);
    if (!jobs_check(context, jobs, count, error))
        return false;
    struct job_set set = {.context = context,
                          .next_settle_ns = UINT64_MAX,
                          .states = must_allocate(count, sizeof *set.states),
                          .threads = must_allocate(WORKERS_LIMIT, sizeof *set.threads)};
    if (context->rest.known)
        set.details = must_allocate(2, sizeof *set.details);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = enter_job(&set, &jobs[i], &measurements[i], error);
    ok = ok && run_threads(&set, error);
    job_set_sum_up(&set);
    for (uint32_t i = 0; i < set.thread_count; i++)
        free_thread(set.threads[i]);
    for (size_t i = 0; i < set.count; i++) {
        schedule_free(&set.states[i].schedule);
        ok = zoned_job_close(set.states[i].zoned, error) && ok;
    }
    free(set.details);
    free(set.threads);
    free(set.states);
    return ok;
}
