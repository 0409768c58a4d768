/* The findings of `accept`, and its tables: identity, checks, what needs a hand, and decisions. */
#include "probes/accept/report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/result/checks.h"
#include "core/result/events.h"
#include "core/result/names.h"
#include "core/stats/interval.h"
#include "core/stats/rules.h"
#include "probes/accept/step.h"
#include "probes/shared/checkpoint/checkpoint.h"
#include "probes/shared/command.h"
#include "probes/shared/exercise/batch.h"
#include "probes/shared/exercise/exerciser.h"

#define LEAST_LAG_NS (10.0 * NS_PER_MS) /* for each read: more than a busy processor can add */

static json_t *target_at(const struct result *result, size_t index)
{
    return json_array_get(result_part(result, "targets"), index);
}

static json_t *entry_at(const struct result *result, size_t index)
{
    return json_array_get(json_object_get(result_part(result, "findings"), "targets"), index);
}

void add_decision(struct table *table, json_t *findings, const struct result *result, size_t target)
{
    static const char *const decisions[] = {"accept", "undecided", "look at this", "reject"};
    struct text why = {0};
    const enum verdict verdict = verdict_of(result, target, &why);
    TABLE_ROW_INTO(
        table, findings, field_text(NULL, "target", target_name(target_at(result, target))),
        field_text("serial", "serial", json_get_text(target_at(result, target), "serial")),
        field_text("verdict", NULL, verdict_name(verdict)),
        field_text("decision", "decision", decisions[verdict]),
        field_text("reason", "why", verdict == VERDICT_PASS ? NULL : text_string(&why)));
    view_place(table->view, PLACE_LEAD);
    text_free(&why);
}

static void show_identity(struct result *result)
{
    struct table table = table_open(result, NULL, "Identity");
    EACH_JSON (target, result_part(result, "targets")) {
        const json_t *steps = json_object_get(entry_at(result, target_index), "steps");
        const json_t *health = json_object_get(steps, "health");
        const char *card = json_get_text(json_object_get(health, "card"), "model");
        TABLE_ROW(
            &table, field_text(NULL, "target", target_name(target)),
            field_text(NULL, "model", json_get_text(target, "model")),
            field_text(NULL, "serial", json_get_text(target, "serial")),
            field_text(NULL, "firmware", json_get_text(health, "firmware")),
            field_number(NULL, "size", UNIT_BYTES, json_get_number(target, "size_bytes")),
            field_text(NULL, "behind", *card ? card : json_get_text(target, "controller_driver")));
    }
    view_place(table.view, PLACE_LEAD);
}

static void show_checks(struct result *result, size_t target)
{
    const char *title =
        arena_format(&result->arena, "Checks of %s", target_name(target_at(result, target)));
    struct table table = table_open(result, NULL, title);
    EACH_JSON (check, result_part(result, "checks"))
        if (json_get_target(check) == target)
            TABLE_ROW(&table, field_text(NULL, "check", json_get_text(check, "name")),
                      field_text(NULL, "outcome", json_get_text(check, "outcome")),
                      field_text(NULL, "reason", json_get_text(check, "reason")));
    view_place(table.view, PLACE_LEAD);
}

static bool is_open(const struct result *result, size_t target, const char *name)
{
    const json_t *check = check_named(result, name, target);
    return check && check_outcome_of(check) == CHECK_NOT_RUN;
}

/* They are alike for all, so one target stands for the rest. */
static void show_by_hand(struct result *result, const char *check, const char *title)
{
    size_t first = NO_TARGET, count = 0;
    for (size_t i = 0; target_at(result, i); i++)
        if (is_open(result, i, check) && verdict_of(result, i, NULL) != VERDICT_FAIL &&
            count++ == 0)
            first = i;
    if (count == 0)
        return;
    json_t *view =
        view_verbatim(result, arena_format(&result->arena, "By hand: %s%s", title,
                                           count > 1 ? "; likewise for the others" : ""));
    EACH_JSON (line, json_object_get(json_object_get(entry_at(result, first), "by_hand"), check))
        view_add_verbatim(view, "%s", json_as_text(line));
    view_place(view, PLACE_LEAD);
}

void accept_tabulate(struct result *result)
{
    json_t *views = result_part(result, "views");
    const size_t count = json_array_size(result_part(result, "targets"));
    for (size_t i = json_array_size(views); i-- > 0;)
        if (view_is_placed(json_array_get(views, i), PLACE_LEAD))
            json_array_remove(views, i);
    show_identity(result);
    for (size_t i = 0; i < count; i++)
        show_checks(result, i);
    show_by_hand(result, CHECK_CUT, "cut the power");
    show_by_hand(result, CHECK_PULLED, "pull a disk");
    struct table table = {count > 1 ? result : NULL, "Decisions"};
    for (size_t i = 0; i < count; i++)
        add_decision(&table, entry_at(result, i), result, i);
    view_place(table.view, PLACE_HEAD);
}

static const char *word_of(struct run *run, void (*add)(struct text *, const char *),
                           const char *word)
{
    struct text *text = arena_text(&run->result.arena);
    add(text, word);
    return text_string(text);
}

static void offer_by_hand(struct run *run, size_t index, json_t *commands)
{
    const char *saved = run->settings.output_path ? run->settings.output_path : "RESULT";
    const char *own = word_of(run, command_add_word, saved);
    const char *disk = word_of(run, command_add_target, run->subjects[index].target->path);
    if (run->subjects[index].target->kind != TARGET_DISK ||
        verdict_of(&run->result, index, NULL) == VERDICT_FAIL)
        return;
    check_skip(&run->result, CHECK_CUT, index, "it needs a hand");
    json_put(commands, CHECK_CUT,
             json_pack("[o s o o]", json_textf("strata powercut%s --journal cut --destroy", disk),
                       "# pull the plug, and start again",
                       json_textf("strata powercut%s --journal cut --check -o cut.json", disk),
                       json_textf("strata report%s cut.json", own)));
    if (!check_named(&run->result, "parity", index)) /* it has no disk to spare */
        return;
    check_skip(&run->result, CHECK_PULLED, index, "it needs a hand");
    json_put(commands, CHECK_PULLED,
             json_pack("[o s o s o o]", json_textf("strata verify%s --destroy --write-only", disk),
                       "# pull a disk", json_textf("strata raid%s -o pulled.json", disk),
                       "# put it back, and wait for the rebuild",
                       json_textf("strata verify%s --check-only -o rebuilt.json", disk),
                       json_textf("strata report%s pulled.json rebuilt.json", own)));
}

/* --health has compared the first reading with the last. Where there is none, `health` said so. */
static void adopt_health_changes(struct result *result, size_t target)
{
    json_t *checks = result_part(result, "checks"), *warnings = result_part(result, "warnings");
    const bool unknown = is_open(result, target, "health");
    const bool said = unknown && (is_open(result, target, "health/drives") ||
                                  verdict_of(result, target, NULL) == VERDICT_FAIL);
    for (size_t i = json_array_size(checks); i-- > 0;) {
        json_t *check = json_array_get(checks, i);
        if (json_get_target(check) != target || !json_text_is(check, "name", "health"))
            continue;
        json_put(check, "name", json_text("health/changes"));
        if (said)
            json_array_remove(checks, i);
    }
    for (size_t i = json_array_size(warnings); said && i-- > 0;)
        if (json_get_target(json_array_get(warnings, i)) == target &&
            json_text_is(json_array_get(warnings, i), "code", "health"))
            json_array_remove(warnings, i);
}

static void check_events(struct result *result, size_t target)
{
    const struct event_totals totals = events_total(result, target);
    struct text *words = arena_text(&result->arena);
    events_describe(&totals, words);
    if (totals.count > 0)
        check_suspect(result, "events", target, "%s", text_string(words));
    else if (result_part(result, "kernel_log"))
        check_pass(result, "events", target, "no stall, timeout or reset was seen");
}

static double read_ns(const struct run *run, size_t target)
{
    return 1e9 / json_get_number(step_findings(run, target, "load"), "ceiling_iops");
}

/* A short run may leave the pace of `verify` and `stress` unclear; `load` always fills its queue.
 */
static void check_read_pace(struct run *run, size_t target)
{
    double peers_ns[TARGETS_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < run->subject_count; i++)
        if (i != target && isfinite(read_ns(run, i)) &&
            targets_alike(run->subjects[target].target, run->subjects[i].target))
            peers_ns[count++] = read_ns(run, i);
    if (count == 0 || verdict_of(&run->result, target, NULL) >= VERDICT_SUSPECT)
        return;
    const double own_ns = read_ns(run, target), usual_ns = sample_median(peers_ns, count);
    if (own_ns - usual_ns >= LEAST_LAG_NS && is_slow_member(own_ns, usual_ns, TIMED_ABREAST))
        check_suspect(&run->result, "load/pace", target,
                      "random reads take %.1f times as long as on its like", own_ns / usual_ns);
}

static void list_steps(const struct run *run, size_t index, json_t *steps)
{
    EACH_JSON (part, checkpoint_get(run, index, "parts"))
        if (json_object_size(json_object_get(part, "findings")) > 0)
            json_object_set(steps, json_get_text(part, "step"), json_object_get(part, "findings"));
}

/* The verdict only names the check, which is too little for so large a gap. */
static void tell_of_rest(struct result *result)
{
    EACH_JSON (target, result_part(result, "targets"))
        if (is_open(result, target_index, "verify/rest") &&
            verdict_of(result, target_index, NULL) == VERDICT_PASS) {
            result_conclude(
                result, "Only a part was tested: of %s, %s.", target_name(target),
                json_get_text(check_named(result, "verify/rest", target_index), "reason"));
            return;
        }
}

void accept_report(struct run *run)
{
    struct result *result = &run->result;
    json_t *entries = result_find(result, "targets", json_array());
    for (size_t i = 0; target_at(result, i); i++) {
        json_t *entry = json_push(entries, json_pack("{so}", "target", json_count(i)));
        if (i >= run->subject_count) /* it was not found again */
            continue;
        adopt_health_changes(result, i);
        check_events(result, i);
        check_read_pace(run, i);
        list_steps(run, i, json_put(entry, "steps", json_object()));
        offer_by_hand(run, i, json_put(entry, "by_hand", json_object()));
        json_t *card = json_object_get(step_findings(run, i, "health"), "card");
        json_object_set(entry, "card", card ? card : json_null());
        if (json_is_object(card) &&
            !json_is_object(json_object_get(result_part(result, "findings"), "card")))
            result_find(result, "card", json_incref(card));
    }
    tell_of_rest(result);
    accept_tabulate(result);
}
