#include "probes/health/watch.h"

#include <math.h>
#include <string.h>

#include "core/engine/thread_group.h"
#include "probes/health/survey.h"
#include "probes/health/views.h"

/* Disks that several targets share are asked once. */
static json_t *disks_of_run(const struct run *run)
{
    json_t *nodes = json_array(), *seen = json_object();
    for (size_t subject = 0; subject < run->subject_count; subject++) {
        json_t *disks = disks_under(run->subjects[subject].target);
        for (size_t i = 0; i < json_array_size(disks); i++) {
            json_t *node = json_array_get(disks, i);
            if (!json_object_get(seen, json_as_text(node)))
                json_array_append(nodes, node);
            json_put(seen, json_as_text(node), json_true());
        }
        json_decref(disks);
    }
    json_decref(seen);
    return nodes;
}

static json_t *ask_disks(struct run *run)
{
    static const struct health_query gently = {0};
    json_t *nodes = disks_of_run(run), *reports = json_array();
    struct error error;
    if (json_array_size(nodes) == 0)
        result_warn(&run->result, "health", "--health: no disk is known to lie under the target");
    else if (any_thread_abandoned())
        result_warn(&run->result, "health", "--health: after a hang, the disks were not asked");
    else if (!health_survey(&run->context, nodes, &gently, reports, &error))
        result_warn(&run->result, "health", "--health: %s", error.message);
    json_decref(nodes);
    return reports;
}

json_t *health_before(struct run *run)
{
    return ask_disks(run);
}

static void compare(json_t *changes, const char *name, const char *unit, double before,
                    double after, bool worse)
{
    if (isnan(before) || isnan(after) || before == after)
        return;
    json_push(changes,
              json_pack("{so ss so so sb}", "name", json_text(name), "unit", unit, "before",
                        json_quantity(before), "after", json_quantity(after), "worse", worse));
}

static const json_t *find_attribute(const json_t *report, const json_t *like)
{
    const json_t *attributes = json_object_get(report, "attributes");
    for (size_t i = 0; i < json_array_size(attributes); i++) {
        const json_t *attribute = json_array_get(attributes, i);
        if (strcmp(json_get_text(attribute, "name"), json_get_text(like, "name")) == 0 &&
            json_equal(json_object_get(attribute, "id"), json_object_get(like, "id")))
            return attribute;
    }
    return NULL;
}

json_t *health_changes(const json_t *before, const json_t *after)
{
    json_t *changes = json_array();
    compare(changes, "temperature", "celsius", json_get_number(before, "temperature_c"),
            json_get_number(after, "temperature_c"), false);
    double was = json_get_number(before, "bad_sectors"), is = json_get_number(after, "bad_sectors");
    compare(changes, "bad-sectors", "sectors", was, is, is > was);

    const json_t *attributes = json_object_get(after, "attributes");
    for (size_t i = 0; i < json_array_size(attributes); i++) {
        const json_t *attribute = json_array_get(attributes, i);
        was = json_get_number(find_attribute(before, attribute), "value");
        is = json_get_number(attribute, "value");
        compare(changes, json_get_text(attribute, "name"), json_get_text(attribute, "unit"), was,
                is, is > was && json_is_true(json_object_get(attribute, "counts_faults")));
    }
    return changes;
}

/* Returns how many are for the worse. The difference shows what rounding hides in a large total. */
static size_t show_changes(struct result *result, const char *path, const json_t *changes)
{
    static const struct column columns[] = {
        {"what", UNIT_TEXT, false},
        {"before", UNIT_COUNT, false},
        {"after", UNIT_COUNT, false},
        {"change", UNIT_COUNT, false},
    };
    char title[PATH_MAX];
    text_format(title, sizeof title, "Health of %s", path);
    json_t *table = view_table(result, title, columns, COUNT_OF(columns));
    size_t worse = 0;
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        const char *name = json_get_text(change, "name"), *unit = json_get_text(change, "unit");
        const double was = json_get_number(change, "before"), is = json_get_number(change, "after");
        VIEW_ROW(table, json_text(name), health_cell(unit, was), health_cell(unit, is),
                 health_cell(unit, is - was));
        if (!json_is_true(json_object_get(change, "worse")))
            continue;
        worse++;
        result_warn(result, "health", "%s: %s rose from %s to %s during the run", path, name,
                    show(UNIT_COUNT, was).text, show(UNIT_COUNT, is).text);
    }
    return worse;
}

static void warn_unless_good(struct result *result, const json_t *report, const char *when)
{
    if (report_status(report) == HEALTH_GOOD)
        return;
    struct text reasons = {0};
    add_reasons(&reasons, report);
    result_warn(result, "health", "%s: its health %s the run was \"%s\".%s",
                json_get_text(report, "path"), when, json_get_text(report, "status"),
                text_string(&reasons));
    text_free(&reasons);
}

static void report_disk(struct result *result, const json_t *before, const json_t *after,
                        const json_t *changes)
{
    const char *path = json_get_text(before, "path");
    const size_t worse = json_array_size(changes) ? show_changes(result, path, changes) : 0;
    if (!after || report_status(before) != report_status(after))
        warn_unless_good(result, before, "before");
    if (!after) {
        result_warn(result, "health", "%s: its health was not read after the run", path);
        return;
    }
    warn_unless_good(result, after, "after");
    if (report_status(before) == HEALTH_GOOD && report_status(after) == HEALTH_GOOD && worse == 0)
        result_conclude(result, "%s reported good health before and after, and no new faults.",
                        path);
}

static json_t *find_report(const json_t *reports, const char *path)
{
    for (size_t i = 0; i < json_array_size(reports); i++)
        if (strcmp(json_get_text(json_array_get(reports, i), "path"), path) == 0)
            return json_array_get(reports, i);
    return NULL;
}

void health_after(struct run *run, json_t *before)
{
    json_t *after = json_array_size(before) ? ask_disks(run) : NULL;
    json_t *disks = result_find(&run->result, "health", json_array());
    for (size_t i = 0; i < json_array_size(before); i++) {
        json_t *earlier = json_array_get(before, i);
        json_t *later = find_report(after, json_get_text(earlier, "path"));
        json_t *changes = health_changes(earlier, later);
        json_push(disks, json_pack("{sO sO sO? so}", "path", json_object_get(earlier, "path"),
                                   "before", earlier, "after", later, "changes", changes));
        report_disk(&run->result, earlier, later, changes);
    }
    json_decref(before);
    json_decref(after);
}
