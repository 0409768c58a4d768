#include "probes/health/changes.h"

#include <math.h>
#include <string.h>

#include "core/engine/thread_group.h"
#include "probes/health/report.h"

struct disk_set health_now(struct run *run)
{
    struct disk_set set = {0};
    struct error error;
    for (size_t i = 0; i < run->subject_count; i++)
        disk_set_add(&set, run->subjects[i].target);
    if (set.count == 0)
        result_warn(&run->result, "health", "--health: no disk is known to lie under the target");
    else if (any_thread_abandoned())
        result_warn(&run->result, "health", "--health: after a hang, the disks were not asked");
    else if (!disk_set_ask(&set, &run->context, (struct health_query){0}, &error))
        result_warn(&run->result, "health", "--health: %s", error.message);
    return set;
}

/* The difference shows what rounding hides in a large total. */
static bool add_change(struct table *table, const char *path, const struct attribute *now,
                       double was)
{
    const bool worse = now->counts_faults && now->value > was;
    if (isnan(was) || isnan(now->value) || was == now->value)
        return false;
    TABLE_ROW(
        table, field_text("name", "what", now->name),
        field_text("unit", NULL, attribute_unit_name(now->unit)),
        field_number("before", NULL, UNIT_NUMBER, was), health_field("before", now->unit, was),
        field_number("after", NULL, UNIT_NUMBER, now->value),
        health_field("after", now->unit, now->value),
        health_field("change", now->unit, now->value - was), field_flag("worse", NULL, worse));
    if (worse)
        result_warn(table->result, "health", "%s: %s rose from %s to %s during the run", path,
                    now->name, show(UNIT_COUNT, was).text, show(UNIT_COUNT, now->value).text);
    return worse;
}

static double value_of_like(const struct health *health, const struct attribute *like)
{
    for (size_t i = 0; i < health->attribute_count; i++)
        if (health->attributes[i].id == like->id && !strcmp(health->attributes[i].name, like->name))
            return health->attributes[i].value;
    return NAN;
}

bool health_changes(const struct disk_health *before, const struct health *after, json_t *list,
                    struct result *result)
{
    char title[PATH_MAX];
    text_format(title, sizeof title, "Health of %s", before->path);
    struct table table = {result, title, list, NULL};
    const struct attribute heat = {"temperature", after->temperature_c, .unit = ATTRIBUTE_CELSIUS};
    const struct attribute bad = {"bad-sectors", after->bad_sectors, ATTRIBUTE_SECTORS,
                                  .counts_faults = true};
    add_change(&table, before->path, &heat, before->health.temperature_c);
    bool worse = add_change(&table, before->path, &bad, before->health.bad_sectors);
    for (size_t i = 0; i < after->attribute_count; i++)
        worse |= add_change(&table, before->path, &after->attributes[i],
                            value_of_like(&before->health, &after->attributes[i]));
    return worse;
}

static void warn_unless_good(struct result *result, const struct disk_health *disk,
                             const char *when)
{
    if (disk->health.status != HEALTH_GOOD)
        result_warn(result, "health", "%s: its health %s the run was \"%s\".%s", disk->path, when,
                    health_status_name(disk->health.status), health_reasons(&disk->health).text);
}

static void report_disk(const struct disk_health *before, const struct disk_health *after,
                        json_t *object, struct result *result)
{
    json_put(object, "path", json_text(before->path));
    json_put(object, "before", health_report(before, json_object(), NULL));
    json_put(object, "after", after ? health_report(after, json_object(), NULL) : json_null());
    json_t *changes = json_put(object, "changes", json_array());
    const bool worse = after && health_changes(before, &after->health, changes, result);
    if (!after || before->health.status != after->health.status)
        warn_unless_good(result, before, "before");
    if (!after)
        result_warn(result, "health", "%s: its health was not read after the run", before->path);
    else if (after->health.status != HEALTH_GOOD)
        warn_unless_good(result, after, "after");
    else if (before->health.status == HEALTH_GOOD && !worse)
        result_conclude(result, "%s reported good health before and after, and no new faults.",
                        before->path);
}

void health_after(struct run *run, struct disk_set *before)
{
    struct disk_set after = before->answered ? health_now(run) : (struct disk_set){0};
    json_t *disks = result_find(&run->result, "health", json_array());
    for (size_t i = 0; i < before->answered; i++) {
        const struct disk_health *later = NULL;
        for (size_t j = 0; j < after.answered; j++)
            if (strcmp(after.disks[j].path, before->disks[i].path) == 0)
                later = &after.disks[j];
        report_disk(&before->disks[i], later, json_push(disks, json_object()), &run->result);
    }
    disk_set_free(before);
    disk_set_free(&after);
}
