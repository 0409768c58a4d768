#include "probes/health/views.h"

#include <math.h>
#include <string.h>

#define NS_PER_HOUR 3.6e12
#define HOURS_PER_YEAR 8766

json_t *health_cell(const char *unit, double value)
{
    if (isnan(value))
        return json_null();
    if (strcmp(unit, "celsius") == 0)
        return json_textf("%.4g C", value);
    if (strcmp(unit, "percent") == 0)
        return json_textf("%.0f%%", value);
    if (strcmp(unit, "bytes") == 0)
        return view_cell(UNIT_BYTES, value);
    if (strcmp(unit, "ns") != 0)
        return view_cell(UNIT_COUNT, value);
    if (value != 0 && fabs(value) < NS_PER_HOUR)
        return view_cell(UNIT_NS, value);
    return json_textf("%s h", show(UNIT_COUNT, floor(value / NS_PER_HOUR)).text);
}

void add_reasons(struct text *text, const json_t *report)
{
    const json_t *reasons = json_object_get(report, "reasons");
    for (size_t i = 0; i < json_array_size(reasons); i++)
        text_add(text, " %s.", json_as_text(json_array_get(reasons, i)));
}

static json_t *copy_of(const json_t *object, const char *key)
{
    return json_incref(json_object_get(object, key));
}

static void add_fact(json_t *table, const char *label, json_t *value)
{
    if (!json_is_null(value))
        VIEW_ROW(table, json_text(label), value);
}

static json_t *age_cell(double hours)
{
    if (!(hours >= HOURS_PER_YEAR))
        return health_cell("ns", hours * NS_PER_HOUR);
    return json_textf("%s h (%.1f years)", show(UNIT_COUNT, floor(hours)).text,
                      hours / HOURS_PER_YEAR);
}

static void show_summary(struct result *result, const json_t *report)
{
    static const struct column columns[] = {{.title = ""}, {.title = ""}};
    json_t *table = view_table(result, "Health", columns, COUNT_OF(columns));
    add_fact(table, "status", copy_of(report, "status"));
    add_fact(table, "model", copy_of(report, "model"));
    add_fact(table, "serial", copy_of(report, "serial"));
    add_fact(table, "firmware", copy_of(report, "firmware"));
    add_fact(table, "temperature",
             health_cell("celsius", json_get_number(report, "temperature_c")));
    add_fact(table, "powered on", age_cell(json_get_number(report, "power_on_hours")));
    add_fact(table, "bad sectors", health_cell("sectors", json_get_number(report, "bad_sectors")));
}

static json_t *value_cell(const json_t *attribute)
{
    return health_cell(json_get_text(attribute, "unit"), json_get_number(attribute, "value"));
}

static void show_scored_attributes(struct result *result, const json_t *attributes)
{
    static const struct column columns[] = {
        {"id", UNIT_COUNT, false},    {"attribute", UNIT_TEXT, false}, {"value", UNIT_COUNT, false},
        {"score", UNIT_COUNT, false}, {"worst", UNIT_COUNT, false},    {"limit", UNIT_COUNT, false},
        {"failed", UNIT_TEXT, false},
    };
    json_t *table = view_table(result, "Attributes (a score at or below its limit has failed)",
                               columns, COUNT_OF(columns));
    for (size_t i = 0; i < json_array_size(attributes); i++) {
        const json_t *attribute = json_array_get(attributes, i);
        VIEW_ROW(table, copy_of(attribute, "id"), copy_of(attribute, "name"), value_cell(attribute),
                 copy_of(attribute, "current"), copy_of(attribute, "worst"),
                 copy_of(attribute, "threshold"), json_text(json_get_text(attribute, "failed")));
    }
}

static void show_plain_attributes(struct result *result, const json_t *attributes)
{
    static const struct column columns[] = {{"", UNIT_TEXT, false}, {"", UNIT_COUNT, false}};
    json_t *table = view_table(result, "Attributes", columns, COUNT_OF(columns));
    for (size_t i = 0; i < json_array_size(attributes); i++) {
        const json_t *attribute = json_array_get(attributes, i);
        VIEW_ROW(table, copy_of(attribute, "name"), value_cell(attribute));
    }
}

void show_disk(struct result *result, const json_t *report)
{
    show_summary(result, report);
    const json_t *attributes = json_object_get(report, "attributes");
    if (json_is_number(json_object_get(json_array_get(attributes, 0), "id")))
        show_scored_attributes(result, attributes);
    else if (json_array_size(attributes) > 0)
        show_plain_attributes(result, attributes);
}

void show_members(struct result *result, const json_t *reports)
{
    static const struct column columns[] = {
        {"disk", UNIT_TEXT, false},   {"model", UNIT_TEXT, false},
        {"status", UNIT_TEXT, false}, {"temp", UNIT_COUNT, false},
        {"hours", UNIT_COUNT, false}, {"bad sectors", UNIT_COUNT, false},
    };
    json_t *table = view_table(result, "Members", columns, COUNT_OF(columns));
    for (size_t i = 0; i < json_array_size(reports); i++) {
        const json_t *report = json_array_get(reports, i);
        VIEW_ROW(table, copy_of(report, "path"), copy_of(report, "model"),
                 copy_of(report, "status"),
                 health_cell("celsius", json_get_number(report, "temperature_c")),
                 json_quantity(floor(json_get_number(report, "power_on_hours"))),
                 copy_of(report, "bad_sectors"));
    }
}
