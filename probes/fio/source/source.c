/* The course of a job: passes over its files, the flushes after each, verifying, and its end. */
#include "probes/fio/source/source.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/base/memory.h"

static uint64_t times_loops(const struct job_spec *spec, uint64_t each)
{
    const uint64_t loops = max_u64(1, spec->loops);
    return spec->time_based || each == 0 || each > UINT64_MAX / loops ? UINT64_MAX : each * loops;
}

static uint32_t working_directions(const struct job_spec *spec)
{
    uint32_t bits = 0;
    for (uint32_t i = 0; i < DIRECTIONS; i++)
        bits |= (uint32_t)spec->rw.does[i] << i;
    return bits | (spec->verify_backlog ? 1U << DIRECTION_READ : 0);
}

/*
 * fio's queued engines end a pass after `size` bytes, though the files or io_size go further. That
 * is also what lets a time_based job verify. Its blocking engines go on.
 */
static uint64_t pass_limit(const struct job_run *run)
{
    const struct job_spec *spec = run->spec;
    const bool queued = spec->ioengine == ENGINE_NULL || spec->ioengine == ENGINE_SG
                            ? run->depth > 1
                            : spec->ioengine >= ENGINE_LIBAIO;
    if (!queued || (spec->time_based && !spec->verify))
        return UINT64_MAX;
    const bool rewrites =
        spec->rw.random && spec->rw.does[DIRECTION_WRITE] && !spec_covers_blocks(spec);
    return max_u64(run->job->size_bytes, rewrites ? run->job->amount_bytes : 0);
}

static bool open_source(void *state, const struct source_setup *setup, struct error *error)
{
    struct job_run *run = (struct job_run *)setup->context + setup->shard.stream;
    const struct job_spec *spec = run->spec;
    const struct fio_job *job = run->job;
    *(struct job_run **)state = run;
    run->slots = must_allocate(run->depth, sizeof *run->slots);
    run->cursors = must_allocate(job->extent_count, sizeof *run->cursors);
    run->open_files = must_allocate(job->extent_count, sizeof *run->open_files);
    for (uint32_t i = 0; i < job->extent_count; i++)
        run->cursors[i].extent = &job->extents[i];
    walk_init(&run->walk, spec, job->seed);
    contents_init(&run->contents, spec, job->seed, run->run_key);
    run->shift_bytes = (uint32_t)(spec->iomem_align % (uint64_t)sysconf(_SC_PAGESIZE));
    run->loops_left = max_u64(1, spec->loops);
    run->bytes_limit = times_loops(spec, job->amount_bytes);
    run->ios_limit = times_loops(spec, spec->number_ios);
    run->pass_limit_bytes = pass_limit(run);
    run->search.depth = spec->latency_target ? 1 : run->depth;
    const bool verifies = spec->verify && spec->do_verify && spec->rw.does[DIRECTION_WRITE];
    run->unverified = verifies && spec->time_based && !spec->verify_backlog &&
                      run->pass_limit_bytes == UINT64_MAX;
    run->remembers = verifies && !run->unverified;
    run->may_overlap = run->walk.order >= ORDER_MAPPED || spec->rw.skip_bytes ||
                       spec->zonemode == ZONES_STRIDED || spec->time_based;
    run->plain = !spec_modifies(spec) && !spec->verify && !spec->latency_target;
    if (!thread_take_settings(spec, job->copy, error))
        return blame_job(job, error);
    job_begin_pass(run);
    return true;
}

static void end_job(struct job_run *run)
{
    run->phase = PHASE_ENDED;
    run->ended_in_ramp = run->ramping;
    run->unverified = run->unverified || (run->written.count > 0 && !run->error_number);
    record_finish(&run->record);
    const bool on_error = run->error_number && run->spec->exitall_on_error;
    for (struct job_run *peer = run->peers; peer < run->peers + run->peer_count; peer++)
        if ((run->exits_all || on_error) && peer->job->group == run->job->group)
            atomic_store(&peer->stop, true);
    atomic_store(&run->ended, true);
}

static void close_source(void *state)
{
    struct job_run *run = *(struct job_run **)state;
    pthread_mutex_lock(&run->lock);
    if (run->phase != PHASE_ENDED)
        end_job(run);
    pthread_mutex_unlock(&run->lock);
    for (uint32_t i = 0; i < run->job->extent_count; i++)
        cursor_free(&run->cursors[i]);
    weighted_free(&run->file_skew.ranks);
    free(run->written.runs);
    free(run->open_files);
    free(run->cursors);
    free(run->slots);
}

static void begin(void *state, bool timed)
{
    struct job_run *run = *(struct job_run **)state;
    pthread_mutex_lock(&run->lock);
    run->ramping = !timed;
    run->restart = true;
    pthread_mutex_unlock(&run->lock);
}

/* When the job starts, and again when its ramp_time is over. */
static void start_counting(struct job_run *run, uint64_t now_ns)
{
    const struct job_spec *spec = run->spec;
    record_start(&run->record, now_ns, !run->ramping);
    pace_start(&run->pace, spec, run->job->seed, now_ns);
    run->deadline_ns = spec->runtime && !run->ramping ? now_ns + spec->runtime : UINT64_MAX;
    run->search.window_start_ns = now_ns;
    run->bytes = run->ios = run->pass_start_ios = run->pass_start_bytes = 0;
    run->restart = false;
    if (run->phase == PHASE_DELAYED) {
        run->phase = PHASE_WORKING;
        run->record.active = working_directions(spec);
    }
}

static bool is_cut_short(const struct job_run *run, uint64_t now_ns)
{
    return now_ns >= run->deadline_ns || run->error_number ||
           atomic_load_explicit(&run->stop, memory_order_relaxed);
}

/* After its loops, fio goes round again while io_size is a request or more away. */
static bool wants_another_pass(struct job_run *run)
{
    const struct job_spec *spec = run->spec;
    if (run->filled || run->ios + run->verified_ios >= run->ios_limit)
        return false;
    if (spec->time_based)
        return run->ios > run->pass_start_ios;
    if (run->loops_left > 1) {
        run->loops_left--;
        return true;
    }
    const bool trims_too = spec->rw.does[DIRECTION_TRIM] && spec->rw.does[DIRECTION_WRITE];
    const uint64_t moved = run->bytes * (1 + trims_too) + run->verified_bytes;
    return spec->io_size.value && run->ios > run->pass_start_ios &&
           moved + spec_all_sizes(spec).high <= run->job->amount_bytes &&
           (!spec->verify || !spec_modifies(spec) || spec->do_verify);
}

static void next_pass(struct job_run *run, uint64_t now_ns)
{
    const struct job_spec *spec = run->spec;
    const uint32_t left_open = run->open_count;
    if (is_cut_short(run, now_ns) || !wants_another_pass(run) || !job_begin_pass(run)) {
        end_job(run);
        return;
    }
    run->phase = PHASE_WORKING;
    run->record.active = working_directions(spec);
    run->contents.stamp.generation++;
    run->just_flushed = false;
    run->closing = spec->fsync_on_close && spec->rw.does[DIRECTION_WRITE] ? left_open : 0;
    /* fio forgets here that it has just flushed. */
    if (run->writes && spec->fsync && run->writes % spec->fsync == 0)
        run->flush_due = FLUSH_ALL;
    else if (run->writes && spec->fdatasync && run->writes % spec->fdatasync == 0)
        run->flush_due = FLUSH_DATA;
}

static void begin_verifying(struct job_run *run, enum job_phase phase)
{
    run->phase = phase;
    run->since_verified = 0;
    if (run->may_overlap)
        written_drop_overlaps(&run->written);
}

static enum step work(struct job_run *run, struct request *request, uint64_t now_ns,
                      uint64_t *wake_ns)
{
    const struct job_spec *spec = run->spec;
    if (run->closing > 0) {
        job_aim_flush(run, request, --run->closing, true, false);
        return STEP_MADE;
    }
    if (spec->thinktime && run->since_thought >= spec->thinktime_blocks) {
        if (run->in_flight > 0)
            return STEP_DRAIN;
        run->since_thought = 0;
        run->not_before_ns = now_ns + spec->thinktime;
    }
    if ((*wake_ns = run->not_before_ns) > now_ns)
        return STEP_WAIT;
    if (run->remembers && spec->verify_backlog && run->since_verified >= spec->verify_backlog) {
        if (run->in_flight == 0)
            begin_verifying(run, PHASE_CATCHING_UP);
        return STEP_DRAIN;
    }
    return job_make_request(run, request, now_ns, wake_ns);
}

static enum step flush_files(struct job_run *run, struct request *request, uint64_t now_ns)
{
    const struct job_spec *spec = run->spec;
    if (run->in_flight > 0)
        return STEP_DRAIN;
    if ((spec->end_fsync || spec->fsync_on_close) && spec->rw.does[DIRECTION_WRITE] &&
        run->turn < run->job->extent_count && !run->error_number &&
        (!run->just_flushed || run->job->extent_count > 1)) {
        job_aim_flush(run, request, run->turn++, true, false);
        return STEP_MADE;
    }
    if (!run->remembers || is_cut_short(run, now_ns)) {
        next_pass(run, now_ns);
        return STEP_DRAIN;
    }
    for (uint32_t file = 0; file < run->job->extent_count; file++)
        job_forget_cache(run, file);
    run->record.active = 1U << DIRECTION_READ;
    begin_verifying(run, PHASE_VERIFYING);
    return STEP_DRAIN;
}

static enum step verify(struct job_run *run, struct request *request, uint64_t now_ns)
{
    uint32_t file;
    struct span span;
    if (!is_cut_short(run, now_ns) && written_take(&run->written, &file, &span)) {
        job_aim(run, request, OP_READ, file, span);
        run->slots[request->slot].verifying = true;
        run->verified_ios++;
        return STEP_MADE;
    }
    if (run->in_flight > 0)
        return STEP_DRAIN;
    if (run->phase == PHASE_VERIFYING) {
        next_pass(run, now_ns);
    } else {
        run->phase = PHASE_WORKING;
        run->contents.stamp.generation++;
    }
    return STEP_DRAIN;
}

static enum step step(struct job_run *run, struct request *request, uint64_t now_ns,
                      uint64_t *wake_ns)
{
    if (run->phase != PHASE_WORKING)
        return run->phase == PHASE_FLUSHING ? flush_files(run, request, now_ns)
                                            : verify(run, request, now_ns);
    const enum step step =
        is_cut_short(run, now_ns) ? STEP_PASS_OVER : work(run, request, now_ns, wake_ns);
    if (step != STEP_PASS_OVER)
        return step;
    run->phase = PHASE_FLUSHING;
    run->turn = 0;
    return STEP_DRAIN;
}

/* Of the queue. Once it is full it runs down to iodepth_low before it is filled again. */
static uint32_t room(struct job_run *run, uint64_t now_ns)
{
    if (run->in_flight >= run->search.depth)
        run->draining = true;
    else if (run->in_flight <= run->spec->iodepth_low || is_cut_short(run, now_ns))
        run->draining = false;
    return run->draining || run->flush_blocks ? 0 : run->search.depth - run->in_flight;
}

static struct offer offer_requests(struct job_run *run, struct request *const *requests,
                                   uint32_t count, uint64_t now_ns)
{
    struct offer offer = {.supply = SUPPLY_LATER};
    struct job_stats *stats = run->record.stats;
    while (offer.count < count && run->phase != PHASE_ENDED && room(run, now_ns) > 0) {
        const enum step made = step(run, requests[offer.count], now_ns, &offer.wake_ns);
        if (made != STEP_MADE) {
            offer.supply = made == STEP_DRAIN ? SUPPLY_BARRIER : SUPPLY_LATER;
            offer.wake_ns = offer.wake_ns ? min_u64(offer.wake_ns, run->deadline_ns) : 0;
            break;
        }
        offer.wake_ns = 0;
        run->in_flight++;
        offer.count++;
    }
    run->draining = run->draining || run->in_flight >= run->search.depth;
    if (offer.count > 0) {
        stats->submits[batch_class(offer.count)]++;
        stats->depths[depth_class(run->in_flight)] += offer.count;
    }
    if (offer.count == count)
        offer.supply = SUPPLY_READY;
    return offer;
}

static struct offer advance(struct job_run *run, struct request *const *requests, uint32_t count,
                            uint64_t now_ns)
{
    if (run->phase == PHASE_DELAYED) {
        if (!run->not_before_ns)
            run->not_before_ns = now_ns + run->delay_ns;
        if (atomic_load(&run->stop))
            end_job(run);
        else if (now_ns < run->not_before_ns)
            return (struct offer){.supply = SUPPLY_LATER, .wake_ns = run->not_before_ns};
    }
    if (run->phase == PHASE_ENDED)
        return (struct offer){.supply = SUPPLY_END};
    if (run->restart)
        start_counting(run, now_ns);
    if (now_ns > run->record.last_ns)
        record_time(&run->record, now_ns);
    return offer_requests(run, requests, count, now_ns);
}

static struct offer next(void *state, struct request *const *requests, uint32_t count,
                         uint64_t now_ns)
{
    struct job_run *run = *(struct job_run **)state;
    if (run->watched)
        pthread_mutex_lock(&run->lock);
    const struct offer offer = advance(run, requests, count, now_ns);
    if (run->watched)
        pthread_mutex_unlock(&run->lock);
    return offer;
}

static void done(void *state, struct request *const *requests, uint32_t count, uint64_t now_ns)
{
    struct job_run *run = *(struct job_run **)state;
    if (run->watched)
        pthread_mutex_lock(&run->lock);
    job_see_outcomes(run, requests, count, now_ns);
    if (run->watched)
        pthread_mutex_unlock(&run->lock);
}

struct source job_source(struct job_run *runs)
{
    return (struct source){.context = runs,
                           .state_bytes = sizeof runs,
                           .open = open_source,
                           .close = close_source,
                           .begin = begin,
                           .next = next,
                           .done = done};
}
