/* A batch's result: each disk's own findings, their totals, and one table of who passed. */
#include "probes/shared/exercise/batch.h"

#include <string.h>

#include "core/base/interrupt.h"
#include "core/result/field.h"
#include "core/result/verdict.h"
#include "probes/shared/exercise/findings.h"

/* Only a disk that failed is shown in full. */
static void report_disk(const struct target_batch *batch, struct batch_disk *disk, json_t *list)
{
    struct result *result = &batch->run->result;
    struct exercise *exercise = disk->exercise;
    struct exercise_report *report = &exercise->report;
    const size_t index = exercise_target(exercise);
    report->findings = json_push(list, json_pack("{so}", "target", json_count(index)));
    report->summary = json_put(report->findings, "summary", json_array());
    report->hidden = !disk->progress.failed && exercise_is_clean(exercise);
    if (!report->hidden)
        view_note(result, "== %s", subject_name(&batch->run->subjects[index]));
    batch_disk_report(batch, disk);
    if (!disk->progress.failed)
        return;
    if (!disk->error.targeted)
        error_prefix(&disk->error, "%s: ", exercise->setup.job.route.target->path);
    error_blame(&disk->error, index);
    result_add_error(result, &disk->error);
}

/* One view for each kind of command. */
static void show_commands(const struct target_batch *batch)
{
    json_t *views = json_object();
    for (size_t i = 0; i < batch->count; i++) {
        const struct exercise_report *report = &batch->disks[i].exercise->report;
        const char *title = report->command_title;
        if (!title)
            continue;
        if (!json_object_get(views, title))
            json_object_set(views, title, view_verbatim(&batch->run->result, title));
        view_add_verbatim(json_object_get(views, title), "%s", text_string(&report->command));
    }
    json_decref(views);
}

static const char *reason_in_brief(const struct exercise *exercise, struct result *result)
{
    const struct exercise_report *report = &exercise->report;
    if (exercise->checked_bytes == 0)
        return "nothing is checked yet";
    return arena_format(
        &result->arena, "%s checked%s%s%s", show_bytes(exercise->checked_bytes).text,
        report->cached ? " from memory" : "", *report->remark ? "; " : "", report->remark);
}

static void add_row(const struct target_batch *batch, const struct batch_disk *disk,
                    struct table *table)
{
    struct result *result = &batch->run->result;
    const struct exercise *exercise = disk->exercise;
    const struct subject *subject = &batch->run->subjects[exercise_target(exercise)];
    struct text *why = arena_text(&result->arena);
    const enum verdict verdict = verdict_of(result, exercise_target(exercise), why);
    const struct node *sole = disk_of_target(subject->target);
    const bool stopped = interrupt_signal() && !disk->progress.failed;
    const struct {
        const char *word;
        enum status status;
    } endings[] = {
        [VERDICT_PASS] = {exercise->checked_bytes > 0 ? "pass" : "written", STATUS_OK},
        [VERDICT_INCONCLUSIVE] = {stopped ? "stopped" : "untested",
                                  stopped ? STATUS_INTERRUPTED : STATUS_UNAVAILABLE},
        [VERDICT_SUSPECT] = {"SUSPECT", STATUS_FAILED},
        [VERDICT_FAIL] = {"FAIL", STATUS_FAILED},
    };
    json_push(exercise->report.summary,
              json_textf("%s: %s.", endings[verdict].word, text_string(why)));
    TABLE_ROW_INTO(
        table, exercise->report.findings, field_text(NULL, "disk", subject_name(subject)),
        field_text("serial", "serial", sole ? sole->serial : NULL),
        field_text("status", NULL, status_name(endings[verdict].status)),
        field_text(NULL, "result", endings[verdict].word),
        field_number("bytes_per_s", "rate", UNIT_BYTES_PER_S, exercise->report.bytes_per_s),
        field_text("reason", "why",
                   verdict == VERDICT_PASS ? reason_in_brief(exercise, result) : text_string(why)));
}

void batch_tabulate(const struct target_batch *batch)
{
    struct table table = table_open(&batch->run->result, NULL, "Results");
    for (size_t i = 0; i < batch->count; i++)
        add_row(batch, &batch->disks[i], &table);
}

static void report_limit(const struct batch_limit *limit, json_t *list, struct result *result)
{
    const struct shown share = show(UNIT_FRACTION, limit->share);
    const struct shown rate = show(UNIT_BYTES_PER_S, limit->bytes_per_s);
    FIELDS_SAVE(json_push(list, json_object()), field_text("kind", NULL, limit->kind),
                field_text("name", NULL, limit->name),
                field_number("bytes_per_s", NULL, UNIT_BYTES_PER_S, limit->bytes_per_s));
    if (strcmp(limit->kind, "processor") == 0)
        result_conclude(result, "The processors were the limit: %s busy, at %s in all.", share.text,
                        rate.text);
    else
        result_conclude(result,
                        "The %s%s%s was the limit for %zu targets: together they read %s, and one "
                        "then gets %s of its rate alone.",
                        limit->kind, *limit->name ? " " : "", limit->name, limit->disks, rate.text,
                        share.text);
}

void batch_report(struct target_batch *batch, const struct batch_limit *limits, size_t limit_count)
{
    struct result *result = &batch->run->result;
    json_t *each = result_find(result, "targets", json_array());
    const struct exercise *exercises[TARGETS_LIMIT];
    bool complete = true;
    for (size_t i = 0; i < batch->count; i++) {
        report_disk(batch, &batch->disks[i], each);
        exercises[i] = batch->disks[i].exercise;
        complete &= exercises[i]->report.complete;
    }
    verdict_also_in(result, each);
    list_damage(exercises, batch->count, result_part(result, "findings"));
    result_find(result, "complete", json_boolean(complete));
    result_find(result, "resume", json_null());
    show_commands(batch);
    json_t *list = result_find(result, "limits", json_array());
    for (size_t i = 0; i < limit_count; i++)
        report_limit(&limits[i], list, result);
}
