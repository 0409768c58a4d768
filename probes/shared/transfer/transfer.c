/* Measuring each cell of a matrix on all targets, and keeping the figures that tables show. */
#include "probes/shared/transfer/transfer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/measure.h"
#include "core/result/field.h"
#include "core/result/verdict.h"
#include "probes/shared/processor/split.h"

#define SWEEP_TOP_BYTES (4 * MIB)

/* Passes progress on, with how far the whole matrix has come. */
struct relay {
    const struct run *run;
    size_t cell;
};

static double share_of(uint64_t done, uint64_t whole)
{
    return whole ? (double)done / (double)whole : 0;
}

static void relay_progress(void *observer, const struct progress *progress)
{
    const struct relay *relay = observer;
    const struct matrix *matrix = &((struct transfer *)relay->run->state)->matrix;
    const struct stop_rule *stop = &matrix->cells[relay->cell].workload.stop;
    const uint64_t targets = relay->run->subject_count;
    const double by_time =
        stop->time_ns ? share_of(progress->elapsed_ns, stop->warmup_ns + stop->time_ns) : 0;
    const double by_work = fmax(share_of(progress->bytes / targets, stop->bytes),
                                share_of(progress->ios / targets, stop->count));
    struct progress whole = *progress;
    whole.fraction =
        ((double)relay->cell + fmin(1, fmax(by_time, by_work))) / (double)matrix->count;
    report_progress(&relay->run->context, &whole);
}

static void keep(struct transfer *transfer, struct transfer_row row)
{
    transfer->rows = must_resize(transfer->rows, transfer->count + 1, sizeof row);
    transfer->rows[transfer->count++] = row;
}

static double quantile_or_nan(const struct histogram *histogram, double fraction)
{
    return histogram->count ? (double)histogram_quantile(histogram, fraction) : NAN;
}

/* Where a volume answers by itself, or counts a request twice, its disks tell better. */
static double share_seen(const struct measurement *m)
{
    const struct device_counters *device = &m->device;
    const struct traffic bottom = counters_at_bottom(device);
    return share_of(min_u64(device->read_bytes, bottom.read_bytes) +
                        min_u64(device->write_bytes, bottom.write_bytes) + device->discard_bytes,
                    m->read_bytes + m->write_bytes + m->by_op[KIND_DISCARD].bytes +
                        m->sibling_bytes);
}

/* But before a long closing flush, the phases show only how fast a cache took the writes. */
static void lead_with_last_phase(struct transfer_row *row, const struct measurement *m)
{
    const struct rate_phases phases = measurement_phases(m);
    if (phases.count < 2 || m->flush_ns > m->elapsed_ns / 20)
        return;
    const struct rate_phase *last = &phases.at[phases.count - 1];
    row->phases = phases;
    row->bytes_per_s = last->bytes_per_s;
    row->iops = last->iops;
    row->margin = last->margin;
}

/* `traits` is NULL for a total. */
static struct transfer_row row_of(const struct cell *cell, const struct measurement *m,
                                  const struct backend_traits *traits)
{
    const bool counted = traits && !traits->uncounted && !traits->no_io && m->device.known;
    struct transfer_row row = {
        .cell = cell,
        .target = m->target,
        .backend = m->force_async ? "io_uring (async)" : m->backend,
        .saved_backend = m->backend,
        .cached = traits && traits->cached,
        .no_io = traits && traits->no_io,
        .bytes_per_s = measurement_bytes_per_s(m),
        .iops = measurement_iops(m),
        .margin = measurement_margin(m),
        .median_ns = quantile_or_nan(&m->latency, 0.5),
        .p99_ns = quantile_or_nan(&m->latency, 0.99),
        .response_p99_ns = quantile_or_nan(&m->response, 0.99),
        .depth = m->achieved_depth,
        .cpu = cpu_cost_of(&m->cpu, m->ios),
        .interrupts = measurement_interrupts_per_io(m),
        .processor_share = measurement_processor_share(m),
        .threads_for_depth = traits && m->depth > max_u64(1, traits->max_depth),
        .seen = counted ? share_seen(m) : NAN,
    };
    const double seconds = (double)m->elapsed_ns / 1e9;
    for (size_t kind = 0; kind < COUNT_OF(row.by_op); kind++) {
        const struct op_counts *counts = &m->by_op[kind];
        row.by_op[kind] = (struct op_figures){counts->ios,
                                              (double)counts->ios / seconds,
                                              counts->bytes ? (double)counts->bytes / seconds : NAN,
                                              quantile_or_nan(&counts->latency, 0.5),
                                              quantile_or_nan(&counts->latency, 0.99),
                                              quantile_or_nan(&counts->latency, 1)};
    }
    lead_with_last_phase(&row, m);
    return row;
}

/* If a target's row is its last phase, the total must be that of the rows. */
static struct transfer_row total_row(const struct transfer *transfer, const struct cell *cell,
                                     const struct measurement *sum)
{
    struct transfer_row total = row_of(cell, sum, NULL), rows = total;
    bool shifted = false;
    rows.iops = rows.bytes_per_s = 0;
    for (size_t i = transfer->count; i-- > 0 && transfer->rows[i].cell == cell;) {
        shifted = shifted || transfer->rows[i].phases.count > 1;
        rows.iops += transfer->rows[i].iops;
        rows.bytes_per_s += transfer->rows[i].bytes_per_s;
    }
    return shifted && cell->workload.stop.time_ns ? rows : total;
}

/* All the work over the longest time: adding rates would flatter targets that finish early. */
static void add_total(struct run *run, const struct cell *cell, const struct measurement *each)
{
    struct measurement *sum = must_allocate(1, sizeof *sum);
    uint64_t longest_ns = 0;
    double depth = 0;
    for (size_t i = 0; i < run->subject_count; i++) {
        measurement_add_trial(sum, &each[i]);
        longest_ns = max_u64(longest_ns, each[i].elapsed_ns);
        depth += each[i].achieved_depth;
    }
    const struct cpu_use own = sum->cpu;
    sum->cpu = each->cpu; /* the machine's time is in each of them, whole */
    sum->cpu.user_ns = own.user_ns;
    sum->cpu.system_ns = own.system_ns;
    sum->cpu.shared = sum->interrupts.known = false;
    sum->elapsed_ns = longest_ns;
    sum->achieved_depth = depth;
    sum->trial_count = 0;
    sum->target = ALL_TARGETS;
    sum->timeline_count = 0;
    struct transfer *transfer = run->state;
    if (sum->ios > 0)
        keep(transfer, total_row(transfer, cell, sum));
    if (!transfer->totals)
        transfer->totals = result_find(&run->result, "totals", json_array());
    FIELDS_SAVE(json_push(transfer->totals, json_object()), field_text("name", NULL, sum->name),
                field_text("backend", NULL, sum->backend), field_text("op", NULL, sum->op),
                field_nonzero("record_bytes", NULL, UNIT_BYTES, sum->record_bytes),
                field_count("depth", NULL, UNIT_COUNT, sum->depth),
                field_count("threads", NULL, UNIT_COUNT, sum->threads),
                field_count("ios", NULL, UNIT_COUNT, sum->ios),
                field_count("bytes", NULL, UNIT_BYTES, sum->bytes),
                field_count("elapsed_ns", NULL, UNIT_NS, sum->elapsed_ns),
                field_number("iops", NULL, UNIT_PER_S, measurement_iops(sum)),
                field_number("bytes_per_s", NULL, UNIT_BYTES_PER_S, measurement_bytes_per_s(sum)));
    free(sum);
}

static void record_cell(struct run *run, const struct cell *cell, const struct job *jobs,
                        const struct measurement *measurements)
{
    if (measurements[0].elapsed_ns == 0) /* it never started */
        return;
    for (size_t i = 0; i < run->subject_count; i++) {
        const struct measurement *m = &measurements[i];
        const struct route *route = &jobs[i].route;
        record_measurement(&run->result, m, route, quality_flags_of(m, route));
        if (m->ios > 0)
            keep(run->state, row_of(cell, m, &route->traits));
        if (m->split_bytes)
            result_warn_about(&run->result, i, "split",
                              "records above %s, the controller's limit, went in several commands",
                              show_bytes(m->split_bytes).text);
    }
    if (run->subject_count > 1)
        add_total(run, cell, measurements);
}

/* Each sequential step goes on where the last one ended, past what a disk or card has cached. */
static uint64_t bytes_passed(const struct workload *workload, const struct measurement *m)
{
    if (workload->random || workload->stop.settle_ns == 0 || m->elapsed_ns == 0)
        return 0;
    const double warmup_share = share_of(workload->stop.warmup_ns, m->elapsed_ns);
    return (uint64_t)((double)m->bytes * (1 + 2 * warmup_share)) / workload->threads;
}

/* For `compare` to show later. Only where nothing says how much is to be read, and for one disk. */
static bool save_split(struct run *run, const struct job *job, const struct measurement *measured,
                       struct error *error)
{
    const struct workload *workload = &job->workload;
    if (run->subject_count > 1 || job->route.target->kind != TARGET_DISK || measured->ios == 0 ||
        !(run->settings.json || run->settings.output_path) || run->context.log ||
        workload->stop.settle_ns == 0 || workload->load != LOAD_READ ||
        strcmp(workload->name, "sweep") == 0)
        return true;
    const json_t *saved = result_part(&run->result, "measurements");
    struct cpu_split split;
    const bool ok = split_job(&run->context, job, measured, SPLIT_MOST_NS, &split, error);
    split_save(&split, json_array_get(saved, json_array_size(saved) - 1));
    return ok;
}

static bool measure_cells(struct run *run, struct error *error)
{
    const struct matrix *matrix = &((struct transfer *)run->state)->matrix;
    struct job *jobs = arena_allocate(&run->arena, run->subject_count, sizeof *jobs);
    struct measurement *measurements =
        arena_allocate(&run->arena, run->subject_count, sizeof *measurements);
    uint64_t resume_bytes[TARGETS_LIMIT] = {0};
    struct relay relay = {run, 0};
    struct run_context context = run->context;
    context.observe = relay_progress;
    context.observer = &relay;
    bool ok = true;
    for (; ok && relay.cell < matrix->count && !interrupt_signal(); relay.cell++) {
        const struct cell *cell = &matrix->cells[relay.cell];
        if (!(ok = cell_jobs(run, cell, jobs, error)))
            break;
        for (size_t i = 0; i < run->subject_count; i++) {
            jobs[i].resume_bytes = resume_bytes[i];
            jobs[i].tries_batches = true;
        }
        ok = measure(&context, jobs, run->subject_count, measurements, error);
        record_cell(run, cell, jobs, measurements);
        ok = ok && save_split(run, jobs, measurements, error);
        for (size_t i = 0; i < run->subject_count; i++)
            resume_bytes[i] += bytes_passed(&cell->workload, &measurements[i]);
    }
    return ok;
}

static bool has_sweep(const struct matrix *matrix)
{
    for (size_t i = 0; i < matrix->count; i++)
        if (strcmp(matrix->cells[i].workload.name, "sweep") == 0)
            return true;
    return false;
}

/*
 * A rate that spans a stall is neither the disk's speed nor a measure of the stall. Nor is one the
 * answer for a target that then failed; `failure` is NULL if none did.
 */
static void mark_contradicted(struct run *run, const struct error *failure)
{
    struct transfer *transfer = run->state;
    for (size_t target = 0; target < run->subject_count; target++) {
        if (failure && failure->target == target && transfer->count > 0)
            headline_withhold(&run->result, target, "headline rate", "a request failed");
        else if (!headline_contradicted(&run->result, target, "headline rate"))
            continue;
        for (struct transfer_row *at = transfer->rows; at < transfer->rows + transfer->count; at++)
            at->contradicted |= at->target == target || at->target == ALL_TARGETS;
    }
}

bool transfer_run(struct run *run, struct error *error)
{
    const bool ok = measure_cells(run, error);
    const bool request_failed = !ok && error->targeted && strcmp(error->code, "io") == 0;
    mark_contradicted(run, request_failed ? error : NULL);
    show_rows(run);
    if (has_sweep(&((struct transfer *)run->state)->matrix))
        show_sweep(run);
    explain_cpu_marks(run);
    tell_disagreements(run);
    conclude_on_rows(run);
    return ok;
}

void transfer_release(struct run *run)
{
    struct transfer *transfer = run->state;
    matrix_free(&transfer->matrix);
    free(transfer->rows);
}

struct number_list sweep_sizes(const struct run *run, uint64_t factor)
{
    uint64_t size = in_whole_sectors(run, 1), top = SWEEP_TOP_BYTES;
    for (size_t i = 0; i < run->subject_count; i++)
        top = min_u64(top, run->subjects[i].length);
    struct number_list sizes = {1, {size}};
    /* Counted from 4 KiB, so that the sizes that people quote are among them. */
    for (size = size < 4 * KIB && factor > 2 ? 8 * size : factor * size; size <= top;
         size *= factor)
        sizes.values[sizes.count++] = size;
    return sizes;
}
