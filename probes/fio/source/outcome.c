/* What a job does with its finished requests: counts, checks, and bears with errors or not. */
#include <errno.h>
#include <inttypes.h>

#include "core/base/memory.h"
#include "core/engine/channel.h"
#include "probes/fio/source/trail.h"
#include "probes/fio/source/zones.h"
#include "probes/fio/system.h"

void job_note_error(struct job_run *run, int number, bool tolerated, const struct error *error)
{
    struct job_stats *stats = run->record.stats;
    if (stats->error_count++ == 0) {
        stats->first_error = number;
        run->error = *error;
    }
    if (!tolerated && !run->error_number) {
        run->error_number = number;
        run->error = *error;
    }
}

/* `kind` is 0 for a read, 1 for a write, and 2 for what fails verify. */
static bool is_tolerated(const struct job_spec *spec, uint32_t kind, int number)
{
    const struct error_lists *lists = spec->ignore_error;
    if (!(spec->continue_on_error >> kind & 1))
        return false;
    if (lists && lists->given[kind])
        return number < (int)COUNT_OF(lists->has[kind]) && lists->has[kind][number];
    return number == EIO || number == EILSEQ || is_medium_error(number);
}

static void see_failure(struct job_run *run, struct request *request, uint32_t file)
{
    const struct job_spec *spec = run->spec;
    const int number = request_error_number(request);
    request->disposition = DISPOSITION_RELEASE;
    if (spec->fill_device && request->op != OP_READ && (number == ENOSPC || number == EDQUOT)) {
        run->filled = true;
        run->bytes_limit = 0;
        return;
    }
    struct error error = {0};
    if (!run->error_number)
        request_explain(&run->routes[file], request, &error);
    error_blame(&error, extent_target(run->job, &run->job->extents[file]));
    job_note_error(run, number, is_tolerated(spec, request->op != OP_READ, number), &error);
}

/* The stamp could check it, but a caller of fio expects fio's answer, which is a failure. */
static void refuse_other_unit(struct job_run *run, const struct request *request,
                              const struct extent *extent)
{
    const uint64_t unit =
        contents_written_unit(request->buffer, (struct span){request->offset, request->length});
    const struct bounds sizes = spec_all_sizes(run->spec);
    struct error error;
    if (unit == 0 || unit == sizes.low || sizes.low < sizes.high || run->spec->verify_interval)
        return;
    error_set(&error, STATUS_INVALID, "usage",
              "%s was written in blocks of %s, and fio checks it in no others: set bs to that, or "
              "run the job by strata fio, which can",
              extent->file->path, show_bytes(unit).text);
    job_note_error(run, EINVAL, false, &error);
}

static void check_read(struct job_run *run, const struct request *request,
                       const struct job_slot *slot)
{
    const struct job_spec *spec = run->spec;
    struct extent *extent = &run->job->extents[slot->file];
    const struct span span = {request->offset, request->length};
    if (!slot->verifying && spec->rw.does[DIRECTION_WRITE])
        return;
    if (spec->verify == VERIFY_PRETEND || run->routes[slot->file].traits.no_io)
        return;
    const enum expectation expectation = slot->verifying && !extent->contended ? EXPECT_LAST_WRITE
                                         : slot->verifying || extent->stamped  ? EXPECT_THIS_RUN
                                                                               : EXPECT_ANY_RUN;
    uint64_t at = 0;
    run->contents.sightings = &extent->sightings;
    run->contents.contended = extent->contended;
    const char *wrong = contents_check(&run->contents, request->buffer, span, expectation, &at);
    if (!wrong && spec->verify == VERIFY_STAMP &&
        trails_show_loss(run, extent, slot->verifying, request->buffer, span, &at))
        wrong = LOST_WRITE;
    run->verified_bytes += request->length;
    extent->verified_bytes += request->length;
    if (!wrong && run->as_fio && !slot->verifying && spec->verify == VERIFY_STAMP)
        refuse_other_unit(run, request, extent);
    if (!wrong)
        return;
    struct error error;
    extent->mismatches++;
    error_set(&error, STATUS_FAILED, "damage", "%s fails verify at offset %" PRIu64 ": %s",
              extent->file->path, at, wrong);
    if (wrong == misplaced_data)
        error_append(&error, ", offset %" PRIu64, extent->sightings.stray_offset);
    error_blame(&error, extent_target(run->job, extent));
    error_locate(&error, at, request->offset + request->length - at);
    job_note_error(run, EILSEQ, is_tolerated(spec, 2, EILSEQ) && !spec->verify_fatal, &error);
}

static void remember_write(struct job_run *run, const struct request *request, uint32_t file)
{
    struct error error;
    if (written_add(&run->written, file, (struct span){request->offset, request->length},
                    run->may_overlap))
        return;
    error_set(&error, STATUS_UNAVAILABLE, "limit",
              "there is no memory to remember more writes: add verify_backlog");
    job_note_error(run, ENOMEM, false, &error);
}

static void search_depth(struct job_run *run, const struct request *request, uint64_t now_ns)
{
    const struct job_spec *spec = run->spec;
    struct error error;
    switch (depth_search_see(&run->search, spec, run->depth, request->start_ns, now_ns)) {
    case SEARCH_SETTLES:
        job_stats_merge(run->record.aside, run->record.stats);
        record_start(&run->record, now_ns, true);
        pace_start(&run->pace, spec, run->job->seed, now_ns);
        break;
    case SEARCH_FAILS:
        error_set(&error, STATUS_FAILED, "condition",
                  "even at depth 1, fewer than %g%% of its requests keep its latency_target of %s",
                  spec->latency_percentile, show_ns(spec->latency_target).text);
        if (!run->error_number)
            job_note_error(run, ETIMEDOUT, false, &error);
        break;
    case SEARCH_ENDS:
        atomic_store(&run->stop, true);
        break;
    case SEARCH_GOES_ON:
        break;
    }
}

static enum direction direction_of(const struct request *request)
{
    return request->op == OP_DISCARD ? DIRECTION_TRIM : (enum direction)request->op;
}

static void check_latency(struct job_run *run, const struct request *request, uint64_t now_ns)
{
    const uint64_t most_ns = run->spec->max_latency[direction_of(request)];
    struct error error;
    if (!most_ns || now_ns - request->start_ns <= most_ns || request->spanned_stop ||
        run->error_number)
        return;
    error_set(&error, STATUS_FAILED, "condition",
              "a %s at offset %" PRIu64 " took %s, past its max_latency of %s",
              operation_name(request->op), request->offset,
              show_ns(now_ns - request->start_ns).text, show_ns(most_ns).text);
    job_note_error(run, ETIMEDOUT, false, &error);
}

static void see_outcome(struct job_run *run, struct request *request, uint64_t now_ns)
{
    const struct job_spec *spec = run->spec;
    struct job_slot *slot = &run->slots[request->slot];
    const bool failed = request->disposition == DISPOSITION_FAIL;
    slot->sent = NULL;
    if (request->op == OP_FLUSH)
        run->flush_blocks = false;
    if (request->op == OP_WRITE && spec->zonemode == ZONES_ZBD)
        zones_finish_write(&run->job->extents[slot->file],
                           (struct span){request->offset, request->length}, failed);
    if (failed) {
        see_failure(run, request, slot->file);
        return;
    }
    if (request->op == OP_FLUSH) {
        struct job_stats *stats = slot->uncounted ? run->record.aside : run->record.stats;
        if (!request->spanned_stop && !(slot->uncounted && run->ramping))
            latencies_add(&stats->sync, now_ns - request->start_ns, 1);
        return;
    }
    record_requests(&run->record, direction_of(request), &request, 1, now_ns);
    check_latency(run, request, now_ns);
    if (request->op == OP_READ && spec->verify)
        check_read(run, request, slot);
    if (request->op == OP_WRITE && run->job->extents[slot->file].trail)
        trail_note_write(run, &run->job->extents[slot->file],
                         (struct span){request->offset, request->length});
    if (request->op == OP_WRITE && run->remembers)
        remember_write(run, request, slot->file);
    if (spec->latency_target && !run->ramping && run->phase == PHASE_WORKING)
        search_depth(run, request, now_ns);
}

/* How many, from the first on, were sent together and succeeded. */
static uint32_t count_alike(struct request *const *requests, uint32_t count)
{
    uint32_t alike = 0;
    while (alike < count && requests[alike]->disposition != DISPOSITION_FAIL &&
           requests[alike]->start_ns == requests[0]->start_ns)
        alike++;
    return alike;
}

void job_see_outcomes(struct job_run *run, struct request *const *requests, uint32_t count,
                      uint64_t now_ns)
{
    _Static_assert((int)OP_READ == DIRECTION_READ && (int)OP_WRITE == DIRECTION_WRITE, "one code");
    struct error error;
    run->in_flight -= count;
    run->record.stats->completes[batch_class(count)]++;
    record_time(&run->record, now_ns);
    for (uint32_t i = 0; i < count;) {
        const uint32_t alike = run->plain ? count_alike(requests + i, count - i) : 0;
        if (alike > 0)
            record_requests(&run->record, DIRECTION_READ, requests + i, alike, now_ns);
        else
            see_outcome(run, requests[i], now_ns);
        i += alike ? alike : 1;
    }
    if (now_ns >= run->pace.cycle_end_ns && run->phase == PHASE_WORKING && !run->error_number &&
        !pace_check_cycle(&run->pace, run->record.stats, now_ns, &error))
        job_note_error(run, EIO, false, &error);
}
