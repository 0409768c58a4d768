/* strata's own report of fio's jobs. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/engine/quality_flags.h"
#include "core/result/field.h"
#include "drivers/device.h"
#include "probes/fio/fio.h"
#include "probes/fio/source/source.h"

static bool holds_itself_back(const struct job_run *run)
{
    return run->pace.limited || run->spec->thinktime || run->spec->latency_target;
}

/* The engine reads the counters of one disk, that of the first file. */
static bool is_on_one_disk(const struct job_run *runs, uint32_t count)
{
    const char *first = runs->job->extents[0].file->target->device->sysfs;
    for (const struct job_run *run = runs; run < runs + count; run++)
        for (uint32_t i = 0; i < run->job->extent_count; i++)
            if (strcmp(run->job->extents[i].file->target->device->sysfs, first) != 0)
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
    const uint32_t flags =
        quality_flags_of(own, runs->routes) & flags_that_apply(runs, count, alone);
    json_t *object = record_measurement(&run->result, own, runs->routes, flags);
    FIELDS_SAVE(object, field_count("group", NULL, UNIT_COUNT, runs->job->group),
                field_text("rw", NULL, runs->spec->rw.name));
    struct fio_state *state = run->state;
    state->runs[runs->job->index].margin = runs->remembers ? NAN : measurement_margin(own);
    free(own);
}

struct section_sum {
    const struct job_run *first;
    struct job_stats *stats;
    uint64_t verified_bytes;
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
    static const char *const names[] = {"read", "write", "trim"};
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
    if (run->unverified)
        result_warn(result, "skipped",
                    "job %s ended before it had read back %s it wrote, so that is NOT verified. %s",
                    name, run->verified_bytes ? "the last that" : "what",
                    spec->verify_backlog ? "Remove runtime and time_based to check it all"
                                         : "Add verify_backlog, or remove runtime");
    if (run->ended_in_ramp && !run->error_number)
        result_warn(result, "skipped", "job %s ended within its ramp_time: add time_based", name);
    if (spec->zonemode == ZONES_ZBD && !spec_modifies(spec) && run->record.start_ns && !run->ios)
        result_warn(result, "skipped",
                    "job %s read nothing, since its zones are empty: write them first, or add "
                    "read_beyond_wp",
                    name);
    if (spec->slat_percentiles)
        result_warn(result, "skipped",
                    "job %s has slat_percentiles, but they are 0: strata counts submitting as part "
                    "of clat",
                    name);
    if (spec->ioengine < ENGINE_LIBAIO && spec->iodepth > 1)
        result_warn(result, "depth",
                    "job %s has iodepth=%u, but ioengine=%s keeps one request in flight: use "
                    "libaio or io_uring",
                    name, (uint32_t)spec->iodepth, engine_name(spec));
    if (spec->hipri && spec->ioengine == ENGINE_PVSYNC2)
        result_warn(result, "fallback", "job %s did not poll: hipri does that only with io_uring",
                    name);
    if (run->steady && !run->steady->attained && !run->error_number)
        result_warn(result, "noisy", "job %s ended without reaching its steady state", name);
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
    if (run->error_number)
        result_add_error(result, &error);
    else
        result_warn(result, "errors", "%s. continue_on_error let it go on", error.message);
}

static void conclude_section(struct result *result, const struct section_sum *sum)
{
    const struct job_run *run = sum->first;
    const char *name = run->spec->name;
    if (sum->verified_bytes > 0 && sum->stats->error_count == 0)
        result_conclude(result, "%s read back %s%s, all of it intact%s.", name,
                        show_bytes(sum->verified_bytes).text,
                        spec_is_buffered(run->spec) ? " through the page cache" : "",
                        run->spec->verify == VERIFY_STAMP ? " (by strata's stamp, which stands in "
                                                            "for fio's checksums)"
                                                          : "");
    if (run->spec->latency_target && run->search.good)
        result_conclude(result, "%s keeps its latency_target of %s at depth %u%s.", name,
                        show_ns(run->spec->latency_target).text, run->search.good,
                        run->search.settled ? "" : ", and ended before it had tried deeper ones");
    if (run->steady && run->steady->attained)
        result_conclude(result, "%s reached its steady state, at %s IOPS and %s.", name,
                        show(UNIT_PER_S, steady_mean(run->steady, STEADY_IOPS)).text,
                        show(UNIT_BYTES_PER_S, steady_mean(run->steady, STEADY_BANDWIDTH)).text);
    if (run->filled)
        result_conclude(result, "%s filled its device, with %s.", name,
                        show_bytes(sum->stats->by[DIRECTION_WRITE].bytes).text);
}

static void conclude_run(struct result *result, const struct fio_state *state)
{
    uint64_t bytes[DIRECTIONS] = {0};
    uint32_t failed = 0, measured = 0;
    for (const struct job_run *run = state->runs; run < state->runs + state->list.job_count;
         run++) {
        for (size_t i = 0; i < DIRECTIONS; i++)
            bytes[i] += run->record.stats->by[i].bytes;
        failed += run->error_number != 0;
        measured += run->record.start_ns != 0;
    }
    static const char *const verbs[] = {"read", "wrote", "trimmed"};
    struct text moved = {0};
    for (size_t i = 0; i < DIRECTIONS; i++)
        if (bytes[i] > 0)
            text_add(&moved, "%s%s %s", moved.length ? " and " : "", verbs[i],
                     show_bytes(bytes[i]).text);
    if (measured > 0)
        result_conclude(result, "%u job%s %s in %s.", measured, measured == 1 ? "" : "s",
                        moved.length ? text_string(&moved) : "moved nothing",
                        show_ns(state->summary.elapsed_ns).text);
    else if (!failed)
        result_conclude(result, "The files are laid out, and no job was run.");
    if (failed > 0)
        result_conclude(result, "%u of %u FAILED.", failed, state->list.job_count);
    text_free(&moved);
}

void report_jobs(struct run *run)
{
    const struct fio_state *state = run->state;
    struct table table = table_open(&run->result, "jobs", NULL);
    for (uint32_t first = 0; first < state->list.job_count;) {
        struct section_sum sum = {&state->runs[first], job_stats_new()};
        for (const uint64_t end = first + sum.first->spec->numjobs; first < end; first++) {
            job_stats_merge(sum.stats, state->runs[first].record.stats);
            sum.verified_bytes += state->runs[first].verified_bytes;
            warn_of_job(&run->result, &state->runs[first]);
            report_error(&run->result, &state->runs[first]);
        }
        add_rows(&table, &sum);
        conclude_section(&run->result, &sum);
        free(sum.stats);
    }
    conclude_run(&run->result, state);
}
