/* The jobs between two stonewalls. Each section is a job of the engine, with a thread for each
 * copy. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/measure.h"
#include "probes/fio/fio.h"
#include "probes/fio/routes.h"
#include "probes/fio/source/source.h"
#include "probes/fio/source/zones.h"

#define SHIFT_ROOM_BYTES (64 * KIB) /* the largest page, for iomem_align */

struct stage {
    struct run *run;
    struct job_run *runs;
    uint32_t run_count;
    struct fio_job *jobs;
    bool staggered; /* by startdelay, wait_for, or unlike ramp_times */
    struct job *sections;
    size_t section_count;
    struct arena *arena;
    bool ok;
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
    const uint64_t largest = spec_buffer_bytes(spec);
    struct route *routes = arena_allocate(stage->arena, count, sizeof *routes);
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
        .source = job_source(runs, stage->staggered)};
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
    run->delay_ns = delay.low + random_below(&random, delay.high - delay.low + 1);
    for (struct job_run *peer = run->peers; peer < run->peers + run->peer_count; peer++) {
        run->exits_all = run->exits_all || (peer->spec->exitall && peer->job->group == job->group);
        if (job->spec->wait_for && peer->job->copy == 0 && peer->job->section < job->section &&
            strcmp(peer->spec->name, job->spec->wait_for) == 0)
            run->awaited = peer;
    }
    stage->staggered = stage->staggered || run->delay_ns || run->awaited ||
                       job->spec->ramp_time != stage->runs->spec->ramp_time;
    if (job->spec->create_only) {
        atomic_store(&run->ended, true);
        return true;
    }
    job_join_flow(run);
    return size_again(job, error) &&
           (run->routes = job_open_routes(job, run->record.splits, error));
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
            stage->sections[stage->section_count++] = engine_job(stage, &runs[first], count);
    }
    return true;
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
    return NAN;
}

static bool run_sections(struct stage *stage, struct error *error)
{
    struct measurement *measurements =
        arena_allocate(stage->arena, stage->section_count, sizeof *measurements);
    stage->sections->observer = (struct observer){stage, .fraction = tick};
    const bool ok =
        measure(&stage->run->context, stage->sections, stage->section_count, measurements, error);
    for (size_t i = 0; i < stage->section_count; i++) {
        struct job_run *runs = stage->sections[i].source.context;
        const uint32_t count = stage->sections[i].workload.threads;
        measurements[i].record_bytes = spec_all_sizes(runs->spec).high;
        if (measurements[i].elapsed_ns > 0)
            report_section(stage->run, runs, count, &measurements[i],
                           !stage->staggered || stage->section_count == 1);
        for (uint32_t j = 0; !ok && j < count; j++)
            if (!runs[j].error_number)
                runs[j].error_number = strcmp(error->code, "hang") == 0 ? ETIMEDOUT : ECANCELED;
    }
    return ok;
}

static void close_stage(void *object)
{
    struct stage *stage = object;
    struct run *run = stage->run;
    struct fio_state *state = run->state;
    const struct job_list *list = &state->list;
    const uint32_t number = stage->jobs->stage;
    struct error error;
    for (struct job_run *each = stage->runs; each < stage->runs + stage->run_count; each++) {
        job_close_routes(each->job, each->routes);
        each->routes = NULL;
        state->exited = state->exited || each->ends_run;
    }
    zones_close(stage->jobs, stage->run_count);
    files_note_filled(list, run);
    if (!files_unlink(list, number,
                      stage->ok && !interrupt_signal() && !state->exited ? number : UINT32_MAX,
                      &error))
        result_add_error(&run->result, &error);
}

bool run_jobs_together(struct run *run, uint32_t first, uint32_t end, struct error *error)
{
    struct fio_state *state = run->state;
    struct arena arena = {0};
    struct stage stage = {run,
                          state->runs + first,
                          end - first,
                          state->list.jobs + first,
                          .sections = arena_allocate(&arena, end - first, sizeof *stage.sections),
                          .arena = &arena};
    arena_defer(&arena, close_stage, &stage);
    stage.ok = prepare(&stage, error) && (stage.section_count == 0 || run_sections(&stage, error));
    arena_free(&arena);
    return stage.ok;
}
