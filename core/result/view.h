/*
 * Views: how a probe shows its findings. They are plain data in the result's "views", in order,
 * and every report can draw all of them, so a new probe needs no change in cli/.
 * Titles may be NULL. Text reports are 80 columns wide: keep tables within that.
 */
#ifndef STRATA_CORE_RESULT_VIEW_H
#define STRATA_CORE_RESULT_VIEW_H

#include "core/base/memory.h"
#include "core/base/units.h"
#include "core/result/result.h"

/*
 * {"kind": "table", "title", "columns": [{"title", "unit", "bar"}], "rows": [[cell]]}
 * A cell is text, null, a number in the column's unit, or {"value", "unit"}.
 * field.h makes a table and its findings in one go.
 */
struct column {
    const char *title; /* a table whose titles are all "" has no heading line */
    enum unit unit;
    bool bar; /* also draw the values as bars, in the room that is left */
};
json_t *view_table(struct result *result, const char *title, const struct column *columns,
                   size_t count);
void view_add_column(json_t *table, struct column column);
void view_add_row(json_t *table, json_t *const *cells, size_t count);
json_t *view_cell(enum unit unit, double value);
#define VIEW_ROW(table, ...)                                                                       \
    view_add_row(table, (json_t *const[]){__VA_ARGS__},                                            \
                 sizeof((json_t *const[]){__VA_ARGS__}) / sizeof(json_t *))

/*
 * {"kind": "series", "title", "x": axis, "y": axis, "tabulated",
 *  "lines": [{"name", "points": [[x, y, low, high]]}]}, with axis {"title", "unit", "log"}.
 * Text draws up to 24 values of x as rows with bars, and more as a plot.
 */
struct axis {
    const char *title;
    enum unit unit;
    bool log;
};
json_t *view_series(struct result *result, const char *title, struct axis x, struct axis y);
json_t *view_add_line(json_t *series, const char *name);
void view_add_point(json_t *line, double x, struct interval y); /* low and high may be NAN */
void view_add_value(json_t *line, double x, double y);          /* a point with no interval */

/* A table already shows these figures: text reports leave the series out. */
void view_mark_tabulated(json_t *series);

/* {"kind": "stack", "title", "unit", "parts": [{"name", "value"}]}: one bar of shares. */
json_t *view_stack(struct result *result, const char *title, enum unit unit);
void view_add_part(json_t *stack, const char *name, double value);

/*
 * {"kind": "map", "title", "columns", "cell_bytes", "legend": [{"name", "symbol", "tone"}],
 *  "cells": [index into legend]}: a grid, filled row by row. Rows are labelled with their offset
 * unless cell_bytes is 0. At most 64 columns.
 */
enum tone { TONE_NONE, TONE_GOOD, TONE_NOTICE, TONE_WARNING, TONE_BAD };
struct map_key {
    const char *name;
    char symbol;
    enum tone tone;
};
json_t *view_map(struct result *result, const char *title, const struct map_key *legend,
                 size_t legend_count, uint32_t columns, uint64_t cell_bytes);
void view_add_map_cell(json_t *map, size_t key);

/*
 * {"kind": "heat", "title", "column_ns", "bands": [{"from_ns", "counts": [count]}]}: requests by
 * latency and time, the slowest band first, in at most 64 columns. Text reports leave it out.
 */
json_t *view_heat(struct result *result, const char *title, uint64_t column_ns);
void view_add_band(json_t *heat, uint64_t from_ns, const uint64_t *counts, size_t columns);

/* {"kind": "note", "text"}: a paragraph, which reports wrap. */
void view_note(struct result *result, const char *format, ...) PRINTF_LIKE(2, 3);

/* {"kind": "verbatim", "title", "lines": [text]}: never wrapped; for trees and commands to paste.
 */
json_t *view_verbatim(struct result *result, const char *title);
void view_add_verbatim(json_t *verbatim, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * Optional, as the key "place" of any view, which may be NULL. A result that has lead views shows
 * its checks in them: reports then add no list of their own.
 */
enum view_place {
    PLACE_PAGE, /* evidence that the text report leaves out */
    PLACE_LEAD, /* a page has it straight after the verdict */
    PLACE_HEAD, /* the same, and before the others */
};
void view_place(json_t *view, enum view_place place);
bool view_is_placed(const json_t *view, enum view_place place); /* the head is a lead view too */
bool has_lead_views(const struct result *result);

/* Lines in another tool's layout ("classic"). If there are any, they alone go to stdout. */
void view_add_classic(struct result *result, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
