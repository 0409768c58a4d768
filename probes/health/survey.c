#include "probes/health/survey.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/text.h"
#include "core/engine/thread_group.h"
#include "drivers/sysfs.h"

#define STACK_DEPTH_LIMIT 32

struct descent {
    json_t *disks, *degraded; /* objects, used as ordered sets */
};

static void descend(struct descent *descent, const char *directory, uint32_t depth)
{
    char disk[PATH_MAX], node[PATH_MAX];
    sysfs_whole_disk(directory, disk);
    const uint64_t missing = sysfs_number(disk, "md/degraded", 0);
    if (missing > 0)
        json_put(descent->degraded, disk,
                 json_textf("The array %s is degraded: it lacks %" PRIu64 " member%s",
                            sysfs_name(disk), missing, missing > 1 ? "s" : ""));

    struct sysfs_list members = {0};
    if (depth < STACK_DEPTH_LIMIT)
        sysfs_list(disk, "slaves", &members);
    for (size_t i = 0; i < members.count; i++)
        descend(descent, members.paths[i], depth + 1);
    if (members.count == 0 && sysfs_node(disk, node))
        json_put(descent->disks, node, json_text(node));
    sysfs_list_free(&members);
}

static json_t *find_under(const struct target *target, bool degraded)
{
    struct descent descent = {json_object(), json_object()};
    const struct device *device = target->device;
    if (device && *device->disk_sysfs)
        descend(&descent, device->disk_sysfs, 0);
    else if (device && target->kind == TARGET_DISK)
        json_put(descent.disks, "", json_text(device->node));

    json_t *found = json_array(), *value = NULL;
    const char *key = NULL;
    json_object_foreach(degraded ? descent.degraded : descent.disks, key, value)
    {
        json_array_append(found, value);
    }
    json_decref(descent.disks);
    json_decref(descent.degraded);
    return found;
}

json_t *disks_under(const struct target *target)
{
    return find_under(target, false);
}

json_t *degraded_arrays_under(const struct target *target)
{
    return find_under(target, true);
}

struct survey {
    const json_t *nodes;
    struct health_query query;
    json_t *reports;
};

/* While it waits for a disk it holds only its own copies, since it may be given up on. */
static bool ask_each(struct io_thread *thread, void *context, struct error *error)
{
    (void)error;
    const struct survey *survey = context;
    const struct health_query query = survey->query;
    for (size_t i = 0; i < json_array_size(survey->nodes) && !thread_stopping(thread); i++) {
        char node[PATH_MAX];
        struct health health;
        text_format(node, sizeof node, "%s", json_as_text(json_array_get(survey->nodes, i)));
        thread_enter_call(thread, "the question about a disk's health",
                          clock_now(thread->context->clock));
        health_read(node, &query, &health);
        thread_leave_call(thread);
        json_push(survey->reports, health_to_json(&health, node));
    }
    return true;
}

bool health_survey(const struct run_context *context, const json_t *nodes,
                   const struct health_query *query, json_t *reports, struct error *error)
{
    struct survey survey = {nodes, *query, reports};
    const struct thread_task task = {
        .activity = "reading health", .threads = 1, .context = &survey, .work = ask_each};
    return thread_group_run(context, &task, error);
}

static json_t *text_or_null(const char *text)
{
    return json_text(*text ? text : NULL);
}

static json_t *score_or_null(int16_t score)
{
    return score < 0 ? json_null() : json_integer(score);
}

static json_t *attribute_to_json(const struct attribute *attribute)
{
    static const char *const units[] = {"count", "sectors", "bytes", "ns", "celsius", "percent"};
    json_t *object = json_object();
    json_put(object, "id", attribute->id ? json_integer(attribute->id) : json_null());
    json_put(object, "name", json_text(attribute->name));
    json_put(object, "value", json_quantity(attribute->value));
    json_put(object, "unit", json_text(units[attribute->unit]));
    json_put(object, "counts_faults", json_boolean(attribute->counts_faults));
    if (!attribute->id)
        return object;
    json_put(object, "raw", json_count(attribute->raw));
    json_put(object, "current", score_or_null(attribute->current));
    json_put(object, "worst", score_or_null(attribute->worst));
    json_put(object, "threshold", score_or_null(attribute->threshold));
    json_put(object, "prefailure", json_boolean(attribute->prefailure));
    const char *past = attribute->failed_before ? "past" : NULL;
    json_put(object, "failed", json_text(attribute->failing_now ? "now" : past));
    return object;
}

json_t *health_to_json(const struct health *health, const char *path)
{
    json_t *report = json_object();
    json_put(report, "path", json_text(path));
    json_put(report, "status", json_text(health_status_name(health->status)));
    json_t *reasons = json_put(report, "reasons", json_array());
    for (size_t i = 0; i < health->reason_count; i++)
        json_push(reasons, json_text(health->reasons[i]));
    json_put(report, "model", text_or_null(health->model));
    json_put(report, "serial", text_or_null(health->serial));
    json_put(report, "firmware", text_or_null(health->firmware));
    json_put(report, "temperature_c", json_quantity(health->temperature_c));
    json_put(report, "power_on_hours", json_quantity(health->power_on_hours));
    json_put(report, "bad_sectors", json_quantity(health->bad_sectors));
    json_put(report, "bad_checksum", json_boolean(health->bad_checksum));
    json_t *attributes = json_put(report, "attributes", json_array());
    for (size_t i = 0; i < health->attribute_count; i++)
        json_push(attributes, attribute_to_json(&health->attributes[i]));
    return report;
}

enum health_status report_status(const json_t *report)
{
    for (enum health_status status = HEALTH_GOOD; status <= HEALTH_FAILING; status++)
        if (strcmp(json_get_text(report, "status"), health_status_name(status)) == 0)
            return status;
    return HEALTH_UNAVAILABLE;
}
