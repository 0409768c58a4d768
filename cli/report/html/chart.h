/*
 * Line charts. Places are percentages and sizes are pixels, so that a chart fills any width, from
 * a phone to a sheet of paper, while its lettering stays the same size.
 */
#ifndef STRATA_CLI_REPORT_HTML_CHART_H
#define STRATA_CLI_REPORT_HTML_CHART_H

#include "cli/report/html/scale.h"

/* Each style is a colour, a dash pattern and a marker. Lines past these are drawn in grey. */
#define CHART_STYLES 8

struct chart {
    struct axis x, y;
    const json_t *clock_ns; /* of x, as in struct scale */
    json_t *lines;          /* owned; made by chart_add_line */
    json_t *marks;          /* owned; made by chart_add_mark */
    bool compact;           /* low, and with no markers: one of a grid */
};

/* `points` is [[x, y, low, high]]; the chart takes over the reference. */
void chart_add_line(struct chart *chart, const char *name, size_t style, json_t *points);

/* A stretch of the x axis, or a point on it, with words for the pointer. */
void chart_add_mark(struct chart *chart, double from, double to, const char *words);

/* The legend and the plot. */
void chart_draw(const struct chart *chart, struct text *out);

/* The plotted values, as a table that is folded away. */
void chart_tabulate(const struct chart *chart, struct text *out);

void chart_free(struct chart *chart);

/* For other figures: the grid lines across an x scale, and the labels beneath it. */
void chart_draw_x_grid(const struct scale *x, struct text *out);
void chart_draw_x_labels(const struct scale *x, const char *baseline, struct text *out);

/* For other figures: one mark. */
void chart_draw_mark(const struct scale *x, double from, double to, const char *words,
                     struct text *out);

/* The markers, which every chart refers to: once in a page. */
void chart_define_markers(struct text *out);

#endif
