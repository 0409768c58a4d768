#include "probes/shared/health/report.h"

#include <math.h>
#include <string.h>

#define NS_PER_HOUR 3.6e12
#define HOURS_PER_YEAR 8766

static json_t *cell_of(enum attribute_unit unit, double value)
{
    if (unit == ATTRIBUTE_CELSIUS)
        return json_textf("%.4g C", value);
    if (unit == ATTRIBUTE_PERCENT)
        return json_textf("%.0f%%", value);
    if (unit != ATTRIBUTE_NS)
        return view_cell(unit == ATTRIBUTE_BYTES ? UNIT_BYTES : UNIT_COUNT, value);
    if (value != 0 && fabs(value) < NS_PER_HOUR)
        return view_cell(UNIT_NS, value);
    return json_textf("%s h", show(UNIT_COUNT, floor(value / NS_PER_HOUR)).text);
}

struct field health_field(const char *title, enum attribute_unit unit, double value)
{
    return field_json(NULL, title, UNIT_COUNT, isnan(value) ? NULL : cell_of(unit, value));
}

const char *attribute_unit_name(enum attribute_unit unit)
{
    static const char *const names[] = {"count", "sectors", "bytes", "ns", "celsius", "percent"};
    return names[unit];
}

struct reasons health_reasons(const struct health *health)
{
    struct reasons reasons = {""};
    for (size_t i = 0, used = 0; i < health->reason_count; i++, used = strlen(reasons.text))
        text_format(reasons.text + used, sizeof reasons.text - used, " %s.", health->reasons[i]);
    return reasons;
}

static struct field age_field(double hours)
{
    if (!(hours >= HOURS_PER_YEAR))
        return health_field("powered on", ATTRIBUTE_NS, hours * NS_PER_HOUR);
    return field_json(NULL, "powered on", UNIT_TEXT,
                      json_textf("%s h (%.1f years)", show(UNIT_COUNT, floor(hours)).text,
                                 hours / HOURS_PER_YEAR));
}

static struct field score_field(const char *key, const char *title, int16_t score)
{
    return field_number(key, title, UNIT_COUNT, score < 0 ? NAN : (double)score);
}

/* The totals are in the maker's own unit, but still show how they grow. */
static struct field value_field(const struct attribute *attribute)
{
    if (isnan(attribute->value) && text_starts_with(attribute->name, "total-lbas-"))
        return field_json(NULL, "value", UNIT_COUNT,
                          json_textf("%s raw", show_count(attribute->raw).text));
    return health_field("value", attribute->unit, attribute->value);
}

static json_t *add_scored_row(struct table *table, const struct attribute *attribute)
{
    const char *past = attribute->failed_before ? "past" : NULL;
    table->title = "Attributes (a score at or below its limit has failed)";
    return TABLE_ROW(table, field_count("id", "id", UNIT_COUNT, attribute->id),
                     field_text("name", "attribute", attribute->name), value_field(attribute),
                     field_count("raw", NULL, UNIT_COUNT, attribute->raw),
                     score_field("current", "score", attribute->current),
                     score_field("worst", "worst", attribute->worst),
                     score_field("threshold", "limit", attribute->threshold),
                     field_flag("prefailure", NULL, attribute->prefailure),
                     field_text("failed", "failed", attribute->failing_now ? "now" : past));
}

static void add_attribute(struct table *table, const struct attribute *attribute)
{
    json_t *row = attribute->id ? add_scored_row(table, attribute)
                                : TABLE_ROW(table, field_text("id", NULL, NULL),
                                            field_text("name", "", attribute->name),
                                            health_field("", attribute->unit, attribute->value));
    json_put(row, "value", json_quantity(attribute->value));
    json_put(row, "unit", json_text(attribute_unit_name(attribute->unit)));
    json_put(row, "counts_faults", json_boolean(attribute->counts_faults));
}

json_t *health_report(const struct disk_health *disk, json_t *object, struct result *result)
{
    const struct health *health = &disk->health;
    FIELDS_SHOW(result, object, "Health", field_text("path", NULL, disk->path),
                field_text("slot", NULL, disk->drive ? disk->drive->slot : NULL),
                field_text("status", "status", health_status_name(health->status)),
                field_text("model", "model", health->model),
                field_text("serial", "serial", health->serial),
                field_text("firmware", "firmware", health->firmware),
                field_number("temperature_c", NULL, UNIT_NUMBER, health->temperature_c),
                health_field("temperature", ATTRIBUTE_CELSIUS, health->temperature_c),
                field_number("power_on_hours", NULL, UNIT_NUMBER, health->power_on_hours),
                age_field(health->power_on_hours),
                field_number("bad_sectors", "bad sectors", UNIT_COUNT, health->bad_sectors),
                field_text("self_test", "last self-test", health->self_test),
                field_flag("bad_checksum", NULL, health->bad_checksum));
    json_t *reasons = json_put(object, "reasons", json_array());
    for (size_t i = 0; i < health->reason_count; i++)
        json_push(reasons, json_text(health->reasons[i]));
    struct table table = {result, "Attributes", json_put(object, "attributes", json_array()), NULL};
    for (size_t i = 0; i < health->attribute_count; i++)
        add_attribute(&table, &health->attributes[i]);
    return object;
}
