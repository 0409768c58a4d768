/* When each event happened: along the whole run, and on the timelines of its measurements. */
#include <math.h>

#include "cli/report/html/chart.h"
#include "cli/report/html/sections.h"
#include "core/base/memory.h"
#include "core/result/names.h"

#define STRIPS_MAX 32

static double start_of(const json_t *event)
{
    return json_get_number(event, "at_ns");
}

/* An entry of many spans from the first of them to the end of the last. */
static double end_of(const json_t *event)
{
    return fmax(start_of(event), json_get_number(event, "last_ns")) +
           fmax(json_get_number(event, "longest_ns"), 0);
}

static const char *words_for(const json_t *event, char *words, size_t size)
{
    text_format(words, size, "%s (%s): %s", json_get_text(event, "kind"),
                show(UNIT_COUNT, json_get_number(event, "count")).text,
                json_get_text(event, "message"));
    return words;
}

void html_mark_events(const json_t *events, const json_t *measurement, struct chart *chart)
{
    const double from_ns = json_get_number(measurement, "at_ns");
    const double to_ns = from_ns + json_get_number(measurement, "elapsed_ns");
    char words[400];
    EACH_JSON (event, events) {
        if (json_get_target(event) == json_get_target(measurement) && start_of(event) <= to_ns &&
            end_of(event) >= from_ns)
            chart_add_mark(chart, start_of(event) - from_ns, fmin(end_of(event), to_ns) - from_ns,
                           words_for(event, words, sizeof words));
    }
}

static struct scale scale_of_run(const json_t *events, const json_t *measurements)
{
    struct scale time = {.axis = {"time", UNIT_NS, false}};
    EACH_JSON (event, events)
        scale_include(&time, end_of(event));
    EACH_JSON (measurement, measurements)
        scale_include(&time, json_get_number(measurement, "at_ns") +
                                 json_get_number(measurement, "elapsed_ns"));
    if (time.has_values)
        scale_settle(&time, true);
    return time;
}

/* Returns whether the target had any. */
static bool draw_strip(const json_t *events, size_t target, const char *name,
                       const struct scale *time, struct text *out)
{
    struct text marks = {0};
    char words[400];
    EACH_JSON (event, events)
        if (json_get_target(event) == target)
            chart_draw_mark(time, start_of(event), end_of(event),
                            words_for(event, words, sizeof words), &marks);
    if (marks.length == 0)
        return false;
    html_wrap(out, "<h4>", name, "</h4>");
    text_add(out,
             "<div class=\"plot strip\"><svg role=\"img\" aria-label=\"events against time\">");
    chart_draw_x_grid(time, out);
    chart_draw_x_labels(time, "100%", out);
    html_enclose(out, "", &marks, "</svg></div>\n");
    return true;
}

static void tabulate(const json_t *events, const json_t *targets, struct text *out)
{
    text_add(out, "<details><summary>All events</summary><div class=\"scroll\"><table><thead><tr>"
                  "<th>at</th><th>target</th><th>device</th><th>kind</th><th>count</th>"
                  "<th>what</th></tr></thead><tbody>\n");
    EACH_JSON (event, events) {
        const struct shown at = show(UNIT_NS, start_of(event));
        const struct shown count = show(UNIT_COUNT, json_get_number(event, "count"));
        const char *const cells[] = {at.text,
                                     target_name(json_array_get(targets, json_get_target(event))),
                                     json_get_text(event, "device"),
                                     json_get_text(event, "kind"),
                                     count.text,
                                     json_get_text(event, "message")};
        text_add(out, "<tr>");
        for (size_t cell = 0; cell < COUNT_OF(cells); cell++)
            html_wrap(out, "<td>", *cells[cell] ? cells[cell] : "-", "</td>");
        text_add(out, "</tr>\n");
    }
    text_add(out, "</tbody></table></div></details>\n");
}

void html_events(const struct html_page *page)
{
    for (size_t result = 0; result < page->count; result++) {
        const json_t *const events = html_part(page, result, "events");
        const json_t *const targets = html_part(page, result, "targets");
        if (json_array_size(events) == 0)
            continue;
        const struct scale time = scale_of_run(events, html_part(page, result, "measurements"));
        text_add(page->out, "<figure><h3>Events");
        html_wrap(page->out, ": ", page->labels[result], "");
        text_add(page->out, "</h3>\n");
        for (size_t i = 0, drawn = 0;
             time.has_values && i < json_array_size(targets) && drawn < STRIPS_MAX; i++)
            drawn +=
                draw_strip(events, i, target_name(json_array_get(targets, i)), &time, page->out);
        tabulate(events, targets, page->out);
        text_add(page->out, "</figure>\n");
    }
}
