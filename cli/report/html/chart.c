/* Draws a line chart: its axes, lines, intervals, marks and legend. */
#include "cli/report/html/chart.h"

#include <math.h>
#include <string.h>

#include "cli/report/html/markup.h"

#define MARKED_POINTS_MAX 32 /* longer lines get a band for their intervals, and a few markers */
#define SPARSE_MARKERS 6
#define NARROW_AXIS_LETTERS 28

struct point {
    double x, y, low, high;
};

struct plot {
    const struct chart *chart;
    struct scale x, y;
    bool has_intervals;
    struct text *out;
};

void chart_add_line(struct chart *chart, const char *name, size_t style, json_t *points)
{
    if (chart->lines == NULL)
        chart->lines = json_array();
    json_t *const line = json_push(chart->lines, json_object());
    json_put(line, "name", json_text(name));
    json_put(line, "style", json_count(min_u64(style, CHART_STYLES)));
    json_put(line, "points", points != NULL ? points : json_array());
}

void chart_add_mark(struct chart *chart, double from, double to, const char *words)
{
    if (!chart->marks)
        chart->marks = json_array();
    json_push(chart->marks, json_pack("{so so so}", "from", json_decimal(from), "to",
                                      json_decimal(to), "words", json_text(words)));
}

void chart_draw_mark(const struct scale *x, double from, double to, const char *words,
                     struct text *out)
{
    const double left = scale_percent(x, from);
    text_add(out, "<rect class=\"event\" x=\"%.2f%%\" width=\"%.2f%%\" height=\"100%%\">", left,
             fmax(scale_percent(x, to) - left, 0.1));
    html_wrap(out, "<title>", words, "</title>");
    text_add(out, "</rect>");
}

void chart_free(struct chart *chart)
{
    json_decref(chart->marks);
    chart->marks = NULL;
    json_decref(chart->lines);
    chart->lines = NULL;
}

static size_t line_length(const json_t *line)
{
    return json_array_size(json_object_get(line, "points"));
}

static int line_style(const json_t *line)
{
    return (int)json_get_number(line, "style");
}

static struct point point_at(const json_t *line, size_t index)
{
    const json_t *const point = json_array_get(json_object_get(line, "points"), index);
    return (struct point){
        json_as_number(json_array_get(point, 0)), json_as_number(json_array_get(point, 1)),
        json_as_number(json_array_get(point, 2)), json_as_number(json_array_get(point, 3))};
}

static bool is_visible(const struct plot *plot, struct point point)
{
    return scale_can_show(&plot->x, point.x) && scale_can_show(&plot->y, point.y);
}

static bool has_interval(struct point point)
{
    return point.low < point.high;
}

static double across(const struct plot *plot, double x)
{
    return scale_percent(&plot->x, x);
}

static double down(const struct plot *plot, double y)
{
    return 100 - scale_percent(&plot->y, y);
}

/* One wild interval must not flatten the curves: it may run off the chart instead. */
static void include_line(struct plot *plot, const json_t *line)
{
    for (size_t i = 0; i < line_length(line); i++) {
        const struct point point = point_at(line, i);
        if (!is_visible(plot, point))
            continue;
        scale_include(&plot->x, point.x);
        scale_include(&plot->y, point.y);
        if (has_interval(point)) {
            scale_include(&plot->y, fmax(point.low, point.y - fabs(point.y) / 2));
            scale_include(&plot->y, fmin(point.high, point.y + fabs(point.y) / 2));
            plot->has_intervals = true;
        }
    }
}

void chart_define_markers(struct text *out)
{
    static const char *const shapes[CHART_STYLES] = {
        "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
        "M-3.7-3.7h7.4v7.4h-7.4z",
        "M0-5.2 5 3.8H-5z",
        "M0-5.2 5.2 0 0 5.2-5.2 0z",
        "M0 5.2 5-3.8H-5z",
        "M-1.8-5h3.6v3.2H5v3.6H1.8V5h-3.6V1.8H-5v-3.6h3.2z",
        "M-5.2 0 3.8-5V5z",
        "M5.2 0-3.8-5V5z",
    };
    text_add(out, "<svg class=\"defs\" aria-hidden=\"true\"><defs>");
    for (size_t i = 0; i < CHART_STYLES; i++)
        text_add(out, "<path id=\"m%zu\" d=\"%s\"/>", i, shapes[i]);
    text_add(out, "</defs></svg>\n");
}

static void open_legend_entry(struct text *out, int style)
{
    text_add(out, "<li><svg class=\"s%d\" aria-hidden=\"true\">", style);
    text_add(out, "<path class=\"line\" d=\"M0 7h36\"/>");
    if (style < CHART_STYLES)
        text_add(out, "<use href=\"#m%d\" x=\"18\" y=\"7\"/>", style);
    text_add(out, "</svg>");
}

static void draw_legend(const json_t *lines, struct text *out)
{
    struct text entries = {0};
    size_t unnamed = 0;
    EACH_JSON (line, lines) {
        if (line_style(line) == CHART_STYLES) {
            unnamed++;
        } else if (json_get_text(line, "name")[0] != '\0') {
            open_legend_entry(&entries, line_style(line));
            html_wrap(&entries, "", json_get_text(line, "name"), "</li>");
        }
    }
    if (unnamed > 0) {
        open_legend_entry(&entries, CHART_STYLES);
        text_add(&entries, "%zu more</li>", unnamed);
    }
    html_enclose(out, "<ul class=\"legend\">", &entries, "</ul>\n");
}

void chart_draw_x_grid(const struct scale *x, struct text *out)
{
    for (size_t i = 0; i < x->tick_count; i++) {
        const double place = scale_percent(x, x->ticks[i]);
        text_add(out, "<line class=\"grid\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>", place,
                 place);
    }
}

/* Narrow figures hide the spare labels. */
void chart_draw_x_labels(const struct scale *x, const char *baseline, struct text *out)
{
    bool crowded = false;
    for (size_t i = 0; i < x->tick_count; i++)
        crowded |= (strlen(scale_label(x, i).text) + 1) * x->tick_count > NARROW_AXIS_LETTERS;
    for (size_t i = 0; i < x->tick_count; i++) {
        const bool spare = crowded && i % 2 == 1;
        text_add(out, "<text class=\"x%s\" x=\"%.2f%%\" y=\"%s\" dy=\"17\">%s</text>",
                 spare ? " spare" : "", scale_percent(x, x->ticks[i]), baseline,
                 scale_label(x, i).text);
    }
}

static void draw_axes(const struct plot *plot)
{
    chart_draw_x_grid(&plot->x, plot->out);
    chart_draw_x_labels(&plot->x, "100%", plot->out);
    for (size_t i = 0; i < plot->y.tick_count; i++) {
        const double place = down(plot, plot->y.ticks[i]);
        text_add(plot->out,
                 "<line class=\"%s\" x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>"
                 "<text class=\"y\" x=\"-9\" y=\"%.2f%%\" dy=\"4\">%s</text>",
                 plot->y.ticks[i] == 0 ? "zero" : "grid", place, place, place,
                 scale_label(&plot->y, i).text);
    }
    text_add(plot->out, "\n");
}

/* Out along the intervals' upper ends, and back along their lower ones. */
static void draw_band(const struct plot *plot, const json_t *line)
{
    const size_t length = line_length(line);
    struct text outline = {0};
    for (size_t step = 0; step < 2 * length; step++) {
        const struct point point = point_at(line, step < length ? step : 2 * length - 1 - step);
        const double edge = step < length ? point.high : point.low;
        if (is_visible(plot, point))
            text_add(&outline, "%.2f,%.2f ", across(plot, point.x),
                     down(plot, has_interval(point) ? edge : point.y));
    }
    html_enclose(plot->out, "<polygon class=\"band\" points=\"", &outline, "\"/>");
}

/* A missing value leaves a gap. Each piece starts with "h0", which shows a lone point as a dot. */
static void draw_stroke(const struct plot *plot, const json_t *line)
{
    struct text path = {0};
    bool joined = false;
    for (size_t i = 0; i < line_length(line); i++) {
        const struct point point = point_at(line, i);
        const bool visible = is_visible(plot, point);
        if (visible)
            text_add(&path, "%c%.2f %.2f%s", joined ? 'L' : 'M', across(plot, point.x),
                     down(plot, point.y), joined ? "" : "h0");
        joined = visible;
    }
    html_enclose(plot->out, "<path class=\"line\" d=\"", &path, "\"/>");
}

static void add_reading(struct text *out, enum unit unit, struct point point)
{
    text_add(out, "%s", show(unit, point.y).text);
    if (has_interval(point))
        text_add(out, " (%s to %s)", show(unit, point.low).text, show(unit, point.high).text);
}

static void draw_marker(const struct plot *plot, const json_t *line, struct point point)
{
    text_add(plot->out,
             "<use href=\"#m%d\" x=\"%.2f%%\" y=\"%.2f%%\"><title>%s: ", line_style(line),
             across(plot, point.x), down(plot, point.y), show(plot->x.axis.unit, point.x).text);
    add_reading(plot->out, plot->y.axis.unit, point);
    text_add(plot->out, "</title></use>");
}

static void draw_markers(const struct plot *plot, const json_t *line)
{
    const size_t length = line_length(line);
    const bool dense = length > MARKED_POINTS_MAX || (plot->chart->compact && length > 1);
    if (line_style(line) == CHART_STYLES || (dense && json_array_size(plot->chart->lines) == 1))
        return;
    const size_t stride = dense ? (size_t)divide_up(length, SPARSE_MARKERS) : 1;
    for (size_t i = (size_t)line_style(line) % stride; i < length; i += stride)
        if (is_visible(plot, point_at(line, i)))
            draw_marker(plot, line, point_at(line, i));
}

static void draw_line(const struct plot *plot, const json_t *line)
{
    text_add(plot->out, "<g class=\"s%d\">", line_style(line));
    html_wrap(plot->out, "<title>", json_get_text(line, "name"), "</title>");
    text_add(plot->out, "<svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\">");
    if (plot->has_intervals && line_style(line) < CHART_STYLES)
        draw_band(plot, line);
    draw_stroke(plot, line);
    text_add(plot->out, "</svg>");
    draw_markers(plot, line);
    text_add(plot->out, "</g>\n");
}

static void draw_axis_title(struct text *out, const char *side, struct axis axis, const char *aside)
{
    struct text title = {0};
    phrase_add(&title, "", axis.title);
    phrase_add(&title, ", ", axis.log ? "log scale" : "");
    phrase_add(&title, "; ", aside);
    text_add(out, "<div class=\"%s-title\">", side);
    html_text(out, text_string(&title));
    text_add(out, "</div>\n");
    text_free(&title);
}

void chart_draw(const struct chart *chart, struct text *out)
{
    struct plot plot = {
        .chart = chart, .x = {chart->x, chart->clock_ns}, .y.axis = chart->y, .out = out};
    const size_t count = json_array_size(chart->lines);
    for (size_t i = 0; i < count; i++)
        include_line(&plot, json_array_get(chart->lines, i));
    if (!plot.x.has_values) {
        text_add(out, "<p class=\"aside\">Nothing was measured for this chart.</p>\n");
        return;
    }
    scale_settle(&plot.x, false);
    scale_settle(&plot.y, true);

    draw_legend(chart->lines, out);
    draw_axis_title(out, "y", chart->y, plot.has_intervals ? "shaded: 95% interval" : "");
    text_add(out, "<div class=\"plot%s\"><svg role=\"img\" aria-label=\"",
             chart->compact ? " compact" : "");
    html_wrap(out, "", chart->y.title, " against ");
    html_wrap(out, "", chart->x.title, "");
    text_add(out, "\">");
    draw_axes(&plot);
    EACH_JSON (mark, chart->marks)
        chart_draw_mark(&plot.x, json_get_number(mark, "from"), json_get_number(mark, "to"),
                        json_get_text(mark, "words"), out);
    for (size_t i = count; i-- > 0;) /* the first on top */
        draw_line(&plot, json_array_get(chart->lines, i));
    text_add(out, "</svg></div>\n");
    draw_axis_title(out, "x", chart->x, "");
}

static void tabulate_line(const struct chart *chart, const json_t *line, struct text *out)
{
    text_add(out, "<table>");
    html_wrap(out, "<caption>", json_get_text(line, "name"), "</caption>");
    text_add(out, "<thead><tr><th class=\"number\">");
    html_wrap(out, "", chart->x.title, "");
    text_add(out, "</th><th class=\"number\">");
    html_wrap(out, "", chart->y.title, "");
    text_add(out, "</th></tr></thead><tbody>\n");
    for (size_t i = 0; i < line_length(line); i++) {
        const struct point point = point_at(line, i);
        text_add(out, "<tr><td class=\"number\">%s</td><td class=\"number\">",
                 show(chart->x.unit, point.x).text);
        add_reading(out, chart->y.unit, point);
        text_add(out, "</td></tr>\n");
    }
    text_add(out, "</tbody></table>");
}

void chart_tabulate(const struct chart *chart, struct text *out)
{
    struct text tables = {0};
    EACH_JSON (line, chart->lines)
        tabulate_line(chart, line, &tables);
    html_enclose(out, "<details><summary>Values</summary><div class=\"values scroll\">", &tables,
                 "</div></details>\n");
}
