#include "probes/stack_check.h"

#include <string.h>

#include "drivers/stack.h"

#define LOSSES_NAMED 4

void stack_check_begin(struct run *run)
{
    for (struct subject *subject = run->subjects; subject < run->subjects + run->subject_count;
         subject++) {
        json_decref(subject->stack_at_start);
        subject->stack_at_start = stack_snapshot(subject->target);
    }
}

static json_t *changes_until(const struct subject *subject, const json_t *now)
{
    return stack_changes(subject->target->device->stack, subject->stack_at_start, now);
}

/* A volume's own count of members only repeats the loss of one that is named. */
static size_t name_losses(const json_t *changes, struct error *error)
{
    size_t named = 0;
    for (size_t i = 0; i < json_array_size(changes) && named < LOSSES_NAMED; i++) {
        const json_t *change = json_array_get(changes, i);
        const char *message = json_get_text(change, "message");
        if (json_is_true(json_object_get(change, "lost")) && (named == 0 || !strstr(message, ": ")))
            error_append(error, "%s%s", named++ ? "; " : " ", message);
    }
    return named;
}

static bool judge(const struct subject *subject, const json_t *changes, const json_t *now,
                  struct error *error)
{
    const char *array = stack_failed_array(now);
    error_set(error, STATUS_FAILED, "degraded", "during the run on %s:", subject->target->path);
    const bool lost = name_losses(changes, error) > 0;
    if (array && lost)
        error_set(error, STATUS_FAILED, "array-failed", "the array %s has FAILED %s", array,
                  error->message);
    else if (array)
        error_set(error, STATUS_FAILED, "array-failed", "the array %s under %s has FAILED", array,
                  subject->target->path);
    if (array)
        error_append(error, ". It has too few members left, so its errors say nothing of any one "
                            "medium: see why they dropped out before you replace them");
    else
        error_append(error, ". See why in the kernel's log (dmesg), mend that, and run again");
    return array || lost;
}

bool stack_check_fails(const struct subject *subject, struct error *error)
{
    if (!subject->target->device || !subject->target->device->stack)
        return false;
    json_t *now = stack_snapshot(subject->target), *changes = changes_until(subject, now);
    const bool fails = judge(subject, changes, now, error);
    json_decref(changes);
    json_decref(now);
    return fails;
}

static void record_changes(struct run *run, size_t index, json_t *changes, json_t *now)
{
    json_t *target = json_array_get(result_part(&run->result, "targets"), index);
    if (json_array_size(changes) == 0)
        return;
    json_object_set(target, "changes", changes);
    json_object_set(target, "stack_after", now);
    for (size_t i = 0; i < json_array_size(changes); i++)
        result_warn(&run->result, "changed", "during the run, %s",
                    json_get_text(json_array_get(changes, i), "message"));
}

/* A probe concludes as if the stack had held: its "no damage" or "suspect the medium" misleads. */
static void conclude(struct run *run, const struct subject *subject, const char *failed_array,
                     bool found_fault)
{
    struct result *result = &run->result;
    if (run->subject_count == 1 && (failed_array || !found_fault))
        json_array_clear(result_part(result, "summary"));
    if (failed_array)
        result_conclude(result, "FAILED: the array %s has lost more members than it can spare.",
                        failed_array);
    else
        result_conclude(result,
                        "FAILED: %s lost a member or a path during the run%s. Its figures are "
                        "partly from before the loss and partly from after.",
                        subject_name(subject),
                        found_fault ? "" : ", though strata itself met no error");
}

bool stack_check_end(struct run *run, bool ok, struct error *error)
{
    const bool found_fault = !ok || run->result.status != STATUS_OK;
    for (size_t i = 0; i < run->subject_count; i++) {
        const struct subject *subject = &run->subjects[i];
        struct error loss;
        json_t *now = stack_snapshot(subject->target), *changes = changes_until(subject, now);
        record_changes(run, i, changes, now);
        if (judge(subject, changes, now, &loss)) {
            if (!ok)
                result_add_error(&run->result, error);
            *error = loss;
            ok = false;
            conclude(run, subject, stack_failed_array(now), found_fault);
        }
        json_decref(changes);
        json_decref(now);
    }
    return ok;
}
