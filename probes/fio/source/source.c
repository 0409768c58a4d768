/* The course of a job: passes over its files, the flushes after each, verifying, and its end. */
#include "probes/fio/source/source.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "probes/fio/routes.h"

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
    const struct job_spec *spec = spec_pattern(run->spec);
    if (!job_is_queued(run->job) || (spec->time_based && !spec->verify))
        return UINT64_MAX;
    const bool rewrites =
        spec->rw.random && spec->rw.does[DIRECTION_WRITE] && !spec_covers_blocks(spec);
    return max_u64(run->job->size_bytes, rewrites ? run->job->amount_bytes : 0);
}

static bool rewrites(const struct fio_job *job)
{
    const struct job_spec *spec = spec_pattern(job->spec);
    const bool *does = spec->rw.does;
    return spec->verify && spec->do_verify && job->amount_bytes > job->size_bytes &&
           does[DIRECTION_WRITE] && !does[DIRECTION_READ] && !does[DIRECTION_TRIM] &&
           !spec->rw.random && !spec->rw.skip_bytes && !spec->zonemode && !spec->verify_backlog &&
           !spec->time_based && !spec->number_ios && spec->loops <= 1;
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
    walk_init(&run->walk, spec_pattern(spec), job->seed);
    contents_init(&run->contents, spec, job->seed, run->first_stamp.run);
    run->contents.stamp = run->first_stamp;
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
    run->rewrites = rewrites(job);
    run->may_overlap = run->walk.order >= ORDER_MAPPED || spec->rw.skip_bytes ||
                       spec->zonemode == ZONES_STRIDED || spec->time_based || spec->trace;
    run->plain = !spec_modifies(spec) && !spec->verify && !spec->latency_target && !spec->trace &&
                 !spec->max_latency[DIRECTION_READ];
    if (!thread_take_settings(spec, job->copy, error) ||
        (spec->trace && !(run->iolog = trace_open(spec->trace, error))))
        return blame_job(job, error);
    job_begin_pass(run);
    return true;
}

static void end_job(struct job_run *run)
{
    const bool flowed = run->flow && (!run->awaited || run->phase != PHASE_DELAYED);
    run->phase = PHASE_ENDED;
    run->ended_in_ramp = run->ramping;
    const bool owing = run->written.count > 0 ||
                       (run->rewrites && run->remembers && run->bytes < run->bytes_limit);
    run->unverified = run->unverified || (owing && !run->error_number);
    record_finish(&run->record);
    const bool exits = run->exits_all || (run->error_number && run->spec->exitall_on_error);
    run->ends_run = exits && run->spec->exit_what == EXIT_ALL;
    for (struct job_run *peer = run->peers; peer < run->peers + run->peer_count; peer++)
        if (exits && (peer->job->group == run->job->group || run->spec->exit_what != EXIT_GROUP))
            atomic_store(&peer->stop, true);
    if (flowed) { /* only now, or a job that it stops would first run free */
        run->flow->ios -= run->flow_ios;
        run->flow->weight -= run->spec->flow;
    }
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
    trace_close(run->iolog);
    free(run->written.runs);
    free(run->open_files);
    free(run->cursors);
    free(run->slots);
}

static bool is_awaiting(const struct job_run *run)
{
    for (uint32_t i = 0; run->awaited && i < run->awaited->spec->numjobs; i++)
        if (!atomic_load(&run->awaited[i].ended))
            return true;
    return false;
}

/* startdelay runs while the job waits for another. Its copies together look once a millisecond. */
static uint64_t gate(void *state, uint64_t now_ns)
{
    struct job_run *run = *(struct job_run **)state;
    if (!run->not_before_ns)
        run->not_before_ns = now_ns + run->delay_ns;
    if (atomic_load(&run->stop))
        return run->not_before_ns = 0;
    return max_u64(run->not_before_ns,
                   is_awaiting(run) ? now_ns + run->spec->numjobs * NS_PER_MS : 0);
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
    run->reads_alike = run->plain && run->walk.shuffled_only && run->job->extent_count == 1 &&
                       !run->pace.limited && !spec->thinktime && !run->flow && !spec->write_iolog;
    if (run->phase == PHASE_DELAYED) {
        run->phase = PHASE_WORKING;
        run->began_ns = now_ns;
        if (run->flow && run->awaited)
            run->flow->weight += spec->flow;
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
    const struct job_spec *spec = spec_pattern(run->spec);
    if (run->filled || run->ios + run->verified_ios >= run->ios_limit)
        return false;
    if (run->rewrites)
        return run->remembers && run->bytes < run->bytes_limit && run->ios > run->pass_start_ios;
    if (spec->time_based)
        return run->ios > run->pass_start_ios;
    if (run->loops_left > 1) {
        run->loops_left--;
        return true;
    }
    const bool trims_too = spec->rw.does[DIRECTION_TRIM] && spec->rw.does[DIRECTION_WRITE];
    const uint64_t moved = run->bytes * (1 + trims_too) + run->verified_bytes;
    return (spec->io_size.bytes || spec->io_size.zones) && run->ios > run->pass_start_ios &&
           moved + spec_all_sizes(spec).high <= run->job->amount_bytes;
}

static void next_pass(struct job_run *run, uint64_t now_ns)
{
    const struct job_spec *spec = run->spec;
    const uint32_t left_open = run->open_count;
    if (is_cut_short(run, now_ns) || !wants_another_pass(run) || !job_renew_files(run) ||
        !job_begin_pass(run)) {
        end_job(run);
        return;
    }
    run->phase = PHASE_WORKING;
    run->record.active = working_directions(spec);
    contents_next_pass(&run->contents);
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

/* As in fio, a job that is slow to start holds the others back. One that awaits them must not. */
void job_join_flow(struct job_run *run)
{
    for (struct job_run *peer = run->peers; run->spec->flow && !run->flow; peer++)
        if (peer->spec->flow && peer->spec->flow_id == run->spec->flow_id)
            run->flow = &peer->own_flow;
    if (run->flow && !run->awaited)
        run->flow->weight += run->spec->flow;
}

/* A job that is ahead of its share waits for the others. */
static enum step work_in_flow(struct job_run *run, struct request *request, uint64_t now_ns,
                              uint64_t *wake_ns)
{
    struct flow *flow = run->flow;
    if (run->flow_ios * flow->weight > flow->ios * run->spec->flow) {
        *wake_ns = run->not_before_ns = now_ns + max_u64(1, run->spec->flow_sleep);
        return STEP_WAIT;
    }
    const enum step made = job_make_request(run, request, now_ns, wake_ns);
    run->flow_ios += made == STEP_MADE;
    flow->ios += made == STEP_MADE;
    return made;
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
    return (run->flow ? work_in_flow : job_make_request)(run, request, now_ns, wake_ns);
}

/* Whether a whole pass is yet to come, which fio makes with no flush or check in between. */
static bool is_all_rewritten(const struct job_run *run)
{
    return run->rewrites && run->remembers &&
           run->bytes + (run->bytes - run->pass_start_bytes) <= run->bytes_limit;
}

/* Likewise of one write, which a last, shorter pass may reach. */
static bool is_rewritten(const struct job_run *run, struct span span)
{
    return run->rewrites && run->job->extent_count == 1 &&
           run->bytes + (span.offset + span.length - run->job->extents->offset) <= run->bytes_limit;
}

static enum step flush_files(struct job_run *run, struct request *request, uint64_t now_ns)
{
    const struct job_spec *spec = run->spec;
    if (run->in_flight > 0)
        return STEP_DRAIN;
    if (is_all_rewritten(run) && !is_cut_short(run, now_ns)) {
        run->written.count = 0;
        next_pass(run, now_ns);
        return STEP_DRAIN;
    }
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
    while (!is_cut_short(run, now_ns) && written_take(&run->written, &file, &span)) {
        if (is_rewritten(run, span))
            continue;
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
        contents_next_pass(&run->contents);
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

/* As in fio, that has neither the reads of verify nor closing flushes. */
static void note_in_iolog(struct job_run *run, const struct request *request, uint64_t now_ns)
{
    const struct job_slot *slot = &run->slots[request->slot];
    const struct iolog_row row = {(now_ns - run->began_ns) / NS_PER_US,
                                  request->offset,
                                  request->length,
                                  slot->file,
                                  request->op,
                                  request->with_metadata};
    if (!slot->verifying && !slot->uncounted)
        log_page_put(&run->record.log->iolog_page, &row, sizeof row);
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
        if (run->spec->write_iolog && run->record.log)
            note_in_iolog(run, requests[offer.count], now_ns);
        const uint32_t left =
            (uint32_t)min_u64(count - offer.count, run->search.depth - run->in_flight) - 1;
        const uint32_t more = run->reads_alike && left > 0
                                  ? job_make_like_reads(run, requests + offer.count + 1, left)
                                  : 0;
        offer.wake_ns = 0;
        run->in_flight += 1 + more;
        offer.count += 1 + more;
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
    if (run->phase == PHASE_DELAYED && atomic_load(&run->stop))
        end_job(run);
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

/* With `restart` still set, its figures are those of the ramp. */
static void add_counts(void *state, struct measurement *measurement)
{
    const struct job_run *run = *(struct job_run **)state;
    if (!run->restart)
        record_add_counts(&run->record, measurement);
}

struct source job_source(struct job_run *runs, bool gated)
{
    return (struct source){.context = runs,
                           .state_bytes = sizeof runs,
                           .open = open_source,
                           .close = close_source,
                           .gate = gated ? gate : NULL,
                           .begin = begin,
                           .next = next,
                           .done = done,
                           .add_counts = add_counts};
}
