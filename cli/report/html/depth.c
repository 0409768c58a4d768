/* Latency against the number of requests in flight, for workloads measured at several. */
#include <stdlib.h>

#include "cli/report/html/chart.h"
#include "cli/report/html/samples.h"
#include "cli/report/html/sections.h"

struct depth_point {
    double in_flight, latency_ns;
};

static struct depth_point level_of(const json_t *measurement, const char *percentile)
{
    return (struct depth_point){
        json_get_number(measurement, "depth") * json_get_number(measurement, "threads"),
        json_get_number(json_object_get(measurement, "latency_ns"), percentile)};
}

static bool has_level(const json_t *measurement)
{
    const struct depth_point level = level_of(measurement, "p50");
    return level.in_flight >= 1 && level.latency_ns > 0;
}

static int by_in_flight(const void *left, const void *right)
{
    const struct depth_point *const a = left, *const b = right;
    return (a->in_flight > b->in_flight) - (a->in_flight < b->in_flight);
}

static json_t *points_of(const json_t *curve, const char *percentile)
{
    const size_t count = json_array_size(curve);
    struct depth_point *const levels = must_allocate(count, sizeof *levels);
    for (size_t i = 0; i < count; i++)
        levels[i] = level_of(sample_measurement(json_array_get(curve, i)), percentile);
    qsort(levels, count, sizeof *levels, by_in_flight);
    json_t *const points = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *const point = json_push(points, json_array());
        json_push(point, json_decimal(levels[i].in_flight));
        json_push(point, json_decimal(levels[i].latency_ns));
    }
    free(levels);
    return points;
}

/* A curve is the samples that differ in `trait` alone. Gives a copy of the first of each. */
static json_t *curves_along(const json_t *samples, uint32_t trait)
{
    json_t *const curves = samples_group(samples, TRAITS_ALL & ~trait), *const heads = json_array();
    EACH_JSON (curve, curves)
        if (samples_differences(curve) != 0)
            json_object_set(json_push(heads, json_copy(json_array_get(curve, 0))), "curve", curve);
    json_decref(curves);
    return heads;
}

/* `heads` are the first samples of the curves to draw; each holds its own "curve". */
static void draw_percentile(const json_t *heads, uint32_t naming, const char *percentile,
                            const char *title, struct text *out)
{
    struct chart chart = {.x = {"requests in flight", UNIT_COUNT, true},
                          .y = {title, UNIT_NS, true}};
    for (size_t i = 0; i < json_array_size(heads); i++) {
        const json_t *const head = json_array_get(heads, i);
        struct text name = {0};
        sample_describe(head, naming, &name);
        chart_add_line(&chart, text_string(&name), naming & TRAITS_SUBJECT ? sample_style(head) : i,
                       points_of(json_object_get(head, "curve"), percentile));
        text_free(&name);
    }
    text_add(out, "<div>");
    chart_draw(&chart, out);
    text_add(out, "</div>\n");
    chart_free(&chart);
}

/* Several targets keep their colours, so then each workload needs charts of its own. */
static void draw_curves(const json_t *heads, uint32_t along, struct text *out)
{
    const uint32_t differences = samples_differences(heads) & ~along;
    const uint32_t apart = differences & TRAITS_SUBJECT ? differences & TRAITS_WORKLOAD : 0;
    json_t *const groups = samples_group(heads, apart);
    text_add(out, "<figure id=\"depth\"><h3>Latency against depth</h3>\n");
    sample_caption(out, "<p class=\"aside\">", json_array_get(heads, 0),
                   TRAITS_ALL & ~(differences | along), "</p>\n");
    EACH_JSON (group, groups) {
        sample_caption(out, "<h4>", json_array_get(group, 0), apart, "</h4>\n");
        text_add(out, "<div class=\"panels\">");
        draw_percentile(group, differences & ~apart, "p50", "median latency", out);
        draw_percentile(group, differences & ~apart, "p99", "99th percentile", out);
        text_add(out, "</div>\n");
    }
    text_add(out, "</figure>\n");
    json_decref(groups);
}

void html_latency_by_depth(const struct html_page *page)
{
    static const uint32_t ways[] = {TRAIT_DEPTH, TRAIT_THREADS};
    json_t *const samples = samples_gather(page, has_level);
    bool drawn = false;
    for (size_t i = 0; i < COUNT_OF(ways) && !drawn; i++) {
        json_t *const curves = curves_along(samples, ways[i]);
        drawn = json_array_size(curves) > 0;
        if (drawn)
            draw_curves(curves, ways[i], page->out);
        json_decref(curves);
    }
    json_decref(samples);
}
