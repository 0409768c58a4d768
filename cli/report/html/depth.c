/* Latency against the number of requests in flight, for workloads measured at several. */
#include <stdlib.h>

#include "cli/report/html/chart.h"
#include "cli/report/html/samples.h"
#include "cli/report/html/sections.h"

struct level {
    double in_flight, latency_ns;
};

static struct level level_of(const json_t *measurement, const char *percentile)
{
    return (struct level){json_get_number(measurement, "depth") *
                              json_get_number(measurement, "threads"),
                          json_get_number(json_object_get(measurement, "latency_ns"), percentile)};
}

static bool has_level(const json_t *measurement)
{
    const struct level level = level_of(measurement, "p50");
    return level.in_flight >= 1 && level.latency_ns > 0;
}

static int by_in_flight(const void *left, const void *right)
{
    const struct level *const a = left, *const b = right;
    return (a->in_flight > b->in_flight) - (a->in_flight < b->in_flight);
}

static json_t *points_of(const json_t *curve, const char *percentile)
{
    const size_t count = json_array_size(curve);
    struct level *const levels = must_allocate(count, sizeof *levels);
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

/* The groups of samples that differ in `trait` and in nothing else. */
static json_t *curves_along(const json_t *samples, uint32_t trait)
{
    json_t *const groups = samples_group(samples, TRAITS_ALL & ~trait), *const curves =
                                                                            json_array();
    for (size_t i = 0; i < json_array_size(groups); i++)
        if (samples_differences(json_array_get(groups, i)) != 0)
            json_array_append(curves, json_array_get(groups, i));
    json_decref(groups);
    return curves;
}

static void draw_percentile(const json_t *curves, uint32_t naming, const char *percentile,
                            const char *title, struct text *out)
{
    struct chart chart = {.x = {"requests in flight", UNIT_COUNT, true},
                          .y = {title, UNIT_NS, true}};
    for (size_t i = 0; i < json_array_size(curves); i++) {
        const json_t *const curve = json_array_get(curves, i);
        struct text name = {0};
        sample_describe(json_array_get(curve, 0), naming, &name);
        chart_add_line(&chart, text_string(&name), i, points_of(curve, percentile));
        text_free(&name);
    }
    text_add(out, "<div>");
    chart_draw(&chart, out);
    text_add(out, "</div>\n");
    chart_free(&chart);
}

static void draw_curves(const json_t *curves, uint32_t along, struct text *out)
{
    json_t *const firsts = json_array();
    for (size_t i = 0; i < json_array_size(curves); i++)
        json_array_append(firsts, json_array_get(json_array_get(curves, i), 0));
    const uint32_t naming = samples_differences(firsts) & ~along;

    text_add(out, "<figure id=\"depth\"><h3>Latency against depth</h3>\n");
    sample_caption(out, "<p class=\"aside\">", json_array_get(firsts, 0),
                   TRAITS_ALL & ~(naming | along), "</p>\n");
    text_add(out, "<div class=\"panels\">");
    draw_percentile(curves, naming, "p50", "median latency", out);
    draw_percentile(curves, naming, "p99", "99th percentile", out);
    text_add(out, "</div></figure>\n");
    json_decref(firsts);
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
