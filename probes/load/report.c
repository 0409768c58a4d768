/* The curve of latency against load: its tables, its caveats, and the ceiling and the knee. */
#include "probes/load/report.h"

#include <math.h>
#include <stdlib.h>

#include "core/result/field.h"
#include "core/result/verdict.h"

#define TAIL_LEAST_IOS 10 /* beyond a percentile, for it to be more than luck */
#define HELD_SHARE 0.85   /* of the ceiling, which an overloaded target must still do */
#define DISTURBED_RATIO 4 /* of mean latencies; chance seldom does that to a lighter load */

static const struct axis load_axis = {"offered IOPS", UNIT_PER_S, false};

static int by_writer_and_load(const void *first, const void *second)
{
    const struct load_point *a = first, *b = second;
    if (a->writer != b->writer)
        return a->writer < b->writer ? -1 : 1;
    return (a->offered_iops > b->offered_iops) - (a->offered_iops < b->offered_iops);
}

static double if_any(const struct load_point *point, double latency_ns)
{
    return point->ios > 0 ? latency_ns : NAN;
}

static bool is_listed(const struct load_point *point)
{
    return !point->writer && !point->searched;
}

static void list_points(struct result *result, const struct load_setup *setup,
                        const struct load_findings *findings)
{
    const struct workload *workload = &setup->job.workload;
    char title[160];
    text_format(title, sizeof title, "Random %s of %s, timed from when each was due",
                load_name(workload->load),
                workload->mix ? "mixed sizes" : show_bytes(workload->record_bytes).text);
    bool any_behind = false;
    for (size_t i = 0; i < findings->count; i++)
        any_behind |= findings->points[i].behind && is_listed(&findings->points[i]);
    struct table shown = table_open(result, "points", title), saved = {.list = shown.list};
    for (const struct load_point *at = findings->points; at < findings->points + findings->count;
         at++)
        TABLE_ROW(
            is_listed(at) ? &shown : &saved,
            field_number(NULL, "load", UNIT_FRACTION, at->offered_iops / findings->ceiling_iops),
            field_number("offered_iops", "offered", UNIT_PER_S, at->offered_iops),
            field_number("iops", "done", UNIT_PER_S, at->iops),
            field_number("offered_write_bytes_per_s", NULL, UNIT_BYTES_PER_S,
                         at->offered_write_bytes_per_s),
            field_number("write_bytes_per_s", NULL, UNIT_BYTES_PER_S, at->write_bytes_per_s),
            field_flag("behind", NULL, at->behind || at->writer_behind),
            field_text(NULL, any_behind ? "kept up" : NULL, at->behind ? "no" : "yes"),
            field_number("mean_ns", NULL, UNIT_NS, if_any(at, at->mean_ns)),
            field_number("p50_ns", "median", UNIT_NS, if_any(at, at->p50_ns)),
            field_bar(field_number("p99_ns", "p99", UNIT_NS, if_any(at, at->p99_ns))),
            field_number("p999_ns", NULL, UNIT_NS, if_any(at, at->p999_ns)));
}

static void chart_curve(struct result *result, const struct load_findings *findings)
{
    json_t *series = view_series(result, "Latency against load", load_axis,
                                 (struct axis){"latency", UNIT_NS, true});
    view_mark_tabulated(series);
    json_t *median = view_add_line(series, "median"), *tail = view_add_line(series, "p99");
    for (const struct load_point *at = findings->points; at < findings->points + findings->count;
         at++) {
        if (at->writer || at->ios == 0)
            continue;
        view_add_value(median, at->offered_iops, at->p50_ns);
        view_add_value(tail, at->offered_iops, at->p99_ns);
    }
}

/* NULL if it was not measured. */
static const struct load_point *point_at(const struct load_findings *findings, size_t writer,
                                         double offered_iops)
{
    for (const struct load_point *at = findings->points; at < findings->points + findings->count;
         at++)
        if (at->writer == writer && !at->searched && at->offered_iops == offered_iops && at->ios)
            return at;
    return NULL;
}

static json_t *matrix_cell(const struct load_point *point)
{
    if (!point)
        return json_null();
    if (point->behind)
        return json_text("behind");
    return point->writer_behind ? json_textf("* %s", show(UNIT_NS, point->p99_ns).text)
                                : json_quantity(point->p99_ns);
}

/* `beside` is the first point with a writer; those of its first rate give the rows. */
static void draw_matrix(struct result *result, const struct load_findings *findings,
                        const struct load_point *beside)
{
    static const char title[] = "p99 of reads beside a sequential writer";
    const struct load_point *end = findings->points + findings->count;
    const size_t writers = end[-1].writer;
    json_t *table = view_table(result, title, &(struct column){"read IOPS", UNIT_PER_S, false}, 1);
    json_t *series = view_series(result, title, load_axis, (struct axis){"p99", UNIT_NS, true});
    json_t *lines[1 + WRITER_RATES];
    view_mark_tabulated(series);
    for (size_t writer = 0; writer <= writers; writer++) {
        struct shown name = {"no writer"};
        if (writer > 0)
            name = show(UNIT_BYTES_PER_S,
                        beside[(writer - 1) * LOADS_BESIDE_WRITER].offered_write_bytes_per_s);
        view_add_column(table, (struct column){name.text, UNIT_NS, false});
        lines[writer] = view_add_line(series, name.text);
    }
    bool marked = false;
    for (const struct load_point *row = beside; row < end && row->writer == 1; row++) {
        json_t *cells[2 + WRITER_RATES] = {json_decimal(row->offered_iops)};
        for (size_t writer = 0; writer <= writers; writer++) {
            const struct load_point *point = point_at(findings, writer, row->offered_iops);
            cells[1 + writer] = matrix_cell(point);
            marked |= point && point->writer_behind && !point->behind;
            if (point && !point->behind)
                view_add_value(lines[writer], point->offered_iops, point->p99_ns);
        }
        view_add_row(table, cells, 2 + writers);
    }
    if (marked)
        view_note(result, "* The writer fell behind its rate.");
}

static void conclude_curve(struct result *result, const struct load_findings *findings)
{
    const double knee = load_knee_iops(findings);
    const struct shown light = show(UNIT_NS, curve_floor_ns(&findings->median));
    if (findings->spoilt) {
        headline_withhold(result, 0, "ceiling or knee", "the target stalled in more than %d steps",
                          REPEATS_MOST);
        return;
    }
    if (findings->repeats > 0)
        result_conclude(result, "The target stalled in %u step%s, which %s measured again.",
                        findings->repeats, plural(findings->repeats),
                        findings->repeats > 1 ? "were" : "was");
    result_conclude(result, "The ceiling is %s IOPS, at depth %.0f.",
                    show(UNIT_PER_S, findings->ceiling_iops).text, findings->ceiling_depth);
    if (!findings->curve_done)
        result_conclude(result, "The run ended before the curve did, so the knee is unknown.");
    else if (isfinite(knee))
        result_conclude(result,
                        "The knee is at %s IOPS (%s): there the median is twice the %s of a light "
                        "load, and beyond it requests mostly wait.",
                        show(UNIT_PER_S, knee).text,
                        show(UNIT_FRACTION, knee / findings->ceiling_iops).text, light.text);
    else if (isfinite(curve_floor_ns(&findings->median)))
        result_conclude(result,
                        "There is no knee below it: the median stays under twice the %s of a light "
                        "load. A greater --depth may find a higher ceiling.",
                        light.text);
}

/* A rate can be measured between stalls, but no latency can be promised across them. */
static double within_target_iops(struct result *result, const struct load_setup *setup,
                                 const struct load_findings *findings)
{
    if (findings->repeats == 0)
        return load_within_target_iops(findings, &setup->target);
    headline_withhold(result, 0, "rate within the latency target", "the target stalled");
    return NAN;
}

static void conclude_target(struct result *result, const struct load_setup *setup,
                            const struct load_findings *findings, double iops)
{
    const struct latency_target *target = &setup->target;
    const struct shown limit = show_ns(target->limit_ns);
    if (iops == 0)
        result_conclude(result, "No load meets %s < %s: even at %s IOPS it is %s.", target->figure,
                        limit.text, show(UNIT_PER_S, findings->points[0].offered_iops).text,
                        show(UNIT_NS, findings->points[0].target_ns).text);
    if (!(iops > 0))
        return;
    result_conclude(result, "It keeps %s under %s up to %s IOPS%s.", target->figure, limit.text,
                    show(UNIT_PER_S, iops).text, setup->writer ? ", with no writer" : "");
    const double tail = iops * (double)setup->step_ns / 1e9 * (1 - target->quantile);
    if (tail < TAIL_LEAST_IOS && target->quantile < 1)
        result_warn_about(
            result, 0, "noisy",
            "at that load a step has too few requests to be sure of its %s; --time %.0fs "
            "would give enough",
            target->figure, ceil((double)setup->step_ns / 1e9 * TAIL_LEAST_IOS / tail));
}

/* At the lightest load, where the reads are least in their own way. */
static void conclude_writer(struct result *result, const struct load_findings *findings,
                            const struct load_point *beside)
{
    const struct load_point *alone = point_at(findings, 0, beside->offered_iops);
    const struct load_point *last =
        point_at(findings, findings->points[findings->count - 1].writer, beside->offered_iops);
    if (!alone || !last)
        return;
    result_conclude(result,
                    "A writer at %s, of the %s that it reaches alone, takes the p99 of %s reads a "
                    "second from %s to %s%s.",
                    show(UNIT_BYTES_PER_S, last->write_bytes_per_s).text,
                    show(UNIT_BYTES_PER_S, findings->write_ceiling_bytes_per_s).text,
                    show(UNIT_PER_S, last->offered_iops).text, show(UNIT_NS, alone->p99_ns).text,
                    last->behind ? "over " : "", show(UNIT_NS, last->p99_ns).text);
}

static void warn_if_steps_are_short(struct result *result, const struct load_setup *setup,
                                    const struct load_findings *findings)
{
    const double lightest_iops = findings->count ? findings->points[0].offered_iops : INFINITY;
    if (round(lightest_iops * (double)setup->step_ns / 1e9) < STEP_LEAST_IOS)
        result_warn_about(
            result, 0, "noisy",
            "the lightest step has under %d requests, so its figures are mostly luck; "
            "--time %.0fs would give enough",
            STEP_LEAST_IOS, ceil(STEP_LEAST_IOS / lightest_iops));
}

/* One step can fall behind by a single stall. */
static void warn_if_ceiling_sank(struct result *result, const struct load_findings *findings)
{
    const struct load_point *heaviest = NULL;
    size_t count = 0;
    for (const struct load_point *at = findings->points; at < findings->points + findings->count;
         at++) {
        if (at->writer || !at->behind || at->iops > HELD_SHARE * findings->ceiling_iops)
            continue;
        heaviest = at;
        count++;
    }
    if (count > 1)
        result_warn_about(
            result, 0, "shifted",
            "the ceiling did not hold: of %s IOPS offered later, only %s were done. It may "
            "have been a burst, which strata sustain shows",
            show(UNIT_PER_S, heaviest->offered_iops).text, show(UNIT_PER_S, heaviest->iops).text);
}

/* The points are in order of load. */
static void warn_if_disturbed(struct result *result, const struct load_point *first,
                              const struct load_point *end)
{
    const struct load_point *worst = NULL;
    for (const struct load_point *at = first; at < end; at++) {
        if (at->ios < STEP_LEAST_IOS)
            continue;
        if (worst && worst->mean_ns > DISTURBED_RATIO * at->mean_ns) {
            result_warn_about(
                result, 0, "disturbed",
                "the mean latency was %s at %s IOPS, but only %s at %s. The target or the "
                "machine stalled in the lighter step, so the curve is uncertain: run it "
                "again, with a longer --time",
                show(UNIT_NS, worst->mean_ns).text, show(UNIT_PER_S, worst->offered_iops).text,
                show(UNIT_NS, at->mean_ns).text, show(UNIT_PER_S, at->offered_iops).text);
            return;
        }
        worst = worst && worst->mean_ns > at->mean_ns ? worst : at;
    }
}

void report_load(struct result *result, const struct load_setup *setup,
                 const struct load_findings *measured)
{
    if (!(measured->ceiling_iops > 0))
        return;
    struct load_findings findings = *measured;
    qsort(findings.points, findings.count, sizeof *findings.points, by_writer_and_load);
    const struct load_point *beside = findings.points, *end = beside + findings.count;
    while (beside < end && !beside->writer)
        beside++;
    json_t *saved =
        FIELDS_SAVE(result_part(result, "findings"),
                    field_number("ceiling_iops", NULL, UNIT_PER_S,
                                 findings.spoilt ? NAN : findings.ceiling_iops),
                    field_number("knee_iops", NULL, UNIT_PER_S, load_knee_iops(&findings)));
    const double within_iops =
        setup->target.limit_ns ? within_target_iops(result, setup, &findings) : NAN;
    if (setup->target.limit_ns)
        json_put(saved, "within_latency_iops", json_decimal(within_iops));
    if (findings.write_ceiling_bytes_per_s > 0)
        json_put(saved, "write_ceiling_bytes_per_s",
                 json_decimal(findings.write_ceiling_bytes_per_s));
    list_points(result, setup, &findings);
    if (findings.count > 0)
        chart_curve(result, &findings);
    if (findings.flags & QUALITY_CACHED)
        result_conclude(result, "Some or all of this is the speed of memory, and not of a disk.");
    conclude_curve(result, &findings);
    conclude_target(result, setup, &findings, within_iops);
    if (beside < end) {
        draw_matrix(result, &findings, beside);
        conclude_writer(result, &findings, beside);
    }
    warn_if_ceiling_sank(result, &findings);
    warn_if_steps_are_short(result, setup, &findings);
    warn_if_disturbed(result, findings.points, beside);
}
