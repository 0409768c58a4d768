/*
 * Fields: a finding is named once, and gives both its key in "findings" and its place in a view.
 *
 *     struct table members = table_open(result, "members", "Each member alone");
 *     for (...)
 *         TABLE_ROW(&members, field_count("index", "member", UNIT_COUNT, i),
 *                   field_flag("slow", NULL, slow[i]),
 *                   field_bar(field_number("iops", "IOPS", UNIT_PER_S, iops[i])));
 */
#ifndef STRATA_CORE_RESULT_FIELD_H
#define STRATA_CORE_RESULT_FIELD_H

#include "core/result/view.h"

struct field {
    const char *key;      /* NULL: only shown */
    struct column column; /* a title of NULL: only saved */
    json_t *value;        /* taken over by whatever is given the field */
};

/* What is unknown becomes null: a number that is not finite, and a text that is NULL or empty. */
struct field field_number(const char *key, const char *title, enum unit unit, double value);
struct field field_count(const char *key, const char *title, enum unit unit, uint64_t count);
struct field field_nonzero(const char *key, const char *title, enum unit unit, uint64_t count);
struct field field_text(const char *key, const char *title, const char *text);
struct field field_flag(const char *key, const char *title, bool flag);
struct field field_json(const char *key, const char *title, enum unit unit, json_t *value);
struct field field_bar(struct field field); /* its column is also drawn as bars */

/* Saves the fields in `object`, and returns that. */
json_t *fields_save(json_t *object, const struct field *fields, size_t count);

/* Also shows those that are known, one to a line. `result` or `object` may be NULL. */
json_t *fields_show(struct result *result, json_t *object, const char *title,
                    const struct field *fields, size_t count);

/* A list of objects, and a view of it that appears with the first row. */
struct table {
    struct result *result; /* NULL: only saved */
    const char *title;     /* may be NULL */
    json_t *list;          /* NULL: only shown */
    json_t *view;
};

/* The list is the finding `key`, unless that is NULL. For a list elsewhere, set `list`. */
struct table table_open(struct result *result, const char *key, const char *title);

/*
 * All rows have the same titled fields. They are saved in `object` or, if that is NULL, in a new
 * one on the table's list. Returns the object, if there is one.
 */
json_t *table_add_row(struct table *table, json_t *object, const struct field *fields,
                      size_t count);

#define FIELD_LIST(...)                                                                            \
    (const struct field[]){__VA_ARGS__},                                                           \
        sizeof((const struct field[]){__VA_ARGS__}) / sizeof(struct field)
#define FIELDS_SAVE(object, ...) fields_save(object, FIELD_LIST(__VA_ARGS__))
#define FIELDS_SHOW(result, object, title, ...)                                                    \
    fields_show(result, object, title, FIELD_LIST(__VA_ARGS__))
#define TABLE_ROW(table, ...) table_add_row(table, NULL, FIELD_LIST(__VA_ARGS__))
#define TABLE_ROW_INTO(table, object, ...) table_add_row(table, object, FIELD_LIST(__VA_ARGS__))

#endif
