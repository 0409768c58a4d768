/* A sweep's curves: each with its table, its fit and its steps. */
#include "probes/transfer/transfer.h"

#include <math.h>
#include <stdlib.h>

#include "core/result/field.h"
#include "core/stats/fit.h"

#define POOR_FIT 0.15
#define REACHED_RATIO 1.1

struct curve {
    const struct reading *readings[LIST_MAX]; /* by ascending record size */
    struct rate_point points[LIST_MAX];
    size_t count;
    struct text label; /* how it differs from the other curves */
};

static int by_record(const void *left, const void *right)
{
    const uint32_t a = (*(const struct reading *const *)left)->cell->workload.record_bytes;
    const uint32_t b = (*(const struct reading *const *)right)->cell->workload.record_bytes;
    return (a > b) - (a < b);
}

static bool same_curve(const struct reading *a, const struct reading *b)
{
    return is_sweep(a) && is_sweep(b) && (readings_differ_in(a, b) & ~(uint32_t)TRAIT_RECORD) == 0;
}

/* False if an earlier reading began this curve. */
static bool gather(const struct transfer *transfer, size_t first, struct curve *curve)
{
    for (size_t i = 0; i < transfer->count && curve->count < LIST_MAX; i++) {
        if (!same_curve(&transfer->readings[first], &transfer->readings[i]))
            continue;
        if (i < first)
            return false;
        curve->readings[curve->count++] = &transfer->readings[i];
    }
    qsort(curve->readings, curve->count, sizeof *curve->readings, by_record);
    /* The size really moved: a record is cut short where the range ends. */
    for (size_t i = 0; i < curve->count; i++) {
        const struct reading *reading = curve->readings[i];
        curve->points[i] = (struct rate_point){reading->bytes_per_s / reading->iops,
                                               reading->bytes_per_s, reading->margin};
    }
    return curve->count > 0;
}

static void tabulate(struct run *run, const struct curve *curve)
{
    static const struct column columns[] = {
        {"record", UNIT_BYTES, false},    {"rate", UNIT_BYTES_PER_S, true},
        {"+/-", UNIT_FRACTION, false},    {"median", UNIT_NS, false},
        {"depth", UNIT_NUMBER, false},    {"CPU/req", UNIT_NS, false},
        {"device", UNIT_FRACTION, false},
    };
    struct text title = {0};
    add_title(&title, run, curve->readings[0], TRAIT_RECORD);
    json_t *table = view_table(&run->result, text_string(&title), columns, COUNT_OF(columns));
    text_free(&title);
    for (size_t i = 0; i < curve->count; i++) {
        const struct reading *r = curve->readings[i];
        VIEW_ROW(table, json_count(r->cell->workload.record_bytes), json_quantity(r->bytes_per_s),
                 json_quantity(r->margin), json_quantity(r->median_ns),
                 json_decimal(round(r->depth * 10) / 10), json_quantity(round(r->cpu_ns)),
                 json_quantity(r->seen));
    }
}

static void plot(json_t *series, const struct curve *curve)
{
    json_t *line = view_add_line(series, curve->label.length ? curve->label.bytes : "rate");
    for (size_t i = 0; i < curve->count; i++) {
        const struct reading *r = curve->readings[i];
        view_add_point(line, r->cell->workload.record_bytes,
                       (struct interval){r->bytes_per_s,
                                         r->bytes_per_s * (1 - (r->margin > 1 ? 1 : r->margin)),
                                         r->bytes_per_s * (1 + r->margin)});
    }
}

static const struct reading *fastest(const struct curve *curve)
{
    const struct reading *best = curve->readings[0];
    for (size_t i = 1; i < curve->count; i++)
        best = curve->readings[i]->bytes_per_s > best->bytes_per_s ? curve->readings[i] : best;
    return best;
}

/* The fit's rate is that of endless records, which may be far above any that was measured. */
static bool is_extrapolated(struct transfer_model model, const struct reading *best)
{
    return !(model.stream_bytes_per_s <= REACHED_RATIO * best->bytes_per_s);
}

static void tell_model(struct text *text, struct transfer_model model, const struct reading *best)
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
        const uint32_t record_bytes = curve->readings[i]->cell->workload.record_bytes;
        text_add(text, "%s %s at %s", json_array_size(steps) ? "," : " The curve steps",
                 curve->points[i].bytes_per_s > curve->points[i - 1].bytes_per_s ? "up" : "down",
                 show_bytes(record_bytes).text);
        json_push(steps, json_count(record_bytes));
    }
    text_add(text, json_array_size(steps) ? "." : " The curve has no step.");
    return steps;
}

/* The findings proper are those of the first curve; "curves" has them all. */
static void save_fit(json_t *object, struct transfer_model model, const struct reading *best,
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
    const struct reading *reading = curve->readings[0], *best = fastest(curve);
    const struct workload *workload = &reading->cell->workload;
    const struct transfer_model model = fit_transfer(curve->points, curve->count);
    struct text text = {0};
    if (curve->label.length)
        text_add(&text, "%s: ", curve->label.bytes);
    tell_model(&text, model, best);
    json_t *steps = tell_steps(&text, curve);
    if (curve->count > 1)
        result_conclude(&run->result, "%s", text_string(&text));
    text_free(&text);
    if (json_array_size(fits) == 0)
        save_fit(result_part(&run->result, "findings"), model, best, json_incref(steps));
    json_t *target = reading->target == ALL_TARGETS ? json_null() : json_count(reading->target);
    save_fit(FIELDS_SAVE(json_push(fits, json_object()),
                         field_json("target", NULL, UNIT_COUNT, target),
                         field_text("backend", NULL, reading->saved_backend),
                         field_text("op", NULL, load_name(workload->load)),
                         field_count("depth", NULL, UNIT_COUNT, workload->depth),
                         field_count("threads", NULL, UNIT_COUNT, workload->threads),
                         field_number("misfit", NULL, UNIT_FRACTION, model.misfit)),
             model, best, steps);
}

static uint32_t curves_differ_in(const struct transfer *transfer)
{
    const struct reading *first = NULL;
    uint32_t varying = 0;
    for (size_t i = 0; i < transfer->count; i++) {
        if (is_sweep(&transfer->readings[i])) {
            first = first ? first : &transfer->readings[i];
            varying |= readings_differ_in(first, &transfer->readings[i]);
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
        if (!is_sweep(&transfer->readings[i]) || !gather(transfer, i, &curve))
            continue;
        if (!series) {
            series = view_series(&run->result, "Transfer rate by record size",
                                 (struct axis){"record", UNIT_BYTES, true},
                                 (struct axis){"rate", UNIT_BYTES_PER_S, false});
            view_mark_tabulated(series);
        }
        add_label(&curve.label, run, curve.readings[0], varying);
        plot(series, &curve);
        tabulate(run, &curve);
        fit(run, &curve, fits);
        text_free(&curve.label);
    }
}
