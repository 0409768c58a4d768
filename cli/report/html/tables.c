/* The views that are words and numbers: tables, notes and verbatim lines. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report/html/scale.h"
#include "cli/report/html/sections.h"

struct html_table {
    const json_t *columns, *rows;
    size_t width;
    struct scale *bars; /* one for each column; without values where it has no bars */
};

static double cell_value(const json_t *cell)
{
    return json_is_object(cell) ? json_get_number(cell, "value") : json_as_number(cell);
}

static const char *alignment(const json_t *column)
{
    return unit_of(column) == UNIT_TEXT ? "" : " class=\"number\"";
}

static void scale_bars(const struct html_table *table)
{
    EACH_JSON (row, table->rows)
        for (size_t c = 0; c < table->width && c < json_array_size(row); c++)
            if (json_is_true(json_object_get(json_array_get(table->columns, c), "bar")))
                scale_include(&table->bars[c], fmax(cell_value(json_array_get(row, c)), 0));
    for (size_t c = 0; c < table->width; c++)
        scale_settle(&table->bars[c], false);
}

static void add_headings(const struct html_table *table, struct text *out)
{
    struct text headings = {0};
    bool titled = false;
    for (size_t c = 0; c < table->width; c++) {
        const json_t *const column = json_array_get(table->columns, c);
        titled |= json_get_text(column, "title")[0] != '\0';
        text_add(&headings, "<th%s>", alignment(column));
        html_text(&headings, json_get_text(column, "title"));
        text_add(&headings, "</th>%s", table->bars[c].has_values ? "<td class=\"bar\"></td>" : "");
    }
    if (titled)
        text_add(out, "<thead><tr>%s</tr></thead>\n", text_string(&headings));
    text_free(&headings);
}

/* NULL unless it is a judgement, which should catch the eye. */
static const char *tag_of(const json_t *column, const char *word)
{
    static const char *const tags[][2] = {
        {"not-run", ""},   {"pass", " pass"},   {"suspect", " warning"},      {"fail", " error"},
        {"undecided", ""}, {"accept", " pass"}, {"look at this", " warning"}, {"reject", " error"}};
    if (!json_text_is(column, "title", "outcome") && !json_text_is(column, "title", "decision"))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        if (strcmp(word, tags[i][0]) == 0)
            return tags[i][1];
    return NULL;
}

static void add_cell(const json_t *column, const json_t *cell, struct text *out)
{
    text_add(out, "<td%s>", alignment(column));
    if (json_is_string(cell) && tag_of(column, json_string_value(cell))) {
        text_add(out, "<span class=\"tag%s\">", tag_of(column, json_string_value(cell)));
        html_wrap(out, "", json_string_value(cell), "</span>");
    } else if (json_is_string(cell))
        html_text(out, json_string_value(cell));
    else if (json_is_object(cell) || unit_of(column) != UNIT_TEXT || json_is_number(cell))
        html_text(out, show(unit_of(json_is_object(cell) ? cell : column), cell_value(cell)).text);
    text_add(out, "</td>");
}

static void add_row(const struct html_table *table, const json_t *row, struct text *out)
{
    text_add(out, "<tr>");
    for (size_t c = 0; c < table->width && c < json_array_size(row); c++) {
        const json_t *const cell = json_array_get(row, c);
        add_cell(json_array_get(table->columns, c), cell, out);
        if (table->bars[c].has_values)
            text_add(
                out,
                "<td class=\"bar\"><svg aria-hidden=\"true\"><rect width=\"%.1f%%\"/></svg></td>",
                scale_percent(&table->bars[c], cell_value(cell)));
    }
    text_add(out, "</tr>\n");
}

static void add_table(const char *title, const json_t *view, struct text *out)
{
    struct html_table table = {.columns = json_object_get(view, "columns"),
                               .rows = json_object_get(view, "rows")};
    table.width = json_array_size(table.columns);
    table.bars = must_allocate(table.width + 1, sizeof *table.bars);
    scale_bars(&table);
    html_wrap(out, "<h3>", title, "</h3>\n");
    text_add(out, "<div class=\"scroll\"><table>");
    add_headings(&table, out);
    text_add(out, "<tbody>");
    EACH_JSON (row, table.rows)
        add_row(&table, row, out);
    text_add(out, "</tbody></table></div>\n");
    free(table.bars);
}

static void add_verbatim(const char *title, const json_t *lines, struct text *out)
{
    if (json_array_size(lines) == 0)
        return;
    html_wrap(out, "<h3>", title, "</h3>\n");
    text_add(out, "<pre>\n");
    EACH_JSON (line, lines) {
        html_wrap(out, "", json_string_value(line), "");
        text_add(out, "\n");
    }
    text_add(out, "</pre>\n");
}

static void add_view(const char *title, const json_t *view, struct text *out)
{
    if (json_text_is(view, "kind", "table"))
        add_table(title, view, out);
    if (json_text_is(view, "kind", "verbatim"))
        add_verbatim(title, json_object_get(view, "lines"), out);
}

void html_lead_views(const struct html_page *page, size_t result)
{
    for (int head = 1; head >= 0; head--) {
        EACH_JSON (view, html_part(page, result, "views")) {
            if (!view_is_placed(view, PLACE_LEAD) || view_is_placed(view, PLACE_HEAD) != head)
                continue;
            text_add(page->out, "<div class=\"lead\">");
            add_view(json_get_text(view, "title"), view, page->out);
            text_add(page->out, "</div>\n");
        }
    }
}

/* Figures are drawn elsewhere with their notes, so an untitled view after one repeats its title. */
void html_tables(const struct html_page *page, size_t result)
{
    const json_t *const views = html_part(page, result, "views");
    const json_t *figure = NULL; /* the view before, notes apart, if it is one */
    EACH_JSON (view, views) {
        const char *const kind = json_get_text(view, "kind");
        const char *const title =
            json_get_text(*json_get_text(view, "title") ? view : figure, "title");
        if (!view_is_placed(view, PLACE_LEAD))
            add_view(title, view, page->out);
        html_wrap(page->out, "<h3>", html_heading_of(view), "</h3>\n");
        if (strcmp(kind, "note") != 0 || html_heading_of(view))
            figure = html_is_figure(view) ? view : NULL;
        else if (figure == NULL)
            html_wrap(page->out, "<p class=\"note\">", json_get_text(view, "text"), "</p>\n");
    }
    add_verbatim("In the original tool's layout", html_part(page, result, "classic"), page->out);
}
