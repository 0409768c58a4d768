/* Tells what changed in each disk's health during a run, and settles the check on that. */
#include "probes/shared/health/changes.h"

#include <math.h>
#include <string.h>

#include "core/result/events.h"
#include "core/result/verdict.h"
#include "probes/shared/health/report.h"

struct disk_set health_now(struct run *run)
{
    struct disk_set set = {0};
    struct error error;
    for (size_t i = 0; i < run->subject_count; i++)
        disk_set_add(&set, run->subjects[i].target);
    if (set.count == 0)
        result_warn(&run->result, "health", "--health: no disk is known to lie under the target");
    else if (!disk_set_ask(&set, &run->context, (struct health_query){0}, &error))
        result_warn(&run->result, "health", "--health: %s", error.message);
    return set;
}

/* The difference shows what rounding hides in a large total. */
static bool add_change(struct table *table, const struct disk_health *disk,
                       const struct attribute *now, double was)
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
        result_add_warning(table->result, disk_notice(disk, "health"),
                           "%s rose from %s to %s during the run", now->name,
                           show(UNIT_COUNT, was).text, show(UNIT_COUNT, now->value).text);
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
    text_format(title, sizeof title, "Health of %s",
                before->drive ? before->title.text : before->path);
    struct table table = {result, title, list, NULL};
    const struct attribute heat = {"temperature", after->temperature_c, .unit = ATTRIBUTE_CELSIUS};
    const struct attribute bad = {"bad-sectors", after->bad_sectors, ATTRIBUTE_SECTORS,
                                  .counts_faults = true};
    add_change(&table, before, &heat, before->health.temperature_c);
    bool worse = add_change(&table, before, &bad, before->health.bad_sectors);
    for (size_t i = 0; i < after->attribute_count; i++)
        worse |= add_change(&table, before, &after->attributes[i],
                            value_of_like(&before->health, &after->attributes[i]));
    return worse;
}

static void warn_unless_good(struct result *result, const struct disk_health *disk,
                             const char *when)
{
    if (disk->health.status != HEALTH_GOOD)
        result_add_warning(
            result, disk_notice(disk, "health"), "its health %s the run was \"%s\".%s", when,
            health_status_name(disk->health.status), health_reasons(&disk->health).text);
}

/* Returns what the disk's two answers amount to. */
static enum check_outcome report_disk(const struct disk_health *before,
                                      const struct disk_health *after, json_t *object,
                                      struct result *result)
{
    json_put(object, "path", json_text(before->path));
    json_put(object, "before", health_report(before, json_object(), NULL));
    json_put(object, "after", after ? health_report(after, json_object(), NULL) : json_null());
    json_t *changes = json_put(object, "changes", json_array());
    const bool worse = after && health_changes(before, &after->health, changes, result);
    if (!after || before->health.status != after->health.status)
        warn_unless_good(result, before, "before");
    if (after)
        warn_unless_good(result, after, "after");
    else
        result_add_warning(result, disk_notice(before, "health"),
                           "its health was not read after the run");
    const uint64_t status =
        max_u64(before->health.status, after ? after->health.status : HEALTH_UNAVAILABLE);
    return worse || status >= HEALTH_WARNING ? CHECK_SUSPECT
           : status == HEALTH_GOOD           ? CHECK_PASS
                                             : CHECK_NOT_RUN;
}

/* A drive's good word for itself counts for nothing against what was seen during the run. */
static void settle(struct result *result, const struct subject *subject, const struct disk_set *set,
                   const enum check_outcome *outcomes)
{
    const size_t target = subject->target->index;
    size_t asked = 0, good = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (!disk_is_under(&set->disks[i], subject->target))
            continue;
        asked++;
        good += outcomes[i] == CHECK_PASS;
        if (outcomes[i] == CHECK_SUSPECT)
            check_suspect(result, "health", target, "%s reports faults", set->disks[i].title.text);
    }
    if (asked == 0 || good < asked)
        check_skip(result, "health", target, "not every drive told it before and after the run");
    else if (events_total(result, target).predicts_failure)
        check_suspect(result, "health", target, "a drive predicted its own failure during the run");
    else
        check_pass(result, "health", target, "SMART was good before and after");
    if (asked > 0 && good == asked && result->judging == JUDGING_NONE &&
        events_total(result, target).count == 0)
        view_note(result, "%s: SMART was good before and after, and counted no new faults.",
                  subject_name(subject));
}

static bool has_hung(const struct result *result, const struct error *last)
{
    bool hung = last && strcmp(last->code, "hang") == 0;
    EACH_JSON (error, result_part(result, "errors"))
        hung |= json_text_is(error, "code", "hang");
    return hung;
}

void health_after(struct run *run, struct disk_set *before, const struct error *failure)
{
    const bool hung = has_hung(&run->result, failure);
    if (hung)
        result_warn(&run->result, "health", "--health: after a hang, the disks were not asked");
    struct disk_set after = !hung && before->count > 0 && before->answered == before->count
                                ? health_now(run)
                                : (struct disk_set){0};
    json_t *disks = result_find(&run->result, "health", json_array());
    enum check_outcome *outcomes = arena_allocate(&run->arena, before->count + 1, sizeof *outcomes);
    for (size_t i = 0; i < before->answered; i++)
        outcomes[i] = report_disk(&before->disks[i], disk_set_find(&after, &before->disks[i]),
                                  json_push(disks, json_object()), &run->result);
    for (size_t i = 0; i < run->subject_count; i++)
        settle(&run->result, &run->subjects[i], before, outcomes);
    disk_set_free(before);
    disk_set_free(&after);
}
