/* The latency distribution: a row for each measurement, all on one logarithmic axis. */
#include <math.h>

#include "cli/report/html/chart.h"
#include "cli/report/html/samples.h"
#include "cli/report/html/sections.h"

#define ROWS_MAX 64
#define BUCKETS_PER_DOUBLING 4
#define LEAST_HEIGHT 9.0 /* percent: one slow request in a million must still be seen */

struct bucket {
    double floor_ns, ceiling_ns, count;
};

static const json_t *histogram_of(const json_t *measurement)
{
    return json_object_get(measurement, "latency_histogram");
}

static bool has_histogram(const json_t *measurement)
{
    return json_array_size(histogram_of(measurement)) > 0;
}

/* Each doubling is cut into buckets of equal width; empty ones are not saved. */
static struct bucket bucket_at(const json_t *histogram, size_t index)
{
    const json_t *const pair = json_array_get(histogram, index);
    const double floor_ns = fmax(json_as_number(json_array_get(pair, 0)), 1);
    const double width_ns = fmax(exp2(floor(log2(floor_ns))) / BUCKETS_PER_DOUBLING, 1);
    return (struct bucket){floor_ns, floor_ns + width_ns, json_as_number(json_array_get(pair, 1))};
}

/* Requests for each unit of the axis, on which the buckets of a doubling are not equally wide. */
static double density(struct bucket bucket)
{
    return bucket.count / log(bucket.ceiling_ns / bucket.floor_ns);
}

static void draw_buckets(const json_t *histogram, const struct scale *scale, struct text *out)
{
    double peak = 0;
    for (size_t i = 0; i < json_array_size(histogram); i++)
        peak = fmax(peak, density(bucket_at(histogram, i)));
    text_add(out, "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\"><path d=\"");
    for (size_t i = 0; i < json_array_size(histogram); i++) {
        const struct bucket bucket = bucket_at(histogram, i);
        if (bucket.count > 0)
            text_add(out, "M%.2f 100v-%.1fH%.2fV100z", scale_percent(scale, bucket.floor_ns),
                     fmax(85 * density(bucket) / peak, LEAST_HEIGHT),
                     scale_percent(scale, bucket.ceiling_ns));
    }
    text_add(out, "\"/></svg>");
}

static void draw_row(const json_t *sample, uint32_t naming, const struct scale *scale,
                     struct text *out)
{
    static const char *const percentiles[] = {"p50", "p99", "max"};
    const json_t *const latency = json_object_get(sample_measurement(sample), "latency_ns");
    struct text name = {0}, flags = {0};
    sample_describe(sample, naming, &name);
    sample_add_flags(sample, &flags);
    text_add(out, "<div><span>");
    html_text(out, text_string(&name));
    html_wrap(out, " <span class=\"aside\">", text_string(&flags), "</span>");
    text_add(out, "</span><svg class=\"s%zu\" aria-hidden=\"true\">",
             sample_style(sample) % CHART_STYLES);
    chart_draw_x_grid(scale, out);
    draw_buckets(histogram_of(sample_measurement(sample)), scale, out);
    text_add(out, "</svg>");
    for (size_t i = 0; i < COUNT_OF(percentiles); i++)
        text_add(out, "<span class=\"number\">%s</span>",
                 show(UNIT_NS, json_get_number(latency, percentiles[i])).text);
    text_add(out, "</div>\n");
    text_free(&name);
    text_free(&flags);
}

/* One workload's rows stand together, so that results and targets are easy to compare. */
static json_t *choose_rows(const json_t *samples)
{
    json_t *const workloads = samples_group(samples, TRAITS_WORKLOAD), *const rows = json_array();
    EACH_JSON (workload, workloads)
        json_array_extend(rows, workload);
    while (json_array_size(rows) > ROWS_MAX)
        json_array_remove(rows, json_array_size(rows) - 1);
    json_decref(workloads);
    return rows;
}

static struct scale scale_for(const json_t *rows)
{
    struct scale scale = {.axis = {NULL, UNIT_NS, true}};
    EACH_JSON (sample, rows) {
        const json_t *const histogram = histogram_of(sample_measurement(sample));
        for (size_t i = 0; i < json_array_size(histogram); i++) {
            scale_include(&scale, bucket_at(histogram, i).floor_ns);
            scale_include(&scale, bucket_at(histogram, i).ceiling_ns);
        }
    }
    scale_settle(&scale, true);
    return scale;
}

static void draw_rows(const json_t *rows, size_t left_out, struct text *out)
{
    const struct scale scale = scale_for(rows);
    const uint32_t differences = samples_differences(rows);
    const uint32_t naming = differences != 0 ? differences : TRAIT_NAME;
    text_add(out, "<figure id=\"distribution\"><h3>Latency distribution</h3>\n");
    sample_caption(out, "<p class=\"aside\">", json_array_get(rows, 0), TRAITS_ALL & ~naming,
                   "</p>\n");
    text_add(out, "<div class=\"ridges\"><div class=\"heading\"><span></span><svg>");
    chart_draw_x_labels(&scale, "0", out);
    text_add(out, "</svg><span class=\"number\">median</span><span class=\"number\">99%%</span>"
                  "<span class=\"number\">slowest</span></div>\n");
    EACH_JSON (row, rows)
        draw_row(row, naming, &scale, out);
    text_add(out, "</div><p class=\"aside\">Height is the share of requests, scaled to each row's "
                  "peak. Rare latencies are raised enough to be seen.");
    if (left_out > 0)
        text_add(out, " %s more measurements are not drawn; the CSV report has them all.",
                 show_count(left_out).text);
    text_add(out, "</p></figure>\n");
}

void html_latency_distribution(const struct html_page *page)
{
    json_t *const samples = samples_gather(page, has_histogram), *const rows = choose_rows(samples);
    if (json_array_size(rows) > 0)
        draw_rows(rows, json_array_size(samples) - json_array_size(rows), page->out);
    json_decref(rows);
    json_decref(samples);
}
