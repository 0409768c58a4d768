#include "core/result/field.h"

struct field field_json(const char *key, const char *title, enum unit unit, json_t *value)
{
    return (struct field){key, {title, unit, false}, value ? value : json_null()};
}

struct field field_number(const char *key, const char *title, enum unit unit, double value)
{
    return field_json(key, title, unit, json_quantity(value));
}

struct field field_count(const char *key, const char *title, enum unit unit, uint64_t count)
{
    return field_json(key, title, unit, json_count(count));
}

struct field field_nonzero(const char *key, const char *title, enum unit unit, uint64_t count)
{
    return field_json(key, title, unit, count ? json_count(count) : NULL);
}

struct field field_text(const char *key, const char *title, const char *text)
{
    return field_json(key, title, UNIT_TEXT, text && *text ? json_text(text) : NULL);
}

struct field field_flag(const char *key, const char *title, bool flag)
{
    return field_json(key, title, UNIT_TEXT, json_boolean(flag));
}

struct field field_bar(struct field field)
{
    field.column.bar = true;
    return field;
}

json_t *fields_save(json_t *object, const struct field *fields, size_t count)
{
    for (const struct field *field = fields; field < fields + count; field++) {
        if (object && field->key)
            json_put(object, field->key, field->value);
        else
            json_decref(field->value);
    }
    return object;
}

json_t *fields_show(struct result *result, json_t *object, const char *title,
                    const struct field *fields, size_t count)
{
    struct table table = table_open(result, NULL, title);
    for (const struct field *field = fields; field < fields + count; field++) {
        const struct column *column = &field->column;
        if (!column->title || json_is_null(field->value))
            continue;
        json_t *cell = json_is_number(field->value)
                           ? view_cell(column->unit, json_number_value(field->value))
                           : json_incref(field->value);
        TABLE_ROW(&table, field_text(NULL, "", column->title),
                  field_json(NULL, "", column->unit, cell));
    }
    return fields_save(object, fields, count);
}

struct table table_open(struct result *result, const char *key, const char *title)
{
    return (struct table){result, title, key ? result_find(result, key, json_array()) : NULL, NULL};
}

json_t *table_add_row(struct table *table, json_t *object, const struct field *fields, size_t count)
{
    const bool first = table->result && !table->view;
    if (first)
        table->view = view_table(table->result, table->title, NULL, 0);
    json_t *row = json_push(json_object_get(table->view, "rows"), json_array());
    for (const struct field *field = fields; row && field < fields + count; field++) {
        if (field->column.title && first)
            view_add_column(table->view, field->column);
        if (field->column.title)
            json_array_append(row, field->value);
    }
    if (!object && table->list)
        object = json_push(table->list, json_object());
    return fields_save(object, fields, count);
}
