/* Cuts a step's result into a part for each target, and adds parts to the whole. */
#include "probes/accept/step.h"

#include <math.h>
#include <string.h>

#include "core/result/checks.h"
#include "core/result/events.h"
#include "core/result/names.h"
#include "core/result/view.h"
#include "probes/shared/checkpoint/fields.h"

static bool concerns(const json_t *entry, size_t target)
{
    return json_get_target(entry) == target || json_get_target(entry) == NO_TARGET;
}

/* Another step says each of these better. */
static bool is_said_elsewhere(const struct step *step, const json_t *check)
{
    static const char *const of_verify[] = {"rest", "disk", "read-pace", NULL};
    const char *name = json_get_text(check, "name");
    return check_outcome_of(check) <= CHECK_PASS &&
           (strcmp(name, "redundancy") == 0 ||
            (text_is_among(name, of_verify) && strcmp(step->name, "verify") != 0));
}

static json_t *check_name(const struct step *step, const char *own)
{
    const char *name = step->adds_to ? step->adds_to : step->name;
    return step->own && strcmp(own, step->own->name) == 0 ? json_text(name)
                                                          : json_textf("%s/%s", name, own);
}

static json_t *take_checks(const struct step *step, const struct result *result, size_t target)
{
    json_t *checks = json_array();
    EACH_JSON (check, result_part(result, "checks"))
        if (concerns(check, target) && !is_said_elsewhere(step, check))
            json_put(json_push(checks, json_copy(check)), "name",
                     check_name(step, json_get_text(check, "name")));
    return checks;
}

static bool has_failure(const json_t *checks)
{
    EACH_JSON (check, checks)
        if (check_outcome_of(check) == CHECK_FAIL)
            return true;
    return false;
}

/* So that the table of checks accounts for every verdict. Only faults stay errors. */
static json_t *take_errors(const struct step *step, const struct result *result, size_t target,
                           json_t *checks)
{
    json_t *errors = json_array();
    EACH_JSON (error, result_part(result, "errors")) {
        const bool fault = json_is_true(json_object_get(error, "fault"));
        if (!concerns(error, target) || json_text_is(error, "code", "no-health"))
            continue;
        if (fault)
            json_array_append(errors, error);
        if (!has_failure(checks))
            json_push(checks, json_pack("{so ss sO sb}", "name", check_name(step, "completion"),
                                        "outcome", fault ? "fail" : "not-run", "reason",
                                        json_object_get(error, "text"), "required", true));
    }
    return errors;
}

/* Less those that advise on options which only the step has. */
static json_t *take_warnings(const struct result *result, size_t target)
{
    static const char *const of_options[] = {"depth", "noisy", NULL};
    json_t *warnings = json_array();
    EACH_JSON (warning, result_part(result, "warnings"))
        if (concerns(warning, target) && !text_is_among(json_get_text(warning, "code"), of_options))
            json_array_append(warnings, warning);
    return warnings;
}

/* A shelf's worth of every slice and every step of a curve would take more than all the buffers. */
static json_t *take_measurements(const struct step *step, const struct run *run, size_t target)
{
    json_t *kept = json_array();
    const bool curve = strcmp(step->name, "load") == 0 || strcmp(step->name, "raid") == 0;
    EACH_JSON (measurement, result_part(&run->result, "measurements")) {
        if (curve || json_get_target(measurement) != target)
            continue;
        json_t *copy = json_push(kept, json_copy(measurement));
        const char *name = json_get_text(measurement, "name");
        if (strcmp(name, step->name) != 0)
            json_put(copy, "name", json_textf("%s %s", step->name, name));
        json_put(copy, "at_ns", json_count(saved_number(copy, "at_ns") + run->earlier_ns));
        json_put(copy, "trials", json_array());
        json_put(copy, "timeline", json_array());
    }
    return kept;
}

static size_t first_in_trouble(const struct run *run)
{
    for (size_t i = 0; i < run->subject_count; i++)
        EACH_JSON (check, result_part(&run->result, "checks"))
            if (concerns(check, i) && check_outcome_of(check) > CHECK_PASS)
                return i;
    return NO_TARGET;
}

static void add_evidence(json_t *views, json_t *view, const char *heading, bool in_text)
{
    const char *title = json_get_text(view, "title");
    if (*title)
        json_put(view, "title", json_textf("%s: %s", heading, title));
    else if (json_array_size(views) == 0 && !json_text_is(view, "kind", "note"))
        json_put(view, "title", json_text(heading));
    if (!in_text)
        view_place(view, PLACE_PAGE);
    json_push(views, view);
}

static json_t *conclusion_as_note(const struct result *result, const char *heading)
{
    struct text words = {0};
    text_add(&words, "%s:", heading);
    EACH_JSON (sentence, result_part(result, "summary"))
        text_add(&words, " %s", json_as_text(sentence));
    return json_pack("{ss sn so}", "kind", "note", "title", "text", json_take_text(&words));
}

/* A heading that names a target says which, since --resume may find it under another name. */
static void note_named(json_t *view, const struct run *run)
{
    for (size_t i = 0; i < run->subject_count; i++) {
        const char *name = subject_name(&run->subjects[i]);
        const char *text = json_get_text(view, "text"), *title = json_get_text(view, "title");
        const char *start = *title ? title : text;
        if ((text_starts_with(text, "== ") && strcmp(text + 3, name) == 0) ||
            (text_starts_with(start, name) && start[strlen(name)] == ','))
            json_put(view, "names",
                     json_pack("{so so}", "as", json_text(name), "number",
                               json_count(run->parent->subjects[run->subjects[i].slot].number)));
    }
}

void views_rename(struct result *whole, size_t target, uint64_t number)
{
    json_t *views = result_part(whole, "views");
    const char *name = target_name(json_array_get(result_part(whole, "targets"), target));
    EACH_JSON (view, views) {
        const json_t *names = json_object_get(view, "names");
        const char *key = *json_get_text(view, "title") ? "title" : "text";
        const char *old = json_get_text(view, key), *former = json_get_text(names, "as");
        const char *at = strstr(old, former);
        if (!names || !at || saved_number(names, "number") != number)
            continue;
        json_t *copy = json_copy(view); /* the checkpoint keeps its own */
        json_put(copy, key,
                 json_textf("%.*s%s%s", (int)(at - old), old, name, at + strlen(former)));
        json_array_set_new(views, view_index, copy);
    }
}

/* The views of a batch are of all its targets, and go with one. Text shows only those of trouble.
 */
static json_t *take_views(const struct step *step, struct run *run, size_t target)
{
    struct result *result = &run->result;
    const size_t troubled = first_in_trouble(run);
    const bool in_text = troubled != NO_TARGET, shelf = run->parent->subject_count > 1;
    const bool overlaid = step->overlaid && shelf && !in_text;
    const char *heading =
        shelf && run->subject_count == 1 && !overlaid
            ? arena_format(&result->arena, "%s, %s", subject_name(run->subjects), step->name)
            : step->name;
    json_t *views = json_array();
    if (target != (in_text ? troubled : 0) || (step->adds_to && !in_text))
        return views;
    EACH_JSON (view, result_part(result, "views")) {
        const bool series = json_text_is(view, "kind", "series");
        if ((overlaid && !series) || (in_text && json_text_is(view, "title", "Results")))
            continue;
        json_t *copy = json_copy(view);
        if (overlaid)
            json_put(copy, "overlaid", json_true());
        add_evidence(views, copy, heading, in_text && !series);
    }
    if (!overlaid && json_array_size(result_part(result, "summary")) > 0)
        add_evidence(views, conclusion_as_note(result, heading), heading, in_text);
    EACH_JSON (view, views)
        note_named(view, run);
    return views;
}

/* Less the commands to carry it on, which are for a run by itself. */
static json_t *take_findings(const struct run *run, size_t target)
{
    json_t *findings = result_part(&run->result, "findings");
    json_t *own = json_array_get(json_object_get(findings, "targets"), target);
    json_t *copy = json_copy(run->subject_count > 1 && own ? own : findings);
    json_object_del(copy, "resume");
    json_object_del(copy, "target");
    json_object_del(copy, "targets");
    return copy;
}

json_t *part_take(const struct step *step, struct run *run, size_t index)
{
    json_t *checks = take_checks(step, &run->result, index);
    json_t *errors = take_errors(step, &run->result, index, checks);
    return json_pack("{ss so so so so so so}", "step", step->name, "checks", checks, "errors",
                     errors, "warnings", take_warnings(&run->result, index), "measurements",
                     take_measurements(step, run, index), "views", take_views(step, run, index),
                     "findings", take_findings(run, index));
}

bool part_is_worse(const struct result *whole, const json_t *part, size_t target)
{
    EACH_JSON (check, json_object_get(part, "checks")) {
        const json_t *other = check_named(whole, json_get_text(check, "name"), target);
        const enum check_outcome known = other ? check_outcome_of(other) : CHECK_PASS;
        const enum check_outcome outcome = check_outcome_of(check);
        if ((outcome > CHECK_PASS && outcome > known) ||
            (outcome == CHECK_NOT_RUN && check_is_required(check) && known == CHECK_PASS))
            return true;
    }
    return false;
}

static json_t *for_target(const json_t *list, size_t target)
{
    json_t *copies = json_array();
    EACH_JSON (entry, list)
        if (json_is_object(entry))
            json_put(json_push(copies, json_copy(entry)), "target", json_count(target));
    return copies;
}

static void extend(struct result *whole, const json_t *part, const char *key, size_t target)
{
    json_t *copies = for_target(json_object_get(part, key), target);
    EACH_JSON (entry, copies)
        json_push_once(result_part(whole, key), json_incref(entry));
    json_decref(copies);
}

/* Of several lines the last is kept, which for latency is the highest percentile. */
static void overlay(struct result *whole, json_t *view, size_t target)
{
    const json_t *own = json_object_get(view, "lines");
    json_t *line = json_copy(json_array_get(own, json_array_size(own) - 1)), *common = NULL;
    json_t *title = json_array_size(own) > 1 ? json_textf("%s (%s)", json_get_text(view, "title"),
                                                          json_get_text(line, "name"))
                                             : json_text(json_get_text(view, "title"));
    EACH_JSON (other, result_part(whole, "views"))
        if (json_object_get(other, "overlaid") &&
            json_equal(json_object_get(other, "title"), title))
            common = other;
    if (!common) {
        common = json_push(result_part(whole, "views"), json_copy(view));
        json_object_set(common, "title", title);
        json_put(common, "lines", json_array());
        view_mark_tabulated(common);
    }
    json_put(line, "name",
             json_text(target_name(json_array_get(result_part(whole, "targets"), target))));
    json_push(json_object_get(common, "lines"), line);
    json_decref(title);
}

void part_add(struct result *whole, const json_t *part, size_t target)
{
    struct result checked = {
        json_pack("{so}", "checks", for_target(json_object_get(part, "checks"), target))};
    checks_fold(whole, &checked, "");
    result_free(&checked);
    extend(whole, part, "errors", target);
    extend(whole, part, "warnings", target);
    extend(whole, part, "measurements", target);
    if (json_array_size(json_object_get(part, "errors")) > 0)
        whole->status = STATUS_FAILED;
    EACH_JSON (view, json_object_get(part, "views")) {
        if (json_object_get(view, "overlaid"))
            overlay(whole, view, target);
        else if (json_is_object(view))
            json_array_append(result_part(whole, "views"), view);
    }
}

/* One by one, so that days of steps stay within the limits of one run. */
void events_take(struct result *whole, const struct run *run)
{
    EACH_JSON (entry, result_part(&run->result, "events")) {
        enum event_kind kind = 0;
        while (kind < EVENT_KERNEL_LOG && !json_text_is(entry, "kind", event_kind_name(kind)))
            kind++;
        result_add_event(
            whole, &(struct event){kind, run->subjects[json_get_target(entry)].slot,
                                   json_string_value(json_object_get(entry, "device")),
                                   saved_number(entry, "at_ns"), saved_number(entry, "duration_ns"),
                                   saved_number(entry, "count"), json_get_text(entry, "message"),
                                   json_is_true(json_object_get(entry, "harmless")),
                                   json_is_true(json_object_get(entry, "predicts_failure"))});
    }
    if (result_part(&run->result, "kernel_log"))
        json_object_set(whole->document, "kernel_log", result_part(&run->result, "kernel_log"));
}
