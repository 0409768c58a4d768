/* Series, stacked bars and maps in a terminal. */
#include "cli/report/page.h"

#include <math.h>
#include <string.h>

#include "cli/report/lookup.h"
#include "core/base/memory.h"
#include "core/base/units.h"

#define ROWS_MAX 24 /* values of x that are still shown one to a row */
#define PLOT_COLUMNS 64
#define PLOT_ROWS 10
#define STACK_COLUMNS 72

static const char marks[] = "#=+o%x*@";
static const enum ink inks[] = {INK_CYAN, INK_YELLOW, INK_MAGENTA, INK_GREEN, INK_BLUE, INK_RED};

static const json_t *points_of(const json_t *lines, size_t line)
{
    return json_object_get(json_array_get(lines, line), "points");
}

static double coordinate(const json_t *points, size_t point, size_t which)
{
    return json_as_number(json_array_get(json_array_get(points, point), which));
}

static enum unit axis_unit(const json_t *series, const char *axis)
{
    return unit_named(json_get_text(json_object_get(series, axis), "unit"));
}

static const char *axis_title(const json_t *series, const char *axis)
{
    return json_get_text(json_object_get(series, axis), "title");
}

/* The smallest x above `last` in any line, or infinity. */
static double next_x(const json_t *lines, double last)
{
    double next = INFINITY;
    for (size_t i = 0; i < json_array_size(lines); i++)
        for (size_t j = 0; j < json_array_size(points_of(lines, i)); j++)
            if (coordinate(points_of(lines, i), j, 0) > last)
                next = fmin(next, coordinate(points_of(lines, i), j, 0));
    return next;
}

static json_t *y_at(const json_t *points, double x)
{
    for (size_t i = 0; i < json_array_size(points); i++)
        if (coordinate(points, i, 0) == x)
            return json_quantity(coordinate(points, i, 1));
    return json_null();
}

static void add_column(json_t *columns, const char *title, enum unit unit, bool bar)
{
    json_push(columns, json_pack("{so ss sb}", "title", json_text(title), "unit", unit_name(unit),
                                 "bar", bar));
}

/* A table with a column for each line, or NULL if there are too many rows for that. */
static json_t *tabulate(const json_t *series, const json_t *lines)
{
    const size_t count = json_array_size(lines);
    json_t *table = json_pack("{so}", "title", json_text(json_get_text(series, "title")));
    json_t *columns = json_put(table, "columns", json_array());
    json_t *rows = json_put(table, "rows", json_array());
    add_column(columns, axis_title(series, "x"), axis_unit(series, "x"), false);
    for (size_t i = 0; i < count; i++)
        add_column(columns,
                   count == 1 ? axis_title(series, "y")
                              : json_get_text(json_array_get(lines, i), "name"),
                   axis_unit(series, "y"), count == 1);
    double x = next_x(lines, -INFINITY);
    while (isfinite(x) && json_array_size(rows) < ROWS_MAX) {
        json_t *row = json_push(rows, json_array());
        json_push(row, json_quantity(x));
        for (size_t i = 0; i < count; i++)
            json_push(row, y_at(points_of(lines, i), x));
        x = next_x(lines, x);
    }
    if (!isfinite(x))
        return table;
    json_decref(table);
    return NULL;
}

struct text_plot {
    double left, right, top;
    bool log;
    char cells[PLOT_ROWS][PLOT_COLUMNS + 1];
};

static void fit_plot(struct text_plot *plot, const json_t *lines)
{
    for (size_t i = 0; i < json_array_size(lines); i++) {
        for (size_t j = 0; j < json_array_size(points_of(lines, i)); j++) {
            plot->left = fmin(plot->left, coordinate(points_of(lines, i), j, 0));
            plot->right = fmax(plot->right, coordinate(points_of(lines, i), j, 0));
            plot->top = fmax(plot->top, coordinate(points_of(lines, i), j, 1));
        }
    }
    plot->log = plot->log && plot->left > 0;
}

static void place_points(struct text_plot *plot, const json_t *points, char mark)
{
    for (size_t i = 0; i < json_array_size(points); i++) {
        const double x = coordinate(points, i, 0), up = coordinate(points, i, 1) / plot->top;
        const double along = plot->log ? log(x / plot->left) / log(plot->right / plot->left)
                                       : (x - plot->left) / (plot->right - plot->left);
        if (along >= 0 && along <= 1 && up >= 0 && up <= 1)
            plot->cells[lround((1 - up) * (PLOT_ROWS - 1))][lround(along * (PLOT_COLUMNS - 1))] =
                mark;
    }
}

static void draw_plot(const struct page *page, const json_t *series, const json_t *lines)
{
    struct text_plot plot = {INFINITY, -INFINITY, 0,
                             json_is_true(json_object_get(json_object_get(series, "x"), "log"))};
    for (size_t row = 0; row < PLOT_ROWS; row++)
        memset(plot.cells[row], ' ', PLOT_COLUMNS);
    fit_plot(&plot, lines);
    struct text caption = {0};
    text_add(&caption, "%s by %s", axis_title(series, "y"), axis_title(series, "x"));
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const char mark = "*o+x#@"[i % 6];
        place_points(&plot, points_of(lines, i), mark);
        if (json_array_size(lines) > 1)
            text_add(&caption, "; %c %s", mark, json_get_text(json_array_get(lines, i), "name"));
    }
    page_heading(page, json_get_text(series, "title"));
    for (size_t row = 0; row < PLOT_ROWS; row++) {
        const double level = plot.top * (double)(PLOT_ROWS - 1 - row) / (PLOT_ROWS - 1);
        text_add(page->out, "%12s |%s", row % 3 ? "" : show(axis_unit(series, "y"), level).text,
                 plot.cells[row]);
        page_end_line(page);
    }
    text_add(page->out, "%13s+", "");
    add_repeated(page->out, "-", PLOT_COLUMNS);
    text_add(page->out, "\n%14s%-32s%32s\n", "", show(axis_unit(series, "x"), plot.left).text,
             show(axis_unit(series, "x"), plot.right).text);
    add_wrapped(page->out, "              ", 14, text_string(&caption));
    text_free(&caption);
}

void draw_series(const struct page *page, const json_t *series)
{
    const json_t *lines = json_object_get(series, "lines");
    if (json_is_true(json_object_get(series, "tabulated")))
        return;
    json_t *table = json_array_size(lines) <= ROWS_MAX ? tabulate(series, lines) : NULL;
    if (table)
        draw_table(page, table);
    else
        draw_plot(page, series, lines);
    json_decref(table);
}

/* Adds one entry of a legend, going to a new line where it would not fit. */
static void add_key(const struct page *page, size_t *column, char mark, enum ink ink,
                    const char *name)
{
    struct text text = {0};
    text_add_printable(&text, name);
    const size_t width = 2 + text_width(text_string(&text));
    if (*column > 0 && *column + width > PAGE_COLUMNS) {
        page_end_line(page);
        *column = 0;
    }
    page_ink(page, ink);
    text_add(page->out, "%c", mark);
    page_ink(page, INK_PLAIN);
    text_add(page->out, " %s   ", text_string(&text));
    *column += width + 3;
    text_free(&text);
}

static double part_value(const json_t *parts, size_t index)
{
    return fmax(0, json_get_number(json_array_get(parts, index), "value"));
}

void draw_stack(const struct page *page, const json_t *stack)
{
    const json_t *parts = json_object_get(stack, "parts");
    double total = 0, passed = 0;
    for (size_t i = 0; i < json_array_size(parts); i++)
        total += part_value(parts, i);
    page_heading(page, json_get_text(stack, "title"));
    if (!(total > 0 && isfinite(total)))
        return;
    size_t drawn = 0, column = 0;
    text_add(page->out, "[");
    for (size_t i = 0; i < json_array_size(parts); i++) {
        passed += part_value(parts, i);
        page_ink(page, inks[i % COUNT_OF(inks)]);
        for (; (double)drawn + 0.5 < passed / total * STACK_COLUMNS; drawn++)
            text_add(page->out, "%c", marks[i % (sizeof marks - 1)]);
    }
    page_ink(page, INK_PLAIN);
    text_add(page->out, "]\n");
    for (size_t i = 0; i < json_array_size(parts); i++) {
        char name[96];
        text_format(name, sizeof name, "%.60s %s", json_get_text(json_array_get(parts, i), "name"),
                    show(UNIT_FRACTION, part_value(parts, i) / total).text);
        add_key(page, &column, marks[i % (sizeof marks - 1)], inks[i % COUNT_OF(inks)], name);
    }
    page_end_line(page);
}

static char key_symbol(const json_t *key)
{
    const char symbol = *json_get_text(key, "symbol");
    return (char)(symbol >= ' ' && symbol <= '~' ? symbol : '?');
}

static enum ink key_ink(const json_t *key)
{
    static const struct {
        const char *tone;
        enum ink ink;
    } tones[] = {
        {"good", INK_GREEN}, {"notice", INK_CYAN}, {"warning", INK_YELLOW}, {"bad", INK_RED}};
    for (size_t i = 0; i < COUNT_OF(tones); i++)
        if (strcmp(json_get_text(key, "tone"), tones[i].tone) == 0)
            return tones[i].ink;
    return INK_PLAIN;
}

void draw_map(const struct page *page, const json_t *map)
{
    const json_t *legend = json_object_get(map, "legend"), *cells = json_object_get(map, "cells");
    const size_t columns = (size_t)fmax(1, fmin(json_get_number(map, "columns"), PLOT_COLUMNS));
    const double cell_bytes = json_get_number(map, "cell_bytes");
    page_heading(page, json_get_text(map, "title"));
    for (size_t first = 0; first < json_array_size(cells); first += columns) {
        if (cell_bytes > 0)
            text_add(page->out, "%9s  ", show(UNIT_BYTES, cell_bytes * (double)first).text);
        enum ink ink = INK_PLAIN;
        for (size_t i = first; i < first + columns && i < json_array_size(cells); i++) {
            const json_t *key = element_at(legend, json_array_get(cells, i));
            if (key_ink(key) != ink)
                page_ink(page, ink = key_ink(key));
            text_add(page->out, "%c", key_symbol(key));
        }
        page_ink(page, INK_PLAIN);
        page_end_line(page);
    }
    size_t column = 0;
    EACH_JSON (key, legend)
        add_key(page, &column, key_symbol(key), key_ink(key), json_get_text(key, "name"));
    page_end_line(page);
}
