/*
 * The jobs between two stonewalls. Each section is a job of the engine, with a thread for each
 * copy. Sections that start together are one call of the engine; where startdelay, ramp_time or
 * wait_for differ, such calls run side by side.
 */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/measure.h"
#include "core/engine/thread_group.h"
#include "probes/fio/fio.h"
#include "probes/fio/routes.h"
#include "probes/fio/source/source.h"
#include "probes/fio/source/zones.h"

#define GATE_POLL_NS NS_PER_MS
#define SHIFT_ROOM_BYTES (64 * KIB) /* the largest page, for iomem_align */

/* Sections that start together. */
struct wave {
    const struct job_spec *spec; /* of the first */
    struct job *jobs;
    struct measurement *measurements;
    size_t count;
    struct io_thread *thread;
    struct progress counted;
};

struct stage {
    struct run *run;
    struct job_run *runs;
    uint32_t run_count;
    struct wave *waves;
    uint32_t wave_count;
    struct fio_job *jobs;
    struct pool pool;
};

static enum load load_of(const struct job_spec *spec)
{
    const bool *does = spec->rw.does;
    if (does[DIRECTION_WRITE])
        return does[DIRECTION_READ] || does[DIRECTION_TRIM] ? LOAD_MIXED : LOAD_WRITE;
    return does[DIRECTION_READ] ? LOAD_READ : LOAD_DISCARD;
}

static struct job engine_job(struct stage *stage, struct job_run *runs, uint32_t count)
{
    const struct job_spec *spec = runs->spec;
    const struct extent *extent = &runs->job->extents[0];
    const uint64_t largest = spec_all_sizes(spec).high;
    struct route *routes = pool_keep(&stage->pool, must_allocate(count, sizeof *routes));
    for (uint32_t i = 0; i < count; i++)
        routes[i] = runs[i].routes[0];
    const struct subject *subject = extent->file->subject;
    return (struct job){
        .route = routes[0],
        .stream_routes = routes,
        .target_index = subject ? (size_t)(subject - stage->run->subjects) : 0,
        .offset = extent->offset,
        .length = round_down(extent->length, max_u64(1, routes->traits.alignment_bytes)),
        .workload = {.name = runs->job->name,
                     .load = load_of(spec),
                     .random = spec->rw.random,
                     .record_bytes =
                         (uint32_t)(largest + (spec->iomem_align ? SHIFT_ROOM_BYTES : 0)),
                     .depth = runs->depth,
                     .threads = count,
                     .sync = SYNC_NONE,
                     .stop.warmup_ns = spec->ramp_time,
                     .seed = runs->job->seed},
        .source = job_source(runs)};
}

static bool start_together(const struct job_spec *a, const struct job_spec *b)
{
    return a->startdelay.low == b->startdelay.low && a->ramp_time == b->ramp_time &&
           strcmp(a->wait_for ? a->wait_for : "", b->wait_for ? b->wait_for : "") == 0;
}

static void add_section(struct stage *stage, struct job_run *runs, uint32_t count)
{
    struct wave *wave = stage->waves;
    while (wave < stage->waves + stage->wave_count && !start_together(wave->spec, runs->spec))
        wave++;
    if (wave == stage->waves + stage->wave_count) {
        stage->wave_count++;
        wave->spec = runs->spec;
    }
    wave->jobs = must_resize(wave->jobs, wave->count + 1, sizeof *wave->jobs);
    wave->jobs[wave->count++] = engine_job(stage, runs, count);
}

/* A file that an earlier job filled has its size only now. */
static bool size_again(struct fio_job *job, struct error *error)
{
    bool changed = false;
    for (uint32_t i = 0; i < job->extent_count && !job->spec->fill_device; i++) {
        const struct extent *extent = &job->extents[i];
        changed = changed || extent->offset + extent->length == ENDLESS_BYTES;
    }
    return !changed || job_size(job, error) || blame_job(job, error);
}

static bool prepare_run(struct stage *stage, struct job_run *run, struct error *error)
{
    struct fio_job *job = &stage->jobs[run - stage->runs];
    const struct bounds delay = job->spec->startdelay;
    struct random random = {derive_key(job->seed, 5)};
    run->peers = stage->runs;
    run->peer_count = stage->run_count;
    run->depth = job_depth(job);
    run->delay_ns = random_below(&random, delay.high - delay.low + 1);
    for (const struct job_run *peer = run->peers; peer < run->peers + run->peer_count; peer++)
        run->exits_all = run->exits_all || (peer->spec->exitall && peer->job->group == job->group);
    if (job->spec->create_only) {
        atomic_store(&run->ended, true);
        return true;
    }
    return size_again(job, error) && (run->routes = job_open_routes(job, error));
}

static bool prepare(struct stage *stage, struct error *error)
{
    struct job_run *runs = stage->runs;
    for (uint32_t i = 0; i < stage->run_count; i++)
        if (!prepare_run(stage, &runs[i], error))
            return false;
    if (!zones_open(stage->jobs, stage->run_count, error))
        return false;
    for (uint32_t first = 0, count; first < stage->run_count; first += count) {
        count = (uint32_t)min_u64(THREADS_LIMIT, runs[first].spec->numjobs - runs[first].job->copy);
        if (!runs[first].spec->create_only)
            add_section(stage, &runs[first], count);
    }
    for (struct wave *wave = stage->waves; wave < stage->waves + stage->wave_count; wave++) {
        wave->measurements = must_allocate(wave->count, sizeof *wave->measurements);
        if (!jobs_check(&stage->run->context, wave->jobs, wave->count, error))
            return false;
    }
    return true;
}

static bool is_awaiting(const struct stage *stage, const char *name)
{
    for (uint32_t i = 0; name && i < stage->run_count; i++) {
        const struct job_spec *spec = stage->runs[i].spec;
        if (strcmp(spec->name, name) == 0 && !atomic_load(&stage->runs[i].ended) &&
            !(spec->wait_for && strcmp(spec->wait_for, name) == 0))
            return true;
    }
    return false;
}

static bool is_called_off(const struct wave *wave)
{
    for (size_t i = 0; i < wave->count; i++)
        if (!atomic_load(&((struct job_run *)wave->jobs[i].source.context)->stop))
            return false;
    return true;
}

/* startdelay counts from the start of the stage, and runs while the job waits for another. */
static void wait_to_start(const struct stage *stage, const struct wave *wave)
{
    uint64_t now_ns = clock_now(wave->thread->context->clock);
    const uint64_t start_ns = now_ns + wave->spec->startdelay.low;
    while (!thread_stopping(wave->thread) && !is_called_off(wave) &&
           (now_ns < start_ns || is_awaiting(stage, wave->spec->wait_for)))
        now_ns = thread_sleep_until(wave->thread, now_ns < start_ns
                                                      ? min_u64(start_ns, now_ns + THREAD_NAP_NS)
                                                      : now_ns + GATE_POLL_NS);
}

static void pass_progress_on(void *observer, const struct progress *progress)
{
    struct wave *wave = observer;
    thread_count_io(wave->thread, progress->ios - wave->counted.ios,
                    progress->bytes - wave->counted.bytes);
    wave->counted = *progress;
}

static bool run_wave(struct io_thread *thread, void *context, struct error *error)
{
    struct stage *stage = context;
    struct wave *wave = &stage->waves[thread->index];
    struct run_context *own = must_allocate(1, sizeof *own);
    *own = stage->run->context;
    own->observe = pass_progress_on;
    own->observer = wave;
    wave->thread = thread;
    wait_to_start(stage, wave);
    const bool ok =
        thread_stopping(thread) || measure(own, wave->jobs, wave->count, wave->measurements, error);
    for (uint32_t i = 0; !ok && i < stage->run_count; i++)
        atomic_store(&stage->runs[i].stop, true);
    if (!any_thread_abandoned())
        free(own);
    return ok;
}

static void watch_for_steady(struct job_run *runs, uint32_t count, uint64_t now_ns)
{
    struct totals sum = {0};
    bool counting = true, ended = true;
    for (struct job_run *run = runs; run < runs + count; run++) {
        pthread_mutex_lock(&run->lock);
        counting = counting && run->phase != PHASE_DELAYED && !run->ramping && !run->restart;
        ended = ended && run->phase == PHASE_ENDED;
        for (size_t i = 0; i < DIRECTIONS; i++) {
            const struct totals own = totals_of(&run->record.stats->by[i]);
            sum = (struct totals){sum.ios + own.ios, sum.bytes + own.bytes,
                                  sum.latency_ns + own.latency_ns};
        }
        pthread_mutex_unlock(&run->lock);
    }
    if (counting && !ended && steady_watch_see(runs->steady, sum, now_ns))
        for (uint32_t i = 0; i < count; i++)
            atomic_store(&runs[i].stop, true);
}

/* The main thread's work while jobs run. It leaves the progress line to the planned duration. */
static double tick(void *context, const struct progress *progress)
{
    (void)progress;
    struct stage *stage = context;
    struct fio_state *state = stage->run->state;
    const uint64_t now_ns = clock_now(stage->run->context.clock);
    for (uint32_t first = 0, end; first < stage->run_count; first = end) {
        for (end = first + 1; end < stage->run_count && joins_previous(stage->runs[end].job);)
            end++;
        if (stage->runs[first].steady)
            watch_for_steady(&stage->runs[first], end - first, now_ns);
    }
    if (state->status_interval.given && now_ns >= state->next_status_ns) {
        state->next_status_ns =
            max_u64(now_ns, state->next_status_ns + state->status_interval.value);
        summary_take(&state->summary, state->runs, now_ns);
        state->show_status(stage->run);
    }
    logs_write_pending(&state->logs);
    return NAN;
}

static void finish_wave(struct stage *stage, struct wave *wave, bool ok, const struct error *error)
{
    for (size_t i = 0; wave->measurements && i < wave->count; i++) {
        struct job_run *runs = wave->jobs[i].source.context;
        wave->measurements[i].record_bytes = spec_all_sizes(runs->spec).high;
        if (wave->measurements[i].name)
            report_section(stage->run, runs, wave->jobs[i].workload.threads, &wave->measurements[i],
                           stage->wave_count == 1);
        for (uint32_t j = 0; !ok && j < wave->jobs[i].workload.threads; j++)
            if (!runs[j].error_number)
                runs[j].error_number = strcmp(error->code, "hang") == 0 ? ETIMEDOUT : ECANCELED;
    }
    if (!any_thread_abandoned()) {
        free(wave->measurements);
        free(wave->jobs);
    }
}

bool run_jobs_together(struct run *run, uint32_t first, uint32_t end, struct error *error)
{
    struct fio_state *state = run->state;
    struct stage stage = {run, state->runs + first, end - first,
                          must_allocate(end - first, sizeof *stage.waves),
                          .jobs = state->list.jobs + first};
    bool ok = prepare(&stage, error);
    const struct thread_task task = {stage.runs->job->name, stage.wave_count, &stage, run_wave,
                                     tick};
    ok = ok && (stage.wave_count == 0 || thread_group_run(&run->context, &task, error));
    logs_write_pending(&state->logs);
    for (uint32_t i = 0; i < stage.wave_count; i++)
        finish_wave(&stage, &stage.waves[i], ok, error);
    if (any_thread_abandoned())
        return ok;
    for (struct job_run *each = stage.runs; each < stage.runs + stage.run_count; each++) {
        job_close_routes(each->job, each->routes);
        each->routes = NULL;
    }
    zones_close(stage.jobs, stage.run_count);
    pool_free(&stage.pool);
    free(stage.waves);
    return ok;
}
