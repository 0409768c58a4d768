/* A sweep's curves: each with its table, its fit and its steps. */
#include "probes/shared/transfer/transfer.h"

#include <math.h>
#include <stdlib.h>

#include "core/result/field.h"
#include "core/stats/fit.h"

#define POOR_FIT 0.15
#define REACHED_RATIO 1.1

struct curve {
    const struct transfer_row *rows[LIST_MAX]; /* by ascending record size */
    struct rate_point points[LIST_MAX];
    size_t count;
    struct text label; /* how it differs from the other curves */
};

static int by_record(const void *left, const void *right)
{
    const uint32_t a = (*(const struct transfer_row *const *)left)->cell->workload.record_bytes;
    const uint32_t b = (*(const struct transfer_row *const *)right)->cell->workload.record_bytes;
    return (a > b) - (a < b);
}

static bool same_curve(const struct transfer_row *a, const struct transfer_row *b)
{
    return is_sweep(a) && is_sweep(b) && (rows_differ_in(a, b) & ~(uint32_t)TRAIT_RECORD) == 0;
}

/* False if an earlier row began this curve. */
static bool gather(const struct transfer *transfer, size_t first, struct curve *curve)
{
    for (size_t i = 0; i < transfer->count && curve->count < LIST_MAX; i++) {
        if (!same_curve(&transfer->rows[first], &transfer->rows[i]))
            continue;
        if (i < first)
            return false;
        curve->rows[curve->count++] = &transfer->rows[i];
    }
    qsort(curve->rows, curve->count, sizeof *curve->rows, by_record);
    /* The size really moved: a record is cut short where the range ends. */
    for (size_t i = 0; i < curve->count; i++) {
        const struct transfer_row *row = curve->rows[i];
        curve->points[i] =
            (struct rate_point){row->bytes_per_s / row->iops, row->bytes_per_s, row->margin};
    }
    return curve->count > 0;
}

static void tabulate(struct run *run, const struct curve *curve)
{
    struct text *title = arena_text(&run->result.arena);
    add_title(title, run, curve->rows[0], TRAIT_RECORD);
    struct table table = table_open(&run->result, NULL, text_string(title));
    for (size_t i = 0; i < curve->count; i++) {
        const struct transfer_row *r = curve->rows[i];
        TABLE_ROW(&table, field_count(NULL, "record", UNIT_BYTES, r->cell->workload.record_bytes),
                  field_bar(field_number(NULL, "rate", UNIT_BYTES_PER_S, r->bytes_per_s)),
                  field_number(NULL, "+/-", UNIT_FRACTION, r->margin),
                  field_number(NULL, "median", UNIT_NS, r->median_ns), COST_FIELDS(run, r));
    }
}

static void plot(json_t *series, const struct curve *curve)
{
    json_t *line = view_add_line(series, curve->label.length ? curve->label.bytes : "rate");
    for (size_t i = 0; i < curve->count; i++) {
        const struct transfer_row *r = curve->rows[i];
        view_add_point(line, r->cell->workload.record_bytes,
                       (struct interval){r->bytes_per_s,
                                         r->bytes_per_s * (1 - (r->margin > 1 ? 1 : r->margin)),
                                         r->bytes_per_s * (1 + r->margin)});
    }
}

static const struct transfer_row *fastest(const struct curve *curve)
{
    const struct transfer_row *best = curve->rows[0];
    for (size_t i = 1; i < curve->count; i++)
        best = curve->rows[i]->bytes_per_s > best->bytes_per_s ? curve->rows[i] : best;
    return best;
}

/* The fit's rate is that of endless records, which may be far above any that was measured. */
static bool is_extrapolated(struct transfer_model model, const struct transfer_row *best)
{
    return !(model.stream_bytes_per_s <= REACHED_RATIO * best->bytes_per_s);
}

static void tell_model(struct text *text, struct transfer_model model,
                       const struct transfer_row *best)
{
    if (isfinite(model.per_request_ns))
        text_add(text, "Each request costs %s", show(UNIT_NS, model.per_request_ns).text);
    else
        text_add(text, "These sizes show no cost for each request");
    if (is_extrapolated(model, best))
        text_add(text, "; the most measured was %s, with records of %s",
                 show(UNIT_BYTES_PER_S, best->bytes_per_s).text,
                 show_bytes(best->cell->workload.record_bytes).text);
    else
        text_add(text, ", and data streams at %s",
                 show(UNIT_BYTES_PER_S, fmin(model.stream_bytes_per_s, best->bytes_per_s)).text);
    if (model.misfit > POOR_FIT)
        text_add(text, " (a rough fit, off by %s)", show(UNIT_FRACTION, model.misfit).text);
    text_add(text, ".");
}

static json_t *tell_steps(struct text *text, const struct curve *curve)
{
    json_t *steps = json_array();
    for (size_t i = 1; i < curve->count; i++) {
        if (!curve_steps_at(curve->points, curve->count, i))
            continue;
        const uint32_t record_bytes = curve->rows[i]->cell->workload.record_bytes;
        text_add(text, "%s %s at %s", json_array_size(steps) ? "," : " The curve steps",
                 curve->points[i].bytes_per_s > curve->points[i - 1].bytes_per_s ? "up" : "down",
                 show_bytes(record_bytes).text);
        json_push(steps, json_count(record_bytes));
    }
    text_add(text, json_array_size(steps) ? "." : " The curve has no step.");
    return steps;
}

/* The findings proper are those of the first curve; "curves" has them all. */
static void save_fit(json_t *object, struct transfer_model model, const struct transfer_row *best,
                     json_t *steps)
{
    FIELDS_SAVE(
        object, field_number("per_request_ns", NULL, UNIT_NS, model.per_request_ns),
        field_number("stream_bytes_per_s", NULL, UNIT_BYTES_PER_S, model.stream_bytes_per_s),
        field_flag("stream_extrapolated", NULL, best && is_extrapolated(model, best)),
        field_number("most_bytes_per_s", NULL, UNIT_BYTES_PER_S, best ? best->bytes_per_s : NAN),
        field_json("steps", NULL, UNIT_TEXT, steps));
}

static void fit(struct run *run, const struct curve *curve, json_t *fits)
{
    if (curve->rows[0]->contradicted)
        return;
    const struct transfer_row *row = curve->rows[0], *best = fastest(curve);
    const struct workload *workload = &row->cell->workload;
    const struct transfer_model model = fit_transfer(curve->points, curve->count);
    struct text *text = arena_text(&run->result.arena);
    if (curve->label.length)
        text_add(text, "%s: ", curve->label.bytes);
    tell_model(text, model, best);
    json_t *steps = tell_steps(text, curve);
    if (curve->count > 1)
        result_conclude(&run->result, "%s", text_string(text));
    if (json_array_size(fits) == 0)
        save_fit(result_part(&run->result, "findings"), model, best, json_incref(steps));
    json_t *target = row->target == ALL_TARGETS ? json_null() : json_count(row->target);
    save_fit(FIELDS_SAVE(json_push(fits, json_object()),
                         field_json("target", NULL, UNIT_COUNT, target),
                         field_text("backend", NULL, row->saved_backend),
                         field_text("op", NULL, load_name(workload->load)),
                         field_count("depth", NULL, UNIT_COUNT, workload->depth),
                         field_count("threads", NULL, UNIT_COUNT, workload->threads),
                         field_number("misfit", NULL, UNIT_FRACTION, model.misfit)),
             model, best, steps);
}

static uint32_t curves_differ_in(const struct transfer *transfer)
{
    const struct transfer_row *first = NULL;
    uint32_t varying = 0;
    for (size_t i = 0; i < transfer->count; i++) {
        if (is_sweep(&transfer->rows[i])) {
            first = first ? first : &transfer->rows[i];
            varying |= rows_differ_in(first, &transfer->rows[i]);
        }
    }
    return varying & ~(uint32_t)TRAIT_RECORD;
}

void show_sweep(struct run *run)
{
    const struct transfer *transfer = run->state;
    const uint32_t varying = curves_differ_in(transfer);
    save_fit(result_part(&run->result, "findings"), (struct transfer_model){NAN, NAN, NAN}, NULL,
             json_array());
    json_t *fits = result_find(&run->result, "curves", json_array()), *series = NULL;
    for (size_t i = 0; i < transfer->count; i++) {
        struct curve curve = {0};
        if (!is_sweep(&transfer->rows[i]) || !gather(transfer, i, &curve))
            continue;
        if (!series) {
            series = view_series(&run->result, "Transfer rate by record size",
                                 (struct axis){"record", UNIT_BYTES, true},
                                 (struct axis){"rate", UNIT_BYTES_PER_S, false});
            view_mark_tabulated(series);
        }
        add_label(&curve.label, run, curve.rows[0], varying);
        plot(series, &curve);
        tabulate(run, &curve);
        fit(run, &curve, fits);
        text_free(&curve.label);
    }
}
