/* From the options' lists to the cells of a matrix, checked against every target. */
#include "probes/shared/matrix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends/route.h"
#include "core/base/memory.h"
#include "probes/run/workload_options.h"

static const struct stop_rule settling = {
    .warmup_ns = 200 * NS_PER_MS, .settle_ns = NS_PER_S, .time_ns = 5 * NS_PER_S};

struct axes {
    struct number_list backends, ops, threads, depths, records;
    bool all_backends;
};

static struct number_list list_or(const struct number_list *list, uint64_t otherwise)
{
    return list->count ? *list : (struct number_list){1, {otherwise}};
}

static void add_once(struct number_list *list, uint64_t value)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->values[i] == value)
            return;
    list->values[list->count++] = value;
}

/* "all" is every backend that does I/O in a way of its own. */
static void expand_backends(const struct number_list *asked, struct axes *axes)
{
    for (size_t i = 0; i < asked->count; i++) {
        if (asked->values[i] != BACKEND_ALL) {
            add_once(&axes->backends, asked->values[i]);
            continue;
        }
        axes->all_backends = true;
        for (size_t j = 0; backend_at(j); j++)
            if (backend_at(j) != &null_backend &&
                (backend_at(j) != &posixaio_backend || posixaio_is_native))
                add_once(&axes->backends, BACKEND_FIRST + j);
    }
}

static struct axes make_axes(const struct settings *settings,
                             const struct matrix_defaults *defaults)
{
    struct axes axes = {
        .ops = list_or(&settings->ops, defaults->load),
        .threads = list_or(&settings->threads, 1),
        .depths = settings->depths.count ? settings->depths : list_or(&defaults->depths, 1),
        .records = settings->records.count ? settings->records : defaults->records,
    };
    const struct number_list backends = defaults->backend == BACKEND_AUTO
                                            ? list_or(&settings->backends, BACKEND_AUTO)
                                            : (struct number_list){1, {defaults->backend}};
    expand_backends(&backends, &axes);
    return axes;
}

static size_t count_cells(const struct axes *axes)
{
    return axes->backends.count * axes->ops.count * axes->threads.count * axes->depths.count *
           axes->records.count;
}

static struct stop_rule make_stop_rule(const struct settings *settings, struct stop_rule rule)
{
    if (settings->time.given || settings->bytes.given || settings->count.given)
        rule = (struct stop_rule){.time_ns = number_or(settings->time, 0),
                                  .bytes = number_or(settings->bytes, 0),
                                  .count = number_or(settings->count, 0)};
    else if (rule.time_ns == 0)
        rule = settling;
    rule.warmup_ns = number_or(settings->warmup, rule.warmup_ns);
    return rule;
}

static uint64_t take_value(const struct number_list *list, size_t *index)
{
    const uint64_t value = list->values[*index % list->count];
    *index /= list->count;
    return value;
}

static struct cell make_cell(struct run *run, const struct matrix_defaults *defaults,
                             const struct axes *axes, size_t index)
{
    struct workload workload = load_options_workload(run, defaults->name, defaults->random);
    workload.stop = make_stop_rule(&run->settings, defaults->stop);
    const uint32_t record_bytes = (uint32_t)take_value(&axes->records, &index);
    workload.record_bytes = workload.mix ? workload.record_bytes : record_bytes;
    workload.depth = (uint32_t)take_value(&axes->depths, &index);
    workload.threads = (uint32_t)take_value(&axes->threads, &index);
    workload.load = (enum load)take_value(&axes->ops, &index);
    return (struct cell){take_value(&axes->backends, &index), workload};
}

uint64_t backend_number(const struct backend *backend)
{
    size_t index = 0;
    while (backend_at(index) != backend)
        index++;
    return BACKEND_FIRST + index;
}

uint64_t in_whole_sectors(const struct run *run, uint64_t bytes)
{
    uint64_t step = 1;
    for (size_t i = 0; i < run->subject_count; i++) {
        const struct target *target = run->subjects[i].target;
        const uint64_t zone_sector = run->settings.destroy ? target->zoning.write_bytes : 0;
        const uint64_t sector_bytes = max_u64(max_u64(1, target->logical_block_bytes), zone_sector);
        for (const uint64_t unit = step; step % sector_bytes != 0;)
            step += unit;
    }
    return divide_up(bytes, step) * step;
}

bool cell_jobs(struct run *run, const struct cell *cell, struct job *jobs, struct error *error)
{
    for (size_t i = 0; i < run->subject_count; i++)
        if (!run_workload_job(run, i, cell->backend, &cell->workload, &jobs[i], error))
            return false;
    return true;
}

static void declare(struct run *run, const struct workload *workload, const struct job *jobs)
{
    for (size_t i = 0; i < run->subject_count; i++)
        if (load_writes(workload->load) && !jobs[i].route.traits.no_io)
            run->subjects[i].writes = run->subjects[i].keeps_to_zones = true;
    const struct stop_rule *stop = &workload->stop;
    const struct pacing *pacing = &workload->pacing;
    const double iops =
        fmin(pacing->requests_per_s > 0 ? pacing->requests_per_s : INFINITY,
             pacing->bytes_per_s > 0 ? pacing->bytes_per_s / workload->record_bytes : INFINITY);
    const double requests =
        stop->count ? (double)stop->count : (double)stop->bytes / workload->record_bytes;
    const double paced_ns = workload->mix ? 0 : fmin(requests / iops * 1e9, 1e18);
    const uint64_t time_ns = stop->time_ns ? stop->time_ns : (uint64_t)paced_ns;
    if (time_ns > 0 && run->planned_ns < UINT64_MAX / 2)
        run->planned_ns += stop->warmup_ns + time_ns;
}

static bool record_fits(const struct run *run, const struct job *jobs, struct error *error)
{
    for (const struct job *job = jobs; job < jobs + run->subject_count; job++)
        if (!job_check_aligned(job, "--record", job->workload.record_bytes, error))
            return false;
    return true;
}

/* What "all" sweeps up by the way is skipped. What was asked for by itself is an error. */
static bool may_skip(const struct axes *axes, const struct error *error)
{
    return axes->all_backends &&
           (error->status == STATUS_UNAVAILABLE || strcmp(error->code, "alignment") == 0);
}

static void append_cell(struct matrix *matrix, struct cell cell)
{
    cell.workload.salt = matrix->count;
    matrix->cells = must_resize(matrix->cells, matrix->count + 1, sizeof *matrix->cells);
    matrix->cells[matrix->count++] = cell;
}

static bool add_cells(struct run *run, const struct matrix_defaults *defaults,
                      const struct axes *axes, size_t count, struct matrix *matrix,
                      struct error *error)
{
    struct job *jobs = arena_allocate(&run->arena, run->subject_count, sizeof *jobs);
    const size_t first = matrix->count;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const struct cell cell = make_cell(run, defaults, axes, i);
        const bool routed = cell_jobs(run, &cell, jobs, error);
        const bool misfit = routed && axes->records.count > 1 && !record_fits(run, jobs, error);
        if (routed && !misfit && jobs_check(&run->context, jobs, run->subject_count, error)) {
            declare(run, &cell.workload, jobs);
            append_cell(matrix, cell);
        } else if ((ok = misfit || may_skip(axes, error))) {
            result_warn(&run->result, "skipped", "%s", error->message);
        }
    }
    return ok && matrix->count > first;
}

bool matrix_plan(struct run *run, const struct matrix_defaults *defaults, struct matrix *matrix,
                 struct error *error)
{
    const struct axes axes = make_axes(&run->settings, defaults);
    const size_t count = count_cells(&axes);
    const uint64_t measurements = (uint64_t)(matrix->count + count) * run->subject_count;
    if (measurements > MATRIX_LIMIT)
        return fail_limit(error,
                          "the lists make %s measurements, past the limit of %s: shorten them",
                          show_count(measurements).text, show_count(MATRIX_LIMIT).text);
    if (!load_options_check(&run->settings, defaults->random || defaults->beside_random, error))
        return false;
    if (run->settings.record_mix.count && axes.records.count > 1)
        return fail_usage(error,
                          "a sweep measures one size at a time: use --record-mix with seq or seek");
    bool only_writes = true;
    for (size_t i = 0; i < axes.ops.count; i++)
        only_writes &= operation_modifies(load_operation((enum load)axes.ops.values[i]));
    for (size_t i = 0; i < run->subject_count; i++)
        run->subjects[i].reads = !only_writes;
    return add_cells(run, defaults, &axes, count, matrix, error);
}

bool matrix_plan_one(struct run *run, const struct matrix_defaults *defaults, struct cell *cell,
                     struct error *error)
{
    const struct axes axes = make_axes(&run->settings, defaults);
    if (count_cells(&axes) > 1)
        return fail_usage(error,
                          "%s runs one workload: give one value each of --backend, --op, "
                          "--record, --depth and --threads",
                          defaults->name);
    struct matrix matrix = {0};
    const bool ok = matrix_plan(run, defaults, &matrix, error);
    if (ok)
        *cell = matrix.cells[0];
    matrix_free(&matrix);
    return ok;
}

bool matrix_varies_backend(const struct matrix *matrix)
{
    return matrix->cells[0].backend != matrix->cells[matrix->count - 1].backend;
}

void matrix_free(struct matrix *matrix)
{
    free(matrix->cells);
    *matrix = (struct matrix){0};
}
