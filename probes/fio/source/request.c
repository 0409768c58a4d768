/* The next request of a pass: to which file, in which direction, and where. */
#include <errno.h>
#include <string.h>

#include "core/base/memory.h"
#include "probes/fio/source/source.h"
#include "probes/fio/source/zones.h"

#define ZONE_POLL_NS (50 * NS_PER_US)

void job_forget_cache(const struct job_run *run, uint32_t file)
{
    const struct route *route = &run->routes[file];
    const struct bounds reach = extent_reach(run->job, &run->job->extents[file]);
    if (run->spec->invalidate && route->descriptor && (route->traits.cached || run->ios == 0))
        file_forget_range(route->descriptor, reach.low, reach.high - reach.low);
}

static bool rewind_file(struct job_run *run, uint32_t file)
{
    struct error error;
    const struct job_spec *spec = run->spec;
    const bool resets = spec->zonemode == ZONES_ZBD && run->remembers;
    job_forget_cache(run, file);
    if (!cursor_rewind(&run->cursors[file], &run->walk))
        error_set(&error, STATUS_UNAVAILABLE, "limit",
                  "there is no memory for a map of the blocks: add norandommap");
    else if (!resets || zones_reset_all(&run->job->extents[file], &error))
        return true;
    job_note_error(run, EIO, false, &error);
    return false;
}

bool job_renew_files(struct job_run *run)
{
    for (uint32_t i = 0; run->spec->unlink_each_loop && i < run->job->extent_count; i++) {
        const char *path = run->job->extents[i].path;
        const int number = file_renew(path, run->routes[i].descriptor);
        struct error error;
        if (number) {
            error_set_errno(&error, number, "cannot make %s anew", path);
            job_note_error(run, number, false, &error);
            return false;
        }
    }
    return true;
}

/* As in fio, randrepeat makes each pass like the first, unless zipf, pareto or normal draws it. */
bool job_begin_pass(struct job_run *run)
{
    const enum shape shape = run->spec->random_distribution.shape;
    if (run->spec->randrepeat && !run->spec->time_based &&
        (shape == SHAPE_UNIFORM || shape == SHAPE_ZONED))
        walk_init(&run->walk, run->walk.spec, run->job->seed);
    for (run->open_count = 0; run->open_count < run->job->extent_count; run->open_count++) {
        run->open_files[run->open_count] = run->open_count;
        if (!rewind_file(run, run->open_count))
            return false;
    }
    run->turn = run->open_count - 1;
    run->turn_left = 0;
    run->pass_start_ios = run->ios;
    run->pass_start_bytes = run->bytes;
    return true;
}

void job_aim(struct job_run *run, struct request *request, enum operation op, uint32_t file,
             struct span span)
{
    struct job_slot *slot = &run->slots[request->slot];
    request->op = op;
    request->offset = span.offset;
    request->length = span.length;
    request->via = file ? &run->routes[file] : NULL;
    request->fua = op == OP_WRITE && run->spec->sync && !run->routes[file].descriptor;
    if (!slot->shifted)
        request->buffer += run->shift_bytes;
    *slot = (struct job_slot){file, op == OP_READ ? 0 : slot->ready_bytes, true};
    if (op == OP_WRITE && !run->routes[file].traits.no_io && run->spec->ioengine != ENGINE_FALLOC)
        contents_fill(&run->contents, request->buffer, span, &slot->ready_bytes);
}

void job_aim_flush(struct job_run *run, struct request *request, uint32_t file, bool all,
                   bool counted)
{
    job_aim(run, request, OP_FLUSH, file, (struct span){0});
    request->with_metadata = all;
    run->slots[request->slot].uncounted = !counted;
    run->flush_blocks = run->spec->ioengine == ENGINE_LIBAIO; /* fio calls fsync itself there */
}

static uint32_t choose_file(struct job_run *run)
{
    const struct file_service *service = &run->spec->file_service;
    const uint32_t count = (uint32_t)min_u64(
        run->open_count, run->spec->openfiles ? run->spec->openfiles : UINT32_MAX);
    if (count == 1)
        return run->open_files[run->turn = 0];
    if (run->turn_left == 0) {
        run->turn_left = service->order == SERVE_SEQUENTIAL ? UINT64_MAX : service->requests;
        if (service->order == SERVE_RANDOM) {
            skewed_prepare(&run->file_skew, &service->distribution, DIRECTION_READ, count, 1,
                           run->walk.key);
            run->turn = (uint32_t)skewed_draw(&run->file_skew, &run->walk.random);
        } else {
            run->turn = run->turn + 1 < count ? run->turn + 1 : 0;
        }
    }
    run->turn_left--;
    return run->open_files[run->turn];
}

static void close_file(struct job_run *run)
{
    run->open_count--;
    memmove(run->open_files + run->turn, run->open_files + run->turn + 1,
            (run->open_count - run->turn) * sizeof *run->open_files);
    run->turn = (run->turn ? run->turn : run->open_count) - 1;
    run->turn_left = 0;
}

/* Where one direction of a mix is held back by its rate, the other goes ahead. */
static enum direction choose_direction(struct job_run *run, uint64_t now_ns)
{
    const struct job_spec *spec = run->walk.spec;
    if (!spec->rw.does[DIRECTION_READ])
        return spec->rw.does[DIRECTION_TRIM] ? DIRECTION_TRIM : DIRECTION_WRITE;
    if (!spec->rw.does[DIRECTION_WRITE])
        return DIRECTION_READ;
    const bool read = (random_next(&run->walk.random) >> 32) * 100 >> 32 < spec->rwmixread;
    const enum direction drawn = read ? DIRECTION_READ : DIRECTION_WRITE;
    const enum direction other = read ? DIRECTION_WRITE : DIRECTION_READ;
    if (!run->pace.limited || spec->rwmixread % 100 == 0 ||
        pace_due_ns(&run->pace, drawn) <= now_ns)
        return drawn;
    return pace_due_ns(&run->pace, other) < pace_due_ns(&run->pace, drawn) ? other : drawn;
}

static void count_write(struct job_run *run, uint32_t file)
{
    const struct job_spec *spec = run->spec;
    run->writes++;
    run->since_verified++;
    run->just_flushed = false;
    run->flush_file = file;
    if (spec->fsync && run->writes % spec->fsync == 0)
        run->flush_due = FLUSH_ALL;
    else if (spec->fdatasync && run->writes % spec->fdatasync == 0)
        run->flush_due = FLUSH_DATA;
}

static bool overlaps_in_flight(const struct job_run *run, uint32_t file, struct span span)
{
    for (const struct job_slot *slot = run->slots; slot < run->slots + run->depth; slot++)
        if (slot->sent && slot->file == file && slot->sent->offset < span.offset + span.length &&
            span.offset < slot->sent->offset + slot->sent->length)
            return true;
    return false;
}

/* trimwrite counts only its writes. */
static enum step issue(struct job_run *run, struct request *request, enum direction direction,
                       uint32_t file, struct span span)
{
    static const enum operation operations[] = {OP_READ, OP_WRITE, OP_DISCARD};
    const bool serializes = run->spec->serialize_overlap && !run->plain;
    if (serializes && overlaps_in_flight(run, file, span)) {
        run->deferred = (struct placed){span, direction, file};
        return STEP_DRAIN;
    }
    job_aim(run, request, operations[direction], file, span);
    if (serializes)
        run->slots[request->slot].sent = request;
    if (run->pace.limited)
        pace_charge(&run->pace, direction, span.length);
    run->since_thought++;
    if (direction == DIRECTION_TRIM && run->spec->rw.does[DIRECTION_WRITE]) {
        run->trimmed = span;
        run->flush_file = file;
        return STEP_MADE;
    }
    run->bytes += span.length;
    run->ios++;
    if (direction == DIRECTION_WRITE)
        count_write(run, file);
    return STEP_MADE;
}

static enum step write_trimmed(struct job_run *run, struct request *request, uint64_t now_ns,
                               uint64_t *wake_ns)
{
    const struct span span = run->trimmed;
    if (run->spec->verify && run->in_flight > 0)
        return STEP_DRAIN;
    if ((*wake_ns = pace_due_ns(&run->pace, DIRECTION_WRITE)) > now_ns)
        return STEP_WAIT;
    run->trimmed.length = 0;
    return issue(run, request, DIRECTION_WRITE, run->flush_file, span);
}

/* False if the zone is busy, so that the request must wait. */
static bool follow_zones(struct job_run *run, uint32_t file, enum direction direction,
                         struct span *span)
{
    struct error error;
    const uint64_t wanted = span->offset;
    const bool in_line =
        !run->spec->rw.random && direction == DIRECTION_WRITE && run->in_flight > 0;
    const enum zone_answer answer =
        in_line ? ZONE_BUSY
                : zones_place(&run->job->extents[file], &run->walk, direction, span, &error);
    if (answer == ZONE_FAILED)
        job_note_error(run, EIO, false, &error);
    run->record.stats->zone_resets += answer == ZONE_PLACED_AFTER_RESET;
    if (answer > ZONE_PLACED_AFTER_RESET)
        *span = (struct span){wanted, 0};
    cursor_seek(&run->cursors[file], direction, span->offset + span->length);
    return answer != ZONE_BUSY;
}

static bool find_span(struct job_run *run, uint32_t file, enum direction direction,
                      struct span *span)
{
    const struct job_spec *spec = run->spec;
    const bool endless =
        !spec->openfiles &&
        (spec->time_based || (spec->file_service.distribution.shape && !spec->verify));
    for (bool rewound = false;; rewound = true) {
        *span = cursor_next(&run->cursors[file], &run->walk, direction);
        if (spec->zonemode == ZONES_ZBD && span->length &&
            !follow_zones(run, file, direction, span))
            return false;
        if (span->length || rewound || !endless ||
            (spec->zonemode == ZONES_ZBD && run->remembers) || !rewind_file(run, file))
            return true;
    }
}

/* The trace lays its files end to end. */
static enum step follow_iolog(struct job_run *run, struct request *request, uint64_t now_ns,
                              uint64_t *wake_ns)
{
    const struct job_spec *spec = run->spec;
    const struct trace_entry *entry = &run->logged;
    struct error error = {0};
    if (!run->has_logged && !(run->has_logged = trace_next(run->iolog, &run->logged, &error))) {
        if (error.status)
            job_note_error(run, EIO, false, &error);
        return STEP_PASS_OVER;
    }
    *wake_ns =
        spec->replay_no_stall ? 0 : run->began_ns + entry->start_ns / spec->replay_time_scale * 100;
    if (*wake_ns > now_ns)
        return STEP_WAIT;
    run->has_logged = false;
    uint32_t index = (uint32_t)spec->trace->file_count - 1;
    while (spec->trace->files[index].start_bytes > entry->offset)
        index--;
    const uint32_t file = spec->replay_redirect ? 0 : index;
    if (entry->op == OP_FLUSH) {
        job_aim_flush(run, request, file, true, true);
        return STEP_MADE;
    }
    job_aim(run, request, entry->op, file,
            (struct span){entry->offset - spec->trace->files[index].start_bytes, entry->length});
    run->bytes += entry->length;
    run->ios++;
    run->since_verified += entry->op == OP_WRITE;
    return STEP_MADE;
}

static bool is_within_limits(const struct job_run *run)
{
    return run->bytes < run->bytes_limit && run->ios < run->ios_limit &&
           run->bytes - run->pass_start_bytes < run->pass_limit_bytes;
}

uint32_t job_make_like_reads(struct job_run *run, struct request *const *requests, uint32_t count)
{
    uint32_t made = 0;
    for (struct span span; made < count && is_within_limits(run) &&
                           (span = cursor_next(run->cursors, &run->walk, DIRECTION_READ)).length;
         made++) {
        job_aim(run, requests[made], OP_READ, 0, span);
        run->bytes += span.length;
        run->ios++;
    }
    return made;
}

enum step job_make_request(struct job_run *run, struct request *request, uint64_t now_ns,
                           uint64_t *wake_ns)
{
    if (run->iolog)
        return follow_iolog(run, request, now_ns, wake_ns);
    if (run->deferred.span.length) {
        const struct placed next = run->deferred;
        run->deferred.span.length = 0;
        return issue(run, request, next.direction, next.file, next.span);
    }
    if (run->trimmed.length)
        return write_trimmed(run, request, now_ns, wake_ns);
    while (is_within_limits(run) && !run->error_number) {
        if (run->flush_due) {
            job_aim_flush(run, request, run->flush_file, run->flush_due == FLUSH_ALL, true);
            run->flush_due = FLUSH_NONE;
            run->just_flushed = true;
            return STEP_MADE;
        }
        if (run->open_count == 0)
            break;
        const enum direction direction = choose_direction(run, now_ns);
        if (run->pace.limited && (*wake_ns = pace_due_ns(&run->pace, direction)) > now_ns)
            return STEP_WAIT;
        const uint32_t file = choose_file(run);
        struct span span;
        if (!find_span(run, file, direction, &span)) {
            *wake_ns = run->in_flight ? 0 : now_ns + ZONE_POLL_NS;
            return STEP_WAIT;
        }
        if (span.length && run->spec->writer && direction == DIRECTION_READ) {
            run->bytes += span.length; /* verify_only passes over the reads of a mix */
            run->ios++;
            continue;
        }
        if (span.length)
            return issue(run, request, run->spec->writer ? DIRECTION_READ : direction, file, span);
        close_file(run);
        if (run->spec->fsync_on_close && run->spec->rw.does[DIRECTION_WRITE] &&
            !run->just_flushed) {
            job_aim_flush(run, request, file, true, false);
            return STEP_MADE;
        }
    }
    return STEP_PASS_OVER;
}
