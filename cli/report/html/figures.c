/* The views that are pictures. Those of several results that show the same thing are overlaid. */
#include <math.h>

#include "cli/report/html/chart.h"
#include "cli/report/html/sections.h"

static bool is_kind(const json_t *view, const char *kind)
{
    return json_text_is(view, "kind", kind);
}

bool html_is_figure(const json_t *view)
{
    return is_kind(view, "series") || is_kind(view, "stack") || is_kind(view, "map") ||
           is_kind(view, "heat") || is_kind(view, "bars");
}

const char *html_heading_of(const json_t *view)
{
    const char *const text = json_get_text(view, "text");
    return is_kind(view, "note") && text_starts_with(text, "== ") ? text + 3 : NULL;
}

/* A figure is an array of members, {"label", "view", "notes"}: at most one from each result. */
static const json_t *view_of(const json_t *figure, size_t member)
{
    return json_object_get(json_array_get(figure, member), "view");
}

static const char *label_of(const json_t *figure, size_t member)
{
    return json_get_text(json_array_get(figure, member), "label");
}

static struct axis axis_of(const json_t *view, const char *side)
{
    const json_t *const axis = json_object_get(view, side);
    return (struct axis){json_get_text(axis, "title"), unit_of(axis),
                         json_is_true(json_object_get(axis, "log"))};
}

/* `seen` counts this result's views, so that its second of a title meets the others' second. */
static json_t *figure_for(json_t *figures, json_t *seen, const json_t *view)
{
    const struct axis x = axis_of(view, "x"), y = axis_of(view, "y");
    struct text key = {0};
    text_add(&key, "%s\n%s\n%d\n%s\n%d\n%s\n%d", json_get_text(view, "kind"),
             json_get_text(view, "title"), (int)unit_of(view), x.title, (int)x.unit, y.title,
             (int)y.unit);
    json_t *const earlier = group_for(seen, text_string(&key));
    json_push(earlier, json_null());
    text_add(&key, "\n%zu", json_array_size(earlier));
    json_t *const figure = group_for(figures, text_string(&key));
    text_free(&key);
    return figure;
}

static void gather(const struct html_page *page, size_t result, json_t *figures)
{
    const json_t *const views = html_part(page, result, "views");
    json_t *const seen = json_object();
    json_t *notes = NULL;
    const char *owner = ""; /* of the next map, which is drawn far from its heading */
    EACH_JSON (view, views) {
        if (html_heading_of(view)) {
            owner = html_heading_of(view);
            notes = NULL;
        } else if (html_is_figure(view)) {
            struct text label = {0};
            phrase_add(&label, "", page->labels[result]);
            phrase_add(&label, ": ", is_kind(view, "map") ? owner : "");
            owner = "";
            json_t *const member = json_push(figure_for(figures, seen, view), json_object());
            json_put(member, "label", json_take_text(&label));
            json_put(member, "view", json_incref(view));
            notes = json_put(member, "notes", json_array());
        } else if (!is_kind(view, "note")) {
            notes = NULL;
        } else if (notes != NULL) {
            json_push(notes, json_incref(view));
        }
    }
    json_decref(seen);
}

static void add_lines(struct chart *chart, const char *label, const json_t *series, bool alone)
{
    const json_t *const lines = json_object_get(series, "lines");
    EACH_JSON (line, lines) {
        struct text name = {0};
        phrase_add(&name, "", label);
        if (json_array_size(lines) > 1 || (alone && !json_text_is(line, "name", chart->y.title)))
            phrase_add(&name, ": ", json_get_text(line, "name"));
        chart_add_line(chart, text_string(&name), json_array_size(chart->lines),
                       json_incref(json_object_get(line, "points")));
        text_free(&name);
    }
}

static void draw_series(const json_t *figure, struct text *out)
{
    const json_t *const first = view_of(figure, 0);
    struct chart chart = {.x = axis_of(first, "x"), .y = axis_of(first, "y")};
    if (json_array_size(figure) == 1) /* several results each have a clock of their own */
        chart.clock_ns = json_object_get(json_object_get(first, "x"), "clock_ns");
    for (size_t i = 0; i < json_array_size(figure); i++)
        add_lines(&chart, label_of(figure, i), view_of(figure, i), json_array_size(figure) == 1);
    chart_draw(&chart, out);
    if (!json_is_true(json_object_get(first, "tabulated")))
        chart_tabulate(&chart, out);
    chart_free(&chart);
}

/* A part that came out below zero, which is noise, is printed but takes no room. */
static double part_size(const json_t *parts, size_t index)
{
    return fmax(json_get_number(json_array_get(parts, index), "value"), 0);
}

static double stack_total(const json_t *stack)
{
    const json_t *const parts = json_object_get(stack, "parts");
    double total = 0;
    for (size_t i = 0; i < json_array_size(parts); i++)
        total += part_size(parts, i);
    return total;
}

/* Each part has a row and starts where the last one ended, so no colour has to be matched. */
static void draw_stack(const json_t *stack, const struct scale *scale, size_t style,
                       struct text *out)
{
    const json_t *const parts = json_object_get(stack, "parts");
    const double total = stack_total(stack);
    double start = 0;
    text_add(out, "<div class=\"shares s%zu\">\n", style % CHART_STYLES);
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *const part = json_array_get(parts, i);
        const double size = part_size(parts, i);
        text_add(out, "<div><span>");
        html_text(out, json_get_text(part, "name"));
        text_add(out,
                 "</span><svg aria-hidden=\"true\"><rect class=\"track\" width=\"%.2f%%\"/>"
                 "<rect x=\"%.2f%%\" width=\"%.2f%%\"/></svg>"
                 "<span class=\"number\">%s</span><span class=\"number aside\">%s</span></div>\n",
                 scale_percent(scale, total), scale_percent(scale, start),
                 scale_percent(scale, size),
                 show(unit_of(stack), json_get_number(part, "value")).text,
                 show(UNIT_FRACTION, size / total).text);
        start += size;
    }
    text_add(out, "</div>\n");
}

static void draw_stacks(const json_t *figure, struct text *out)
{
    struct scale scale = {0};
    for (size_t i = 0; i < json_array_size(figure); i++)
        scale_include(&scale, stack_total(view_of(figure, i)));
    scale_settle(&scale, false);
    for (size_t i = 0; i < json_array_size(figure); i++) {
        html_wrap(out, "<h4>", label_of(figure, i), "</h4>\n");
        draw_stack(view_of(figure, i), &scale, i, out);
    }
}

/* Each group has a scale of its own, and each bar the colour of its place. */
static void draw_bar_group(const json_t *group, struct text *out)
{
    const json_t *const bars = json_object_get(group, "bars");
    double longest = 0;
    for (size_t i = 0; i < json_array_size(bars); i++)
        longest = fmax(longest, part_size(bars, i));
    text_add(out, "<div class=\"shares bars\">");
    html_wrap(out, "<h4>", json_get_text(group, "name"), "</h4>\n");
    EACH_JSON (bar, bars) {
        text_add(out, "<div class=\"s%zu\"><span>", bar_index % CHART_STYLES);
        html_text(out, json_get_text(bar, "name"));
        text_add(out,
                 "</span><svg aria-hidden=\"true\"><rect width=\"%.2f%%\"/></svg>"
                 "<span class=\"number\">",
                 longest > 0 ? 100 * part_size(bars, bar_index) / longest : 0);
        html_text(out, json_get_text(bar, "mark"));
        text_add(out, "%s%s</span><span>%s</span></div>\n",
                 show(unit_of(group), json_get_number(bar, "value")).text,
                 unit_of(group) == UNIT_PER_S ? "/s" : "",
                 json_is_true(json_object_get(bar, "best")) ? "<b>best</b>" : "");
    }
    text_add(out, "</div>\n");
}

static void draw_bars(const json_t *figure, struct text *out)
{
    for (size_t i = 0; i < json_array_size(figure); i++) {
        html_wrap(out, "<h4>", label_of(figure, i), "</h4>\n");
        text_add(out, "<div class=\"groups\">");
        EACH_JSON (group, json_object_get(view_of(figure, i), "groups"))
            draw_bar_group(group, out);
        text_add(out, "</div>\n");
    }
}

static void draw_maps(const json_t *figure, struct text *out)
{
    for (size_t i = 0; i < json_array_size(figure); i++) {
        html_wrap(out, "<h4>", label_of(figure, i), "</h4>\n");
        if (is_kind(view_of(figure, i), "heat"))
            html_heat(view_of(figure, i), out);
        else
            html_map(view_of(figure, i), out);
    }
}

/* A note that every member has is given once, under no one's name. */
static void add_notes(const json_t *figure, struct text *out)
{
    json_t *const authors = json_object();
    for (size_t i = 0; i < json_array_size(figure); i++) {
        const json_t *const notes = json_object_get(json_array_get(figure, i), "notes");
        EACH_JSON (note, notes)
            json_push(group_for(authors, json_get_text(note, "text")),
                      json_text(label_of(figure, i)));
    }
    const char *note;
    json_t *labels;
    json_object_foreach(authors, note, labels)
    {
        text_add(out, "<p class=\"note\">");
        if (json_array_size(labels) < json_array_size(figure))
            for (size_t i = 0; i < json_array_size(labels); i++)
                html_wrap(out, "<b>", json_string_value(json_array_get(labels, i)),
                          i + 1 < json_array_size(labels) ? ",</b> " : ":</b> ");
        html_text(out, note);
        text_add(out, "</p>\n");
    }
    json_decref(authors);
}

static void draw_figure(const json_t *figure, struct text *out)
{
    const json_t *const first = view_of(figure, 0);
    text_add(out, "<figure>");
    html_wrap(out, "<h3>", json_get_text(first, "title"), "</h3>\n");
    if (is_kind(first, "series"))
        draw_series(figure, out);
    else if (is_kind(first, "stack"))
        draw_stacks(figure, out);
    else if (is_kind(first, "bars"))
        draw_bars(figure, out);
    else
        draw_maps(figure, out);
    add_notes(figure, out);
    text_add(out, "</figure>\n");
}

void html_figures(const struct html_page *page)
{
    json_t *const figures = json_object();
    for (size_t i = 0; i < page->count; i++)
        gather(page, i, figures);
    for (void *at = json_object_iter(figures); at != NULL; at = json_object_iter_next(figures, at))
        draw_figure(json_object_iter_value(at), page->out);
    json_decref(figures);
}
