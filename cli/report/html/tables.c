/* The views that are words and numbers: tables, notes and verbatim lines. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/report/html/scale.h"
#include "cli/report/html/sections.h"

struct table {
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

static void scale_bars(const struct table *table)
{
    for (size_t r = 0; r < json_array_size(table->rows); r++) {
        const json_t *const row = json_array_get(table->rows, r);
        for (size_t c = 0; c < table->width && c < json_array_size(row); c++)
            if (json_is_true(json_object_get(json_array_get(table->columns, c), "bar")))
                scale_include(&table->bars[c], fmax(cell_value(json_array_get(row, c)), 0));
    }
    for (size_t c = 0; c < table->width; c++)
        scale_settle(&table->bars[c], false);
}

static void add_headings(const struct table *table, struct text *out)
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

static void add_cell(const json_t *column, const json_t *cell, struct text *out)
{
    text_add(out, "<td%s>", alignment(column));
    if (json_is_string(cell))
        html_text(out, json_string_value(cell));
    else if (json_is_object(cell) || unit_of(column) != UNIT_TEXT || json_is_number(cell))
        html_text(out, show(unit_of(json_is_object(cell) ? cell : column), cell_value(cell)).text);
    text_add(out, "</td>");
}

static void add_row(const struct table *table, const json_t *row, struct text *out)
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
    struct table table = {.columns = json_object_get(view, "columns"),
                          .rows = json_object_get(view, "rows")};
    table.width = json_array_size(table.columns);
    table.bars = must_allocate(table.width + 1, sizeof *table.bars);
    scale_bars(&table);
    html_wrap(out, "<h3>", title, "</h3>\n");
    text_add(out, "<div class=\"scroll\"><table>");
    add_headings(&table, out);
    text_add(out, "<tbody>");
    for (size_t r = 0; r < json_array_size(table.rows); r++)
        add_row(&table, json_array_get(table.rows, r), out);
    text_add(out, "</tbody></table></div>\n");
    free(table.bars);
}

static void add_verbatim(const char *title, const json_t *lines, struct text *out)
{
    if (json_array_size(lines) == 0)
        return;
    html_wrap(out, "<h3>", title, "</h3>\n");
    text_add(out, "<pre>\n");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        html_wrap(out, "", json_string_value(json_array_get(lines, i)), "");
        text_add(out, "\n");
    }
    text_add(out, "</pre>\n");
}

/* Figures are drawn elsewhere with their notes, so an untitled view after one repeats its title. */
void html_tables(const struct html_page *page, size_t result)
{
    const json_t *const views = html_part(page, result, "views");
    const json_t *figure = NULL; /* the view before, notes apart, if it is one */
    for (size_t i = 0; i < json_array_size(views); i++) {
        const json_t *const view = json_array_get(views, i);
        const char *const kind = json_get_text(view, "kind");
        const char *const title =
            json_get_text(*json_get_text(view, "title") ? view : figure, "title");
        if (strcmp(kind, "table") == 0)
            add_table(title, view, page->out);
        if (strcmp(kind, "verbatim") == 0)
            add_verbatim(title, json_object_get(view, "lines"), page->out);
        if (strcmp(kind, "note") != 0)
            figure = html_is_figure(view) ? view : NULL;
        else if (figure == NULL)
            html_wrap(page->out, "<p class=\"note\">", json_get_text(view, "text"), "</p>\n");
    }
    add_verbatim("In the original tool's layout", html_part(page, result, "classic"), page->out);
}
