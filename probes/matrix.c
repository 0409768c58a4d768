#include "probes/matrix.h"

#include <stdlib.h>
#include <string.h>

#include "backends/route.h"
#include "core/base/memory.h"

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

/* "all" is every backend that does I/O. */
static void expand_backends(const struct number_list *asked, struct axes *axes)
{
    for (size_t i = 0; i < asked->count; i++) {
        if (asked->values[i] != BACKEND_ALL) {
            add_once(&axes->backends, asked->values[i]);
            continue;
        }
        axes->all_backends = true;
        for (size_t j = 0; backend_at(j); j++)
            if (backend_at(j) != &null_backend)
                add_once(&axes->backends, BACKEND_FIRST + j);
    }
}

static struct axes make_axes(const struct settings *settings,
                             const struct matrix_defaults *defaults)
{
    struct axes axes = {
        .ops = list_or(&settings->ops, LOAD_READ),
        .threads = list_or(&settings->threads, 1),
        .depths = settings->depths.count ? settings->depths : list_or(&defaults->depths, 1),
        .records = settings->records.count ? settings->records : defaults->records,
    };
    const struct number_list backends = list_or(&settings->backends, BACKEND_AUTO);
    expand_backends(&backends, &axes);
    return axes;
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

static struct cell make_cell(const struct run *run, const struct matrix_defaults *defaults,
                             const struct axes *axes, size_t index)
{
    const struct settings *settings = &run->settings;
    struct workload workload = {
        .name = defaults->name,
        .random = defaults->random,
        .read_percent = (uint32_t)((number_or(settings->read_percent, 500000) + 5000) / 10000),
        .sync = (enum sync_mode)number_or(settings->sync, SYNC_END),
        .zeros = number_or(settings->zeros, 0),
        .rate = number_or(settings->rate, 0),
        .seed = run->seed,
        .stop = make_stop_rule(settings, defaults->stop),
    };
    workload.record_bytes = (uint32_t)take_value(&axes->records, &index);
    workload.depth = (uint32_t)take_value(&axes->depths, &index);
    workload.threads = (uint32_t)take_value(&axes->threads, &index);
    workload.load = (enum load)take_value(&axes->ops, &index);
    return (struct cell){take_value(&axes->backends, &index), workload};
}

bool cell_jobs(struct run *run, const struct cell *cell, struct job *jobs, struct error *error)
{
    for (size_t i = 0; i < run->subject_count; i++)
        if (!run_job(run, i, cell->backend, &jobs[i], error))
            return false;
    return true;
}

static void declare(struct run *run, const struct workload *workload, const struct job *jobs)
{
    for (size_t i = 0; i < run->subject_count; i++)
        if (load_writes(workload->load) && !jobs[i].route.traits.no_io)
            run->subjects[i].writes = true;
    const struct stop_rule *stop = &workload->stop;
    const uint64_t paced_ns = workload->rate && stop->count < UINT64_MAX / NS_PER_S
                                  ? stop->count * NS_PER_S / workload->rate
                                  : 0;
    const uint64_t time_ns = stop->time_ns ? stop->time_ns : paced_ns;
    if (time_ns > 0 && run->planned_ns < UINT64_MAX / 2)
        run->planned_ns += stop->warmup_ns + time_ns;
}

/* What a list or "all" sweeps up by the way is skipped. What was asked for by itself is an error.
 */
static bool may_skip(const struct axes *axes, const struct error *error)
{
    if (error->status == STATUS_UNAVAILABLE)
        return axes->all_backends;
    return strcmp(error->code, "alignment") == 0 &&
           (axes->all_backends ||
            (axes->records.count > 1 && text_starts_with(error->message, "--record")));
}

static bool check_options(const struct settings *settings, const struct axes *axes,
                          struct error *error)
{
    bool mixed = false;
    for (size_t i = 0; i < axes->ops.count; i++)
        mixed = mixed || axes->ops.values[i] == LOAD_MIXED;
    if (settings->read_percent.given && !mixed)
        return fail_usage(error, "--read-percent needs --op mixed");
    return true;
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
    struct job *jobs = must_allocate(run->subject_count, sizeof *jobs);
    const size_t first = matrix->count;
    uint64_t routed_backend = BACKEND_ALL;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const struct cell cell = make_cell(run, defaults, axes, i);
        const bool routed = cell.backend == routed_backend || cell_jobs(run, &cell, jobs, error);
        routed_backend = routed ? cell.backend : BACKEND_ALL;
        if (routed && workload_check(&cell.workload, jobs, run->subject_count, error)) {
            declare(run, &cell.workload, jobs);
            append_cell(matrix, cell);
        } else if ((ok = may_skip(axes, error))) {
            result_warn(&run->result, "skipped", "%s", error->message);
        }
    }
    free(jobs);
    return ok && matrix->count > first;
}

bool matrix_plan(struct run *run, const struct matrix_defaults *defaults, struct matrix *matrix,
                 struct error *error)
{
    const struct axes axes = make_axes(&run->settings, defaults);
    const size_t count = axes.backends.count * axes.ops.count * axes.threads.count *
                         axes.depths.count * axes.records.count;
    const uint64_t measurements = (uint64_t)(matrix->count + count) * run->subject_count;
    if (measurements > MATRIX_LIMIT)
        return fail_limit(error,
                          "the lists make %s measurements, past the limit of %s: shorten them",
                          show_count(measurements).text, show_count(MATRIX_LIMIT).text);
    if (!check_options(&run->settings, &axes, error))
        return false;
    const bool only_writes = axes.ops.count == 1 && axes.ops.values[0] == LOAD_WRITE;
    for (size_t i = 0; i < run->subject_count; i++)
        run->subjects[i].reads = !only_writes;
    return add_cells(run, defaults, &axes, count, matrix, error);
}

void matrix_free(struct matrix *matrix)
{
    free(matrix->cells);
    *matrix = (struct matrix){0};
}
