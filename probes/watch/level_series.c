/* Bins each second's split by level, and draws the bins as charts. */
#include "probes/watch/level_series.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "core/base/clock.h"
#include "core/result/view.h"
#include "core/stats/bins.h"
#include "probes/watch/report.h"

#define COLUMNS 128
#define LINE_LEAST_SHARE 0.02

/*
 * A column has a part for each workload and one for the disks. A part starts with its count and the
 * filesystem's time. Then each level has two figures: its own time and that before it, or for the
 * disks' part its time and its count.
 */
enum { PART_DISKS = WORKLOADS, PARTS };
enum { FIGURE_IOS, FIGURE_FILESYSTEM, FIRST_LEVEL_FIGURE };

struct level_series {
    const struct topology *topology;
    struct bins shape;
    uint64_t width_ns, elapsed_ns;
    double clock_ns; /* the local time of day at the start */
    double sums[];
};

static size_t figure_at(const struct topology *topology, size_t part, size_t figure)
{
    return part * (FIRST_LEVEL_FIGURE + 2 * topology->level_count) + figure;
}

struct level_series *level_series_open(const struct topology *topology)
{
    const struct bins shape = {COLUMNS, figure_at(topology, PARTS, 0)};
    struct level_series *series =
        must_allocate(1, sizeof *series + COLUMNS * shape.figures * sizeof(double));
    const time_t now = time(NULL);
    struct tm local;
    localtime_r(&now, &local);
    *series =
        (struct level_series){topology, shape, NS_PER_S, 0,
                              1e9 * ((local.tm_hour * 60 + local.tm_min) * 60 + local.tm_sec)};
    return series;
}

void level_series_add(struct level_series *series, const struct sample *second)
{
    const struct topology *topology = series->topology;
    double *amounts = must_allocate(series->shape.figures, sizeof *amounts);
    struct latency_split *split = must_allocate(1, sizeof *split);
    for (enum io_class class = 0; class < WORKLOADS; class ++) {
        double *part = &amounts[figure_at(topology, class, 0)];
        split_workload(second, NOWHERE, class, split);
        const double ios = part[FIGURE_IOS] = (double)split->timed.ios;
        part[FIGURE_FILESYSTEM] = ios * split->filesystem;
        for (size_t i = 0; i < topology->level_count; i++) {
            const struct level_time *time = &split->levels[i];
            part[FIRST_LEVEL_FIGURE + 2 * i] = ios * time->own;
            part[FIRST_LEVEL_FIGURE + 2 * i + 1] =
                ios * (time->throttled + time->behind + time->block);
        }
    }
    for (size_t i = 0; i < topology->level_count; i++) {
        struct iostat served = {0};
        for (enum io_class class = 0; class < WORKLOADS; class ++)
            add_served(second, i, class, &served);
        amounts[figure_at(topology, PART_DISKS, FIRST_LEVEL_FIGURE + 2 * i)] = (double)served.ns;
        amounts[figure_at(topology, PART_DISKS, FIRST_LEVEL_FIGURE + 2 * i + 1)] =
            (double)served.ios;
    }
    const struct time_span span = {series->elapsed_ns, series->elapsed_ns + second->elapsed_ns};
    bins_add(series->shape, &series->width_ns, series->sums, span, amounts);
    series->elapsed_ns = span.to_ns;
    free(split);
    free(amounts);
}

static double total_of(const struct level_series *series, size_t figure)
{
    double sum = 0;
    for (size_t column = 0; column < COLUMNS; column++)
        sum += series->sums[column * series->shape.figures + figure];
    return sum;
}

static json_t *open_chart(const struct level_series *series, const char *title,
                          const char *quantity, struct result *result)
{
    json_t *chart = view_series(result, title, (struct axis){"time", UNIT_NS},
                                (struct axis){quantity, UNIT_NS});
    json_put(json_object_get(chart, "x"), "clock_ns", json_quantity(series->clock_ns));
    view_mark_tabulated(chart);
    return chart;
}

static void add_line(const struct level_series *series, json_t *chart, const char *name,
                     size_t time, size_t count)
{
    json_t *line = view_add_line(chart, name);
    for (size_t column = 0; column < COLUMNS; column++) {
        const double *sums = &series->sums[column * series->shape.figures];
        if (sums[count] >= 0.5)
            view_add_value(line, (double)(column * series->width_ns),
                           round(sums[time] / sums[count]));
    }
}

static void chart_levels(const struct level_series *series, enum io_class class,
                         struct result *result)
{
    const struct topology *topology = series->topology;
    const size_t ios = figure_at(topology, class, FIGURE_IOS),
                 end = figure_at(topology, class + 1, 0);
    double all_ns = 0;
    for (size_t figure = ios + 1; figure < end; figure++)
        all_ns += total_of(series, figure);
    if (!(all_ns > 0))
        return;
    json_t *chart = open_chart(
        series,
        arena_format(&result->arena, "%s: the time that each level adds", class_title(class)),
        "time added", result);
    for (size_t figure = FIGURE_FILESYSTEM; ios + figure < end; figure++) {
        if (total_of(series, ios + figure) < LINE_LEAST_SHARE * all_ns)
            continue;
        const struct watched_level *level =
            &topology->levels[figure / 2 - (figure > FIGURE_FILESYSTEM)];
        add_line(series, chart,
                 figure == FIGURE_FILESYSTEM
                     ? top_level_name(topology, NOWHERE)
                     : arena_format(&result->arena, "%s%s", level->node->label,
                                    figure % 2 == 0 ? ""
                                    : level->queued ? " queue"
                                                    : " throttle"),
                 ios + figure, ios);
    }
}

void level_series_report(const struct level_series *series, struct result *result)
{
    const struct topology *topology = series->topology;
    if (series->elapsed_ns < 2 * series->width_ns)
        return;
    for (enum io_class class = 0; class < WORKLOADS; class ++)
        chart_levels(series, class, result);
    json_t *chart = NULL;
    for (size_t i = 0; i < topology->level_count; i++) {
        const size_t time = figure_at(topology, PART_DISKS, FIRST_LEVEL_FIGURE + 2 * i);
        if (topology->levels[i].volume || topology->levels[i].aside ||
            total_of(series, time + 1) < 1)
            continue;
        chart =
            chart ? chart : open_chart(series, "The latency of each disk", "mean latency", result);
        add_line(series, chart, topology->levels[i].node->label, time, time + 1);
    }
}
