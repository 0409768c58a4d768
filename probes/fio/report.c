/* strata's own report of fio's jobs. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/engine/quality_flags.h"
#include "core/result/field.h"
#include "core/result/verdict.h"
#include "drivers/graph/graph.h"
#include "probes/fio/fio.h"
#include "probes/fio/identity.h"
#include "probes/fio/source/source.h"

static bool holds_itself_back(const struct job_run *run)
{
    return run->pace.limited || run->spec->thinktime || run->spec->latency_target ||
           run->spec->flow || run->spec->trace;
}

static const char *disk_of(const struct extent *extent)
{
    const struct node *block = target_graph(extent->file->target)->block;
    return block ? block->name : "";
}

/* The engine reads the counters of one disk, that of the first file. */
static bool is_on_one_disk(const struct job_run *runs, uint32_t count)
{
    const char *first = disk_of(runs->job->extents);
    for (const struct job_run *run = runs; run < runs + count; run++)
        for (uint32_t i = 0; i < run->job->extent_count; i++)
            if (strcmp(disk_of(&run->job->extents[i]), first) != 0)
                return false;
    return true;
}

/* Left out is what the job asked for, and what its siblings explain. */
static uint32_t flags_that_apply(const struct job_run *runs, uint32_t count, bool alone)
{
    const struct job_spec *spec = runs->spec;
    uint32_t flags = QUALITY_ALL;
    if (holds_itself_back(runs))
        flags &= ~(uint32_t)(QUALITY_DEPTH | QUALITY_CPU_BOUND | QUALITY_NOISY);
    if (spec->iodepth_low < spec->iodepth || spec->fsync || spec->fdatasync || spec->verify_backlog)
        flags &= ~(uint32_t)QUALITY_DEPTH;
    if (runs->remembers) /* it writes, and then reads */
        flags &= ~(uint32_t)(QUALITY_NOISY | QUALITY_SHIFTED);
    if (spec->ioengine == ENGINE_FALLOC) /* no data is to reach the disk */
        flags &= ~(uint32_t)(QUALITY_CACHED | QUALITY_BUSY | QUALITY_CPU_BOUND | QUALITY_UNFLUSHED);
    if (!alone || !is_on_one_disk(runs, count))
        flags &= ~(uint32_t)QUALITY_BUSY;
    return flags;
}

void report_section(struct run *run, const struct job_run *runs, uint32_t count,
                    const struct measurement *measurement, bool alone)
{
    struct measurement *own = must_allocate(1, sizeof *own);
    *own = *measurement;
    own->device.known = own->device.known && is_on_one_disk(runs, count);
    uint32_t flags = quality_flags_of(own, runs->routes) & flags_that_apply(runs, count, alone);
    if (own->elapsed_ns < 100 * NS_PER_MS) /* too short to tell */
        flags &= ~(uint32_t)QUALITY_CPU_BOUND;
    own->workload.details = spec_identity(runs->spec);
    json_t *object = record_measurement(&run->result, own, runs->routes, flags);
    FIELDS_SAVE(object, field_count("group", NULL, UNIT_COUNT, runs->job->group),
                field_text("rw", NULL, runs->spec->rw.name));
    struct fio_state *state = run->state;
    state->runs[runs->job->index].margin = runs->remembers ? NAN : measurement_margin(own);
    json_decref(own->workload.details);
    free(own);
}

struct section_sum {
    const struct job_run *first;
    struct job_stats *stats;
};

static void add_row(struct table *table, const struct section_sum *sum, const char *operation,
                    const struct latencies *latencies, double iops, double bytes_per_s)
{
    const struct histogram *histogram = &latencies->histogram;
    const double margin = isnan(bytes_per_s) ? NAN : sum->first->margin;
    TABLE_ROW(table, field_text("name", "job", sum->first->job->name),
              field_text("op", "", operation),
              field_count("ios", NULL, UNIT_COUNT, histogram->count),
              field_number("iops", "IOPS", UNIT_PER_S, iops),
              field_number("bytes_per_s", "rate", UNIT_BYTES_PER_S, bytes_per_s),
              field_number("margin", "+/-", UNIT_FRACTION, margin),
              field_number("mean_ns", "mean", UNIT_NS, latencies_mean(latencies)),
              field_count("p99_ns", "p99", UNIT_NS, histogram_quantile(histogram, 0.99)),
              field_count("max_ns", "max", UNIT_NS, histogram->max));
}

static void add_rows(struct table *table, const struct section_sum *sum)
{
    const bool allocates = sum->first->spec->ioengine == ENGINE_FALLOC;
    const char *const names[] = {"read", allocates ? "allocate" : "write", "trim"};
    const struct job_stats *stats = sum->stats;
    for (size_t i = 0; i < DIRECTIONS; i++)
        if (stats->by[i].ios > 0)
            add_row(table, sum, names[i], &stats->by[i].latency, direction_iops(&stats->by[i]),
                    direction_bytes_per_s(&stats->by[i]));
    if (stats->sync.histogram.count > 0)
        add_row(table, sum, "sync", &stats->sync,
                (double)stats->sync.histogram.count * 1e9 /
                    (double)stats->by[DIRECTION_WRITE].runtime_ns,
                NAN);
}

static void warn_of_job(struct result *result, const struct job_run *run)
{
    const struct job_spec *spec = run->spec;
    const char *name = spec->name;
    const size_t target = extent_target(run->job, run->job->extents);
    if (run->unverified)
        result_warn_about(
            result, target, "skipped",
            "job %s ended before it had read back %s it wrote, so that is NOT verified. %s", name,
            run->verified_bytes ? "the last that" : "what",
            spec->verify_backlog ? "Remove runtime and time_based to check it all"
                                 : "Add verify_backlog, or remove runtime");
    if (spec->lacks_runtime && run->job->copy == 0)
        result_warn_about(
            result, target, "skipped",
            "job %s has time_based but no runtime, so it stopped at its size: add runtime", name);
    if (run->ended_in_ramp && !run->error_number)
        result_warn_about(result, target, "skipped",
                          "job %s ended within its ramp_time: add time_based", name);
    if (spec->zonemode == ZONES_ZBD && !spec_modifies(spec) && run->record.start_ns && !run->ios)
        result_warn_about(
            result, target, "skipped",
            "job %s read nothing, since its zones are empty: write them first, or add "
            "read_beyond_wp",
            name);
    if (spec->verify_backlog_batch && spec->verify_backlog_batch < spec->verify_backlog &&
        run->job->copy == 0)
        result_warn_about(
            result, target, "fallback",
            "job %s read all of its verify_backlog back each time, not verify_backlog_batch of it",
            name);
    if (spec->ioengine < ENGINE_LIBAIO && spec->iodepth > 1)
        result_warn_about(result, target, "depth",
                          "job %s has iodepth=%u, but ioengine=%s keeps one request in flight: use "
                          "libaio or io_uring",
                          name, (uint32_t)spec->iodepth, engine_name(spec));
    if (spec->hipri && spec->ioengine != ENGINE_IO_URING)
        result_warn_about(result, target, "fallback",
                          "job %s did not poll: hipri does that only with io_uring", name);
    if (run->steady && !run->steady->attained && !run->error_number)
        result_warn_about(result, target, "noisy", "job %s ended without reaching its steady state",
                          name);
}

static void report_error(struct result *result, const struct job_run *run)
{
    const uint64_t count = run->record.stats->error_count;
    struct error error = run->error;
    if (count == 0)
        return;
    if (count > 1 && run->spec->continue_on_error)
        error_append(&error, ". It met %s errors in all", show_count(count).text);
    blame_job(run->job, &error);
    if (run->error_number) {
        result_add_error(result, &error);
        return;
    }
    result_warn_about(result, error.target, "errors", "%s. continue_on_error let it go on",
                      error.message);
    check_fail(result, run->record.stats->first_error == EILSEQ ? "verify" : "requests",
               error.target, "job %s met %s error%s, which continue_on_error let pass",
               run->spec->name, show_count(count).text, plural(count));
}

static void conclude_section(struct result *result, const struct section_sum *sum)
{
    const struct job_run *run = sum->first;
    const char *name = run->spec->name;
    const size_t target = extent_target(run->job, run->job->extents);
    if (run->spec->latency_target && run->search.good &&
        !headline_contradicted(result, target, "depth for the latency_target"))
        result_conclude(result, "%s keeps its latency_target of %s at depth %u%s.", name,
                        show_ns(run->spec->latency_target).text, run->search.good,
                        run->search.settled ? "" : ", and ended before it had tried deeper ones");
    if (run->steady && run->steady->attained &&
        !headline_contradicted(result, target, "steady state"))
        result_conclude(result, "%s reached its steady state, at %s IOPS and %s.", name,
                        show(UNIT_PER_S, steady_mean(run->steady, STEADY_IOPS)).text,
                        show(UNIT_BYTES_PER_S, steady_mean(run->steady, STEADY_BANDWIDTH)).text);
    if (run->steady && !run->steady->attained && !run->error_number)
        result_conclude(result, "%s did NOT reach its steady state.", name);
    if (run->filled)
        result_conclude(result, "%s filled its device, with %s.", name,
                        show_bytes(sum->stats->by[DIRECTION_WRITE].bytes).text);
}

/* What the verifying jobs made of one target. */
struct coverage {
    uint64_t bytes, mismatches;
    bool asked, unfinished, loose, shared, several_runs, buffered, stamped;
};

static bool verifies(const struct fio_job *job)
{
    const struct job_spec *spec = job->spec;
    return spec->verify && spec->verify != VERIFY_PRETEND && spec->do_verify &&
           !spec->create_only && job_touches_files(job) &&
           (spec->rw.does[DIRECTION_READ] || spec->rw.does[DIRECTION_WRITE]);
}

static void add_coverage(struct coverage *sum, const struct job_run *run,
                         const struct extent *extent)
{
    sum->asked = true;
    sum->bytes += extent->verified_bytes;
    sum->mismatches += extent->mismatches;
    sum->unfinished |= run->unverified || run->error_number || !run->record.start_ns;
    sum->loose |= extent->file->loosely_followed;
    sum->shared |= extent->contended && run->spec->verify == VERIFY_STAMP;
    sum->several_runs |= extent->sightings.several_runs;
    sum->buffered |= spec_is_buffered(run->spec);
    sum->stamped |= run->spec->verify == VERIFY_STAMP;
}

static void settle_verify(struct result *result, size_t target, const struct coverage *sum)
{
    check_declare(result, "verify", target);
    if (sum->mismatches > 0)
        check_fail(result, "verify", target, "%s request%s failed verify",
                   show_count(sum->mismatches).text, plural(sum->mismatches));
    else if (sum->unfinished || sum->bytes == 0 || interrupt_signal())
        check_skip(result, "verify", target, "not all was read back");
    else
        check_pass(result, "verify", target, "%s read back%s, all of it intact%s",
                   show_bytes(sum->bytes).text, sum->buffered ? " through the page cache" : "",
                   sum->stamped ? " (by strata's stamp, which stands in for fio's checksums)" : "");
    if (sum->several_runs && sum->mismatches == 0)
        result_warn_about(result, target, "skipped",
                          "its blocks were written by more than one run. If the last of those "
                          "wrote all of them, the older ones are LOST writes");
    if (sum->shared)
        result_warn_about(result, target, "skipped",
                          "jobs wrote one range side by side, so one's lost write may pass for "
                          "another's: give them ranges of their own, with offset_increment");
    if (sum->loose)
        check_skip(
            result, "overwrites", target,
            "a lost one may go unseen, since the writes split sectors or are too many to follow");
}

static void judge_verify(struct run *run)
{
    const struct fio_state *state = run->state;
    const size_t count = run->subject_count; /* and one for the files that are not listed */
    struct coverage *sums = arena_allocate(&run->arena, count + 1, sizeof *sums);
    for (const struct job_run *each = state->runs; each < state->runs + state->list.job_count;
         each++)
        for (uint32_t i = 0; verifies(each->job) && i < each->job->extent_count; i++) {
            const struct extent *extent = &each->job->extents[i];
            add_coverage(&sums[min_u64(count, extent_target(each->job, extent))], each, extent);
        }
    for (size_t i = 0; i <= count; i++)
        if (sums[i].asked)
            settle_verify(&run->result, i < count ? i : NO_TARGET, &sums[i]);
    for (size_t i = 0; i < count; i++) {
        struct text *why = arena_text(&run->arena);
        if (sums[i].asked && verdict_of(&run->result, i, why) == VERDICT_PASS)
            result_conclude(&run->result, "%s: %s.", subject_name(&run->subjects[i]),
                            text_string(why));
    }
}

static void conclude_run(struct result *result, const struct fio_state *state)
{
    enum { ALLOCATED = DIRECTIONS };
    uint64_t bytes[DIRECTIONS + 1] = {0};
    uint32_t failed = 0, measured = 0;
    for (const struct job_run *run = state->runs; run < state->runs + state->list.job_count;
         run++) {
        const bool allocates = run->spec->ioengine == ENGINE_FALLOC;
        for (size_t i = 0; i < DIRECTIONS; i++)
            bytes[allocates && i == DIRECTION_WRITE ? ALLOCATED : i] +=
                run->record.stats->by[i].bytes;
        failed += run->error_number != 0;
        measured += run->record.start_ns != 0;
    }
    static const char *const verbs[] = {"read", "wrote", "trimmed", "allocated"};
    struct text *moved = arena_text(&result->arena);
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (bytes[i] > 0)
            text_add(moved, "%s%s %s", moved->length ? " and " : "", verbs[i],
                     show_bytes(bytes[i]).text);
    if (measured > 0)
        result_conclude(result, "%u job%s %s in %s.", measured, plural(measured),
                        moved->length ? text_string(moved) : "moved nothing",
                        show_ns(state->summary.elapsed_ns).text);
    else if (!failed)
        result_conclude(result, "The files are laid out, and no job was run.");
    if (failed > 0)
        result_conclude(result, "%u of %u FAILED.", failed, state->list.job_count);
}

void report_jobs(struct run *run)
{
    const struct fio_state *state = run->state;
    struct table table = table_open(&run->result, "jobs", NULL);
    for (uint32_t first = 0; first < state->list.job_count;) {
        struct section_sum sum = {&state->runs[first], job_stats_new()};
        for (const uint64_t end = first + sum.first->spec->numjobs; first < end; first++) {
            job_stats_merge(sum.stats, state->runs[first].record.stats);
            warn_of_job(&run->result, &state->runs[first]);
            report_error(&run->result, &state->runs[first]);
        }
        add_rows(&table, &sum);
        conclude_section(&run->result, &sum);
        free(sum.stats);
    }
    conclude_run(&run->result, state);
    judge_verify(run);
}

void report_files(struct run *run)
{
    struct fio_state *state = run->state;
    struct text *account = arena_text(&run->arena), *logs = arena_text(&run->arena);
    json_t *seen = json_object();
    char path[PATH_MAX];
    files_report(&state->list, &run->result, account);
    for (uint32_t i = 0; state->runs && i < state->list.job_count; i++) {
        const struct job_log *log = state->runs[i].record.log;
        for (enum log_kind kind = 0; log && log->begun && kind < LOG_KINDS; kind++) {
            if (!log_path(log->job, kind, path) || json_object_get(seen, path))
                continue;
            json_object_set_new_nocheck(seen, path, json_true());
            text_add_item(logs, "%s", path);
        }
    }
    for (uint32_t i = 0; state->runs && i < state->list.job_count; i++)
        if (state->runs[i].record.log && state->runs[i].record.log->iolog_begun &&
            state->list.jobs[i].copy == 0)
            text_add_item(logs, "%s", state->list.jobs[i].spec->write_iolog);
    json_decref(seen);
    if (logs->length > 0)
        text_add(account, "%sLogged to %s.", account->length ? " " : "", text_string(logs));
    if (account->length > 0)
        view_note(&run->result, "%s", state->summary.file_changes = text_string(account));
}
