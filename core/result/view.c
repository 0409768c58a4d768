/* Builds each kind of view as JSON. */
#include "core/result/view.h"

#include <math.h>

static json_t *add_view(struct result *result, const char *kind, const char *title)
{
    return json_push(result_part(result, "views"),
                     json_pack("{ss so}", "kind", kind, "title", json_text(title)));
}

json_t *view_table(struct result *result, const char *title, const struct column *columns,
                   size_t count)
{
    json_t *table = add_view(result, "table", title);
    json_put(table, "columns", json_array());
    for (size_t i = 0; i < count; i++)
        view_add_column(table, columns[i]);
    json_put(table, "rows", json_array());
    return table;
}

void view_add_column(json_t *table, struct column column)
{
    json_push(json_object_get(table, "columns"),
              json_pack("{so ss sb}", "title", json_text(column.title), "unit",
                        unit_name(column.unit), "bar", column.bar));
}

void view_add_row(json_t *table, json_t *const *cells, size_t count)
{
    json_t *row = json_push(json_object_get(table, "rows"), json_array());
    for (size_t i = 0; i < count; i++)
        json_push(row, cells[i] ? cells[i] : json_null());
}

json_t *view_cell(enum unit unit, double value)
{
    return json_pack("{so ss}", "value", json_quantity(value), "unit", unit_name(unit));
}

static json_t *axis_to_json(struct axis axis)
{
    return json_pack("{so ss sb}", "title", json_text(axis.title), "unit", unit_name(axis.unit),
                     "log", axis.log);
}

json_t *view_series(struct result *result, const char *title, struct axis x, struct axis y)
{
    json_t *series = add_view(result, "series", title);
    json_put(series, "x", axis_to_json(x));
    json_put(series, "y", axis_to_json(y));
    json_put(series, "tabulated", json_false());
    json_put(series, "lines", json_array());
    return series;
}

json_t *view_add_line(json_t *series, const char *name)
{
    return json_push(json_object_get(series, "lines"),
                     json_pack("{so s[]}", "name", json_text(name), "points"));
}

void view_add_point(json_t *line, double x, struct interval y)
{
    json_push(json_object_get(line, "points"),
              json_pack("[oooo]", json_quantity(x), json_quantity(y.value), json_quantity(y.low),
                        json_quantity(y.high)));
}

void view_add_value(json_t *line, double x, double y)
{
    view_add_point(line, x, (struct interval){y, NAN, NAN});
}

void view_mark_tabulated(json_t *series)
{
    json_put(series, "tabulated", json_true());
}

json_t *view_stack(struct result *result, const char *title, enum unit unit)
{
    json_t *stack = add_view(result, "stack", title);
    json_put(stack, "unit", json_text(unit_name(unit)));
    json_put(stack, "parts", json_array());
    return stack;
}

void view_add_part(json_t *stack, const char *name, double value)
{
    json_push(json_object_get(stack, "parts"),
              json_pack("{so so}", "name", json_text(name), "value", json_quantity(value)));
}

json_t *view_map(struct result *result, const char *title, const struct map_key *legend,
                 size_t legend_count, uint32_t columns, uint64_t cell_bytes)
{
    static const char *const tones[] = {"none", "good", "notice", "warning", "bad"};
    json_t *map = add_view(result, "map", title);
    json_put(map, "columns", json_count(columns));
    json_put(map, "cell_bytes", json_count(cell_bytes));
    json_t *keys = json_put(map, "legend", json_array());
    for (const struct map_key *key = legend; key < legend + legend_count; key++)
        json_push(keys, json_pack("{so so ss}", "name", json_text(key->name), "symbol",
                                  json_textf("%c", key->symbol), "tone", tones[key->tone]));
    json_put(map, "cells", json_array());
    return map;
}

void view_add_map_cell(json_t *map, size_t key)
{
    json_push(json_object_get(map, "cells"), json_count(key));
}

json_t *view_heat(struct result *result, const char *title, uint64_t column_ns)
{
    json_t *heat = add_view(result, "heat", title);
    json_put(heat, "column_ns", json_count(column_ns));
    json_put(heat, "bands", json_array());
    return heat;
}

void view_add_band(json_t *heat, uint64_t from_ns, const uint64_t *counts, size_t columns)
{
    json_t *band = json_push(json_object_get(heat, "bands"), json_object());
    json_put(band, "from_ns", json_count(from_ns));
    json_t *cells = json_put(band, "counts", json_array());
    for (size_t i = 0; i < columns; i++)
        json_push(cells, json_count(counts[i]));
}

void view_note(struct result *result, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_put(add_view(result, "note", NULL), "text", json_text_list(format, arguments));
    va_end(arguments);
}

json_t *view_verbatim(struct result *result, const char *title)
{
    json_t *verbatim = add_view(result, "verbatim", title);
    json_put(verbatim, "lines", json_array());
    return verbatim;
}

void view_add_verbatim(json_t *verbatim, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_push(json_object_get(verbatim, "lines"), json_text_list(format, arguments));
    va_end(arguments);
}

static const char *const places[] = {"page", "lead", "head"};

void view_place(json_t *view, enum view_place place)
{
    json_put(view, "place", json_text(places[place]));
}

bool view_is_placed(const json_t *view, enum view_place place)
{
    return json_text_is(view, "place", places[place]) ||
           (place == PLACE_LEAD && view_is_placed(view, PLACE_HEAD));
}

bool has_lead_views(const struct result *result)
{
    EACH_JSON (view, result_part(result, "views"))
        if (view_is_placed(view, PLACE_LEAD))
            return true;
    return false;
}

void view_add_classic(struct result *result, const char *format, ...)
{
    json_t *lines = result_part(result, "classic");
    if (!lines)
        lines = json_put(result->document, "classic", json_array());
    va_list arguments;
    va_start(arguments, format);
    json_push(lines, json_text_list(format, arguments));
    va_end(arguments);
}
