/* The rate as time went on: a small chart for each workload, with a line for each target. */
#include <math.h>

#include "cli/report/html/chart.h"
#include "cli/report/html/samples.h"
#include "cli/report/html/sections.h"

#define SLICES_MIN 3
#define OPEN_PANELS 4
#define PANELS_MAX 64
#define TRANSFER_RECORD_BYTES (64.0 * 1024) /* from here up, people think in bytes a second */

static bool has_timeline(const json_t *measurement)
{
    return json_array_size(json_object_get(measurement, "timeline")) >= SLICES_MIN;
}

/* A slice's rate is its average, so it is drawn at the slice's middle. */
static json_t *points_of(const json_t *measurement, const char *rate)
{
    json_t *const points = json_array();
    double start_ns = 0;
    EACH_JSON (slice, json_object_get(measurement, "timeline")) {
        const double elapsed_ns = json_get_number(slice, "elapsed_ns");
        json_t *const point = json_push(points, json_array());
        json_push(point, json_decimal(start_ns + elapsed_ns / 2));
        json_push(point, json_decimal(json_get_number(slice, rate)));
        start_ns += elapsed_ns;
    }
    return points;
}

static void draw_panel(const json_t *workload, uint32_t differences, struct text *out)
{
    const json_t *const first = json_array_get(workload, 0);
    const bool transfer =
        json_get_number(sample_measurement(first), "record_bytes") >= TRANSFER_RECORD_BYTES;
    struct chart chart = {.x = {"time", UNIT_NS, false}, .compact = true};
    chart.y = transfer ? (struct axis){"transfer rate", UNIT_BYTES_PER_S, false}
                       : (struct axis){"requests a second", UNIT_PER_S, false};
    EACH_JSON (sample, workload) {
        struct text name = {0};
        sample_describe(sample, differences & TRAITS_SUBJECT, &name);
        chart_add_line(&chart, text_string(&name), sample_style(sample),
                       points_of(sample_measurement(sample), transfer ? "bytes_per_s" : "iops"));
        html_mark_events(sample_events(sample), sample_measurement(sample), &chart);
        text_free(&name);
    }
    text_add(out, "<div>");
    sample_caption(out, "<h4>", first, differences & TRAITS_WORKLOAD, "</h4>\n");
    chart_draw(&chart, out);
    text_add(out, "</div>\n");
    chart_free(&chart);
}

static double duration_ns(const json_t *workloads, size_t index)
{
    const json_t *const first = json_array_get(json_array_get(workloads, index), 0);
    return fmax(json_get_number(sample_measurement(first), "elapsed_ns"), 0);
}

/* The longest runs have the most to show; the rest are folded away. */
static bool is_among_longest(const json_t *workloads, size_t count, size_t index)
{
    size_t longer = 0;
    for (size_t i = 0; i < count; i++)
        longer += i < index ? duration_ns(workloads, i) >= duration_ns(workloads, index)
                            : duration_ns(workloads, i) > duration_ns(workloads, index);
    return longer < OPEN_PANELS;
}

static void draw_panels(const json_t *samples, struct text *out)
{
    json_t *const workloads = samples_group(samples, TRAITS_WORKLOAD);
    const size_t count = (size_t)min_u64(json_array_size(workloads), PANELS_MAX);
    const uint32_t differences = samples_differences(samples);
    struct text open = {0}, folded = {0};
    for (size_t i = 0; i < count; i++)
        draw_panel(json_array_get(workloads, i), differences,
                   is_among_longest(workloads, count, i) ? &open : &folded);

    text_add(out, "<figure id=\"timeline\"><h3>Timeline</h3>\n");
    sample_caption(out, "<p class=\"aside\">", json_array_get(samples, 0),
                   TRAITS_ALL & ~differences, "</p>\n");
    html_enclose(out, "<div class=\"panels\">", &open, "</div>\n");
    html_enclose(out, "<details><summary>Shorter runs</summary><div class=\"panels\">", &folded,
                 "</div></details>\n");
    if (count < json_array_size(workloads))
        text_add(out, "<p class=\"aside\">%s more workloads are not drawn.</p>\n",
                 show_count(json_array_size(workloads) - count).text);
    text_add(out, "</figure>\n");
    json_decref(workloads);
}

void html_timelines(const struct html_page *page)
{
    json_t *const samples = samples_gather(page, has_timeline);
    if (json_array_size(samples) > 0)
        draw_panels(samples, page->out);
    json_decref(samples);
}
