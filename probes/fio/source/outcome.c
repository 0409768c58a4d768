/* What a job does with its finished requests: counts, checks, and bears with errors or not. */
#include <errno.h>
#include <inttypes.h>

#include "core/engine/channel.h"
#include "probes/fio/source/source.h"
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

static void see_failure(struct job_run *run, struct request *request, uint32_t file)
{
    const struct job_spec *spec = run->spec;
    const int number = request_error_number(request);
    request->fate = FATE_RELEASE;
    if (spec->fill_device && request->op != OP_READ && (number == ENOSPC || number == EDQUOT)) {
        run->filled = true;
        run->bytes_limit = 0;
        return;
    }
    struct error error = {0};
    if (!run->error_number)
        request_explain(&run->routes[file], request, &error);
    const bool passing = number == EIO || number == EILSEQ || is_medium_error(number);
    job_note_error(run, number,
                   passing && (spec->continue_on_error &
                               (request->op == OP_READ ? TOLERATE_READ : TOLERATE_WRITE)),
                   &error);
}

static void check_read(struct job_run *run, const struct request *request,
                       const struct job_slot *slot)
{
    const struct job_spec *spec = run->spec;
    const struct extent *extent = &run->job->extents[slot->file];
    if (!slot->verifying && (spec->rw.does[DIRECTION_WRITE] || !spec->do_verify))
        return;
    if (spec->verify == VERIFY_PRETEND || run->routes[slot->file].traits.no_io)
        return;
    const enum expectation expectation = slot->verifying && !extent->contended ? EXPECT_LAST_WRITE
                                         : slot->verifying || extent->stamped  ? EXPECT_THIS_RUN
                                                                               : EXPECT_ANY_RUN;
    uint64_t at = 0;
    const char *wrong =
        contents_check(&run->contents, request->buffer,
                       (struct span){request->offset, request->length}, expectation, &at);
    run->verified_bytes += request->length;
    if (!wrong)
        return;
    struct error error;
    error_set(&error, STATUS_FAILED, "damage", "%s fails verify at offset %" PRIu64 ": %s",
              extent->file->path, at, wrong);
    error_locate(&error, at, request->offset + request->length - at);
    job_note_error(run, EILSEQ, (spec->continue_on_error & TOLERATE_VERIFY) && !spec->verify_fatal,
                   &error);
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

static void see_outcome(struct job_run *run, struct request *request, uint64_t now_ns)
{
    const struct job_spec *spec = run->spec;
    const struct job_slot *slot = &run->slots[request->slot];
    const bool failed = request->fate == FATE_FAIL;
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
        if (!slot->uncounted && !request->spanned_stop)
            latencies_add(&run->record.stats->sync, now_ns - request->start_ns);
        return;
    }
    record_request(&run->record,
                   request->op == OP_DISCARD ? DIRECTION_TRIM : (enum direction)request->op,
                   request, now_ns);
    if (request->op == OP_READ && spec->verify)
        check_read(run, request, slot);
    if (request->op == OP_WRITE && run->remembers)
        remember_write(run, request, slot->file);
    if (spec->latency_target && !run->ramping && run->phase == PHASE_WORKING)
        search_depth(run, request, now_ns);
}

void job_see_outcomes(struct job_run *run, struct request *const *requests, uint32_t count,
                      uint64_t now_ns)
{
    _Static_assert((int)OP_READ == DIRECTION_READ && (int)OP_WRITE == DIRECTION_WRITE, "one code");
    struct error error;
    run->in_flight -= count;
    run->record.stats->completes[batch_class(count)]++;
    record_time(&run->record, now_ns);
    for (uint32_t i = 0; i < count; i++) {
        if (run->plain && requests[i]->fate != FATE_FAIL)
            record_request(&run->record, DIRECTION_READ, requests[i], now_ns);
        else
            see_outcome(run, requests[i], now_ns);
    }
    if (now_ns >= run->pace.cycle_end_ns && run->phase == PHASE_WORKING && !run->error_number &&
        !pace_check_cycle(&run->pace, run->record.stats, now_ns, &error))
        job_note_error(run, EIO, false, &error);
}
