/* A batch's result: each disk's own findings, their totals, and one table of who passed. */
#include "probes/exercise/batch.h"

#include <math.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/result/field.h"
#include "drivers/device.h"
#include "drivers/identity.h"
#include "probes/exercise/findings.h"
#include "probes/stack_check.h"

#define NAMES_MAX 8

enum verdict { PASSED, FAILED, STOPPED, UNTESTED, WRITTEN, VERDICTS };

static enum verdict verdict_of(const struct batch_disk *disk)
{
    const struct exercise *exercise = disk->exercise;
    if (exercise->ledger.count > 0 || exercise->failed_requests > 0 || disk->stack_fault)
        return FAILED;
    if (disk->progress.failed)
        return disk->error.status == STATUS_FAILED ? FAILED : UNTESTED;
    if (!exercise->outcome.complete)
        return STOPPED;
    return exercise->checked_bytes > 0 ? PASSED : WRITTEN;
}

/* The errors that follow the table have the whole of it. */
static const char *error_in_brief(const struct error *error)
{
    static const char *const words[][2] = {
        {"hang", "hung"},         {"vanished", "stopped answering"}, {"io", "I/O error"},
        {"no-space", "no space"}, {"unstamped", "holds no stamp"},
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(error->code, words[i][0]) == 0)
            return words[i][1];
    return error->message;
}

static void add_reason(struct text *why, const struct batch_disk *disk)
{
    const struct exercise *exercise = disk->exercise;
    const struct outcome *outcome = &exercise->outcome;
    if (disk->stack_fault) {
        text_add(why, "%s", disk->stack_fault);
        return;
    }
    if (disk->progress.failed)
        text_add(why, "%s%s", error_in_brief(&disk->error), exercise->ledger.count ? "; " : "");
    add_damage_totals(why, &exercise->ledger);
    if (why->length == 0 && exercise->failed_requests > 0)
        text_add(why, "%s failed requests", show_count(exercise->failed_requests).text);
    if (why->length == 0 && exercise->checked_bytes == 0)
        text_add(why, "nothing is checked yet");
    if (why->length == 0)
        text_add(why, "%s checked%s", show_bytes(exercise->checked_bytes).text,
                 outcome->cached ? " from memory" : "");
    if (*outcome->remark)
        text_add(why, "; %s", outcome->remark);
}

/*
 * The disk reports as if it were alone, to a result that shares the run's measurements, warnings
 * and errors. Only one that failed is shown in full.
 */
static void report_disk(const struct batch *batch, size_t index, json_t *findings)
{
    struct result *whole = &batch->run->result;
    struct batch_disk *disk = &batch->disks[index];
    struct result part = {json_copy(whole->document), whole->status};
    const bool failed = disk->progress.failed || verdict_of(disk) == FAILED;
    json_object_set(part.document, "findings", findings);
    json_t *summary = json_put(part.document, "summary", json_array());
    if (failed)
        view_note(whole, "== %s", subject_name(&batch->run->subjects[index]));
    else
        json_put(part.document, "views", json_array());
    batch_disk_report(batch, disk, &part);
    for (size_t i = 0; failed && !disk->stack_fault && i < json_array_size(summary); i++)
        view_note(whole, "%s", json_as_text(json_array_get(summary, i)));
    if (disk->progress.failed) {
        const char *path = batch->run->subjects[index].target->path;
        struct error error = disk->error;
        if (!strstr(error.message, path))
            text_format(error.message, sizeof error.message, "%s: %s", path, disk->error.message);
        result_add_error(&part, &error);
    }
    whole->status = verdict_of(disk) == FAILED ? STATUS_FAILED : part.status;
    result_free(&part);
}

/* One view for each kind of command, in the order in which they first come. */
static void show_commands(const struct batch *batch)
{
    json_t *views = json_object();
    for (size_t i = 0; i < batch->count; i++) {
        const struct outcome *outcome = &batch->disks[i].exercise->outcome;
        if (!outcome->command_key)
            continue;
        const char *title = outcome->command_title;
        if (!json_object_get(views, title))
            json_object_set(views, title, view_verbatim(&batch->run->result, title));
        view_add_verbatim(json_object_get(views, title), "%s", text_string(&outcome->command));
    }
    json_decref(views);
}

static void add_verdict(const struct batch *batch, size_t index, json_t *findings,
                        struct table *table)
{
    static const char *const words[] = {"pass", "FAIL", "stopped", "untested", "written"};
    static const enum status statuses[] = {STATUS_OK, STATUS_FAILED, STATUS_INTERRUPTED,
                                           STATUS_UNAVAILABLE, STATUS_OK};
    const struct batch_disk *disk = &batch->disks[index];
    const struct subject *subject = &batch->run->subjects[index];
    const enum verdict verdict = verdict_of(disk);
    const struct disk_identity identity = target_identify(subject->target);
    struct text why = {0};
    add_reason(&why, disk);
    TABLE_ROW_INTO(
        table, findings, field_text(NULL, "disk", subject_name(subject)),
        field_text("serial", "serial", identity.serial),
        field_text("status", NULL, status_name(statuses[verdict])),
        field_text(NULL, "result", words[verdict]),
        field_number("bytes_per_s", "rate", UNIT_BYTES_PER_S, disk->exercise->outcome.bytes_per_s),
        field_text("reason", "why", text_string(&why)));
    text_free(&why);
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

/* A disk that has lost a whole run looks sound by itself, but not beside the others. */
static void warn_of_other_runs(const struct batch *batch, struct result *result)
{
    for (size_t i = 0, first = 0; i < batch->count; i++) {
        const uint64_t run = batch->disks[i].exercise->outcome.found_run;
        const uint64_t first_run = batch->disks[first].exercise->outcome.found_run;
        first = first_run ? first : i;
        if (run && first_run && run != first_run)
            result_warn(result, "other-run",
                        "%s and %s hold different runs. If they were written together, one has "
                        "lost all of it: check again with that run's --seed",
                        subject_name(&batch->run->subjects[first]),
                        subject_name(&batch->run->subjects[i]));
    }
}

static void conclude(const struct batch *batch, struct result *result)
{
    static const char *const words[] = {"passed", "FAILED", "stopped early, with no damage so far",
                                        "could not be tested", "written, but not checked yet"};
    size_t counts[VERDICTS] = {0}, cached = 0;
    struct text failed = {0}, text = {0};
    for (size_t i = 0; i < batch->count; i++) {
        const enum verdict verdict = verdict_of(&batch->disks[i]);
        cached += verdict == PASSED && batch->disks[i].exercise->outcome.cached;
        if (++counts[verdict] <= NAMES_MAX && verdict == FAILED)
            text_add(&failed, "%s %s", failed.length ? "," : ":",
                     subject_name(&batch->run->subjects[i]));
    }
    if (counts[FAILED] > 0)
        text_add(&text, "%zu of %zu FAILED%s%s.", counts[FAILED], batch->count,
                 text_string(&failed), counts[FAILED] > NAMES_MAX ? " and others" : "");
    for (enum verdict verdict = 0; verdict < VERDICTS; verdict++)
        if (counts[verdict] > 0 && verdict != FAILED)
            text_add(&text, "%s%s%zu %s.", text.length ? " " : "",
                     counts[verdict] == batch->count ? "All " : "", counts[verdict],
                     words[verdict]);
    if (cached > 0)
        text_add(&text, " Memory answered the reads of %zu, which proves nothing about a medium.",
                 cached);
    result_conclude(result, "%s", text_string(&text));
    text_free(&failed);
    text_free(&text);
}

static const char *stack_fault_of(const struct subject *subject)
{
    struct error error;
    if (!stack_check_fails(subject, &error))
        return NULL;
    return strcmp(error.code, "degraded") == 0 ? "lost a member or path" : "its array has failed";
}

void batch_report(struct batch *batch, const struct batch_limit *limits, size_t limit_count)
{
    struct result *result = &batch->run->result;
    json_t *each = result_find(result, "targets", json_array());
    const struct exercise *exercises[TARGETS_LIMIT];
    bool complete = true;
    for (size_t i = 0; i < batch->count; i++) {
        batch->disks[i].stack_fault = stack_fault_of(&batch->run->subjects[i]);
        report_disk(batch, i, json_push(each, json_pack("{so}", "target", json_count(i))));
        exercises[i] = batch->disks[i].exercise;
        complete &= exercises[i]->outcome.complete;
    }
    list_damage(exercises, batch->count, result);
    result_find(result, "complete", json_boolean(complete));
    result_find(result, "resume", json_null());
    show_commands(batch);
    struct table table = table_open(result, NULL, "Results");
    for (size_t i = 0; i < batch->count; i++)
        add_verdict(batch, i, json_array_get(each, i), &table);
    json_t *list = result_find(result, "limits", json_array());
    for (size_t i = 0; i < limit_count; i++)
        report_limit(&limits[i], list, result);
    warn_of_other_runs(batch, result);
    conclude(batch, result);
}
