/* For `report`: the steps that needed a hand join the verdict, and many verdicts make one table. */
#include "probes/accept/report.h"

#include <string.h>

#include "core/result/checks.h"
#include "core/result/events.h"
#include "core/result/names.h"

static bool same_at(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

/* A name stands in only where neither has an identity, and on the same host. */
static size_t find_target(const struct result *own, const struct result *other)
{
    const json_t *wanted = json_array_get(result_part(other, "targets"), 0);
    const bool same_host = same_at(result_part(own, "host"), result_part(other, "host"), "name");
    size_t found = NO_TARGET, count = 0;
    EACH_JSON (target, result_part(own, "targets")) {
        const char *identity = json_get_text(target, "identity");
        if (same_at(target, wanted, "size_bytes") && json_text_is(wanted, "identity", identity) &&
            (*identity || (same_host && same_at(target, wanted, "path"))) && ++count)
            found = target_index;
    }
    return count == 1 && json_array_size(result_part(other, "targets")) == 1 ? found : NO_TARGET;
}

/* By verdict. */
static const enum check_outcome outcomes[] = {CHECK_PASS, CHECK_NOT_RUN, CHECK_SUSPECT, CHECK_FAIL};

static bool only_checked(const struct result *verify)
{
    EACH_JSON (measurement, result_part(verify, "measurements"))
        if (json_text_is(measurement, "op", "write"))
            return false;
    return json_array_size(result_part(verify, "measurements")) > 0;
}

/* One that was tried must pass: an attempt that shows nothing leaves the verdict open. */
static void settle_as(struct result *own, const char *name, size_t target,
                      const struct result *other)
{
    struct text *why = arena_text(&own->arena);
    const enum verdict verdict = verdict_of(other, 0, why);
    check_declare(own, name, target);
    check_settle(own, outcomes[verdict], name, target, "%s", text_string(why));
}

/* That it is degraded is the point here, and so no fault. */
static void absorb_pulled(struct result *own, size_t target, const struct result *raid)
{
    check_pass(own, CHECK_PULLED, target, "it went on answering with a member out");
    EACH_JSON (error, result_part(raid, "errors"))
        if (json_is_true(json_object_get(error, "fault")))
            check_fail(own, CHECK_PULLED, target, "with a member out, %s",
                       json_get_text(error, "text"));
    check_declare(own, CHECK_REBUILT, target);
    check_skip(own, CHECK_REBUILT, target, "no later result of verify --check-only is given");
    json_object_set(check_named(own, CHECK_REBUILT, target), "since", result_part(raid, "started"));
}

static bool take_in(struct result *own, size_t target, const struct result *other)
{
    const json_t *findings = result_part(other, "findings");
    const char *probe = json_get_text(other->document, "probe");
    const char *pulled =
        json_string_value(json_object_get(check_named(own, CHECK_REBUILT, target), "since"));
    if (strcmp(probe, "powercut") == 0 && json_array_size(result_part(other, "checks")) > 0)
        settle_as(own, CHECK_CUT, target, other);
    else if (strcmp(probe, "raid") == 0 && json_text_is(findings, "verdict", "degraded") &&
             check_named(own, CHECK_PULLED, target))
        absorb_pulled(own, target, other);
    else if (strcmp(probe, "verify") == 0 && only_checked(other) && pulled &&
             strcmp(json_get_text(other->document, "started"), pulled) >= 0)
        settle_as(own, CHECK_REBUILT, target, other);
    else
        return false;
    return true;
}

static void close_again(struct result *result)
{
    static const char *const of_the_verdict[] = {"failed", "suspect", "inconclusive", NULL};
    json_t *errors = result_part(result, "errors"), *summary = result_part(result, "summary");
    for (size_t i = json_array_size(errors); i-- > 0;)
        if (text_is_among(json_get_text(json_array_get(errors, i), "code"), of_the_verdict))
            json_array_remove(errors, i);
    if (json_array_size(errors) == 0 && result->status != STATUS_INTERRUPTED)
        result->status = STATUS_OK;
    json_array_remove(summary, json_array_size(summary) - 1);
    result->judging = JUDGING_FITNESS;
    verdict_close(result);
    json_put(result->document, "status", json_text(status_name(result->status)));
}

bool accept_absorb(struct result *own, const struct result *other)
{
    const size_t target = find_target(own, other);
    if (target == NO_TARGET || !take_in(own, target, other))
        return false;
    const char *heading =
        arena_format(&own->arena, "%s of %.10s", json_get_text(other->document, "probe"),
                     json_get_text(other->document, "started"));
    EACH_JSON (view, result_part(other, "views")) {
        json_t *copy = json_push(result_part(own, "views"), json_copy(view));
        const char *title = json_get_text(view, "title");
        json_put(copy, "title", json_textf("%s%s%s", heading, *title ? ": " : "", title));
        view_place(copy, PLACE_PAGE);
    }
    accept_tabulate(own);
    close_again(own);
    return true;
}

/* Each target's verdict becomes a check of its own there. */
static void add_target(struct result *all, const struct result *own, size_t index, const char *name)
{
    const json_t *target = json_array_get(result_part(own, "targets"), index);
    const size_t place = json_array_size(result_part(all, "targets"));
    struct text *why = arena_text(&all->arena);
    const enum verdict verdict = verdict_of(own, index, why);
    json_push(result_part(all, "targets"),
              json_pack("{so sO?}", "path",
                        target ? json_textf("%s:%s", name, target_name(target)) : json_text(name),
                        "serial", json_object_get(target, "serial")));
    bool explained = false;
    EACH_JSON (check, result_part(own, "checks")) {
        if (json_get_target(check) != index || check_outcome_of(check) != CHECK_NOT_RUN)
            continue;
        json_put(json_push(result_part(all, "checks"), json_copy(check)), "target",
                 json_count(place));
        explained |= verdict == VERDICT_INCONCLUSIVE && check_is_required(check);
    }
    if (explained)
        return;
    check_declare(all, "acceptance", place);
    check_settle(all, outcomes[verdict], "acceptance", place, "%s", text_string(why));
}

void accept_sum_up(const struct result *own, const json_t *names, size_t count, struct result *all)
{
    for (size_t i = 0; i < count; i++)
        for (size_t t = 0; t == 0 || t < json_array_size(result_part(&own[i], "targets")); t++)
            add_target(all, &own[i], t, json_as_text(json_array_get(names, i)));
    struct table table = table_open(all, NULL, "Decisions");
    EACH_JSON (target, result_part(all, "targets"))
        add_decision(&table, NULL, all, target_index);
    close_again(all);
    json_put(all->document, "targets", json_array()); /* they are described in their own results */
}
