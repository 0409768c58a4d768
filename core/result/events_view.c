/* The events as a table, for the text and HTML reports. */
#include "core/result/events.h"

#include <string.h>

#include "core/result/field.h"
#include "core/result/names.h"

#define ROWS_MOST 12

static bool is_harmless(const json_t *entry)
{
    return json_is_true(json_object_get(entry, "harmless"));
}

/* The kernel's other words fill what room the rest leave. */
static bool is_gloss(const json_t *entry)
{
    return strcmp(json_get_text(entry, "kind"), event_kind_name(EVENT_KERNEL_LOG)) == 0 ||
           is_harmless(entry);
}

static void add_row(struct table *table, const json_t *entry)
{
    const json_t *targets = result_part(table->result, "targets");
    const char *device = json_get_text(entry, "device");
    TABLE_ROW(
        table,
        field_json(NULL, "", UNIT_TEXT,
                   json_textf("%s%s", json_get_text(entry, "kind"), is_harmless(entry) ? "*" : "")),
        field_number(NULL, "at", UNIT_NS, json_get_number(entry, "at_ns")),
        field_text(NULL, "on",
                   *device ? device : target_name(json_array_get(targets, json_get_target(entry)))),
        field_number(NULL, "count", UNIT_COUNT, json_get_number(entry, "count")),
        field_text(NULL, "what", json_get_text(entry, "message")));
}

void events_show(struct result *result)
{
    const json_t *entries = result_part(result, "events");
    struct table table = table_open(result, NULL, "What happened to the storage meanwhile");
    size_t glosses = ROWS_MOST, rows = 0;
    bool starred = false;
    for (size_t i = 0; i < json_array_size(entries) && glosses > ROWS_MOST / 4; i++)
        glosses -= !is_gloss(json_array_get(entries, i));
    for (size_t i = 0, others = 0, glossed = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (is_gloss(entry) ? glossed++ < glosses : others++ < ROWS_MOST - glosses) {
            add_row(&table, entry);
            rows++;
            starred |= is_harmless(entry);
        }
    }
    if (starred)
        view_note(result, "* Harmless, or the result of a reset that strata made.");
    if (rows < json_array_size(entries))
        view_note(result, "The result's \"events\" and the HTML report have %zu more.",
                  json_array_size(entries) - rows);
}
