/* From the checks, events and errors of a run to its verdict, closing sentences and status. */
#include "core/result/verdict.h"

#include "core/result/checks.h"
#include "core/result/events.h"
#include "core/result/names.h"

#define REASONS_MOST 4 /* in one sentence; the lists have them all */
#define NAMES_MOST 8
#define VERDICT_COUNT (VERDICT_FAIL + 1)

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[VERDICT_COUNT] = {"pass", "inconclusive", "suspect", "fail"};
    return names[verdict];
}

static size_t count_targets(const struct result *result)
{
    return json_array_size(result_part(result, "targets"));
}

static const char *name_of(const struct result *result, size_t target)
{
    return target_name(json_array_get(result_part(result, "targets"), target));
}

/* The worst that has been seen, and each distinct reason for it. */
struct worst_case {
    enum verdict verdict;
    json_t *reasons;
};

static void weigh(struct worst_case *worst, enum verdict verdict, json_t *reason)
{
    if (verdict > worst->verdict) {
        worst->verdict = verdict;
        json_array_clear(worst->reasons);
    }
    if (verdict == worst->verdict && !json_contains(worst->reasons, reason))
        json_array_append(worst->reasons, reason);
    json_decref(reason);
}

static bool concerns(const json_t *entry, size_t target)
{
    const size_t own = json_get_target(entry);
    return own == target || own == NO_TARGET || target == NO_TARGET;
}

/* Returns whether any of them is a declared one. */
static bool weigh_checks(struct worst_case *worst, const json_t *checks, size_t target)
{
    static const enum verdict verdicts[] = {VERDICT_INCONCLUSIVE, VERDICT_PASS, VERDICT_SUSPECT,
                                            VERDICT_FAIL};
    bool declared = false;
    EACH_JSON (check, checks) {
        const enum check_outcome outcome = check_outcome_of(check);
        const char *reason = json_get_text(check, "reason");
        if (!concerns(check, target) || (outcome == CHECK_NOT_RUN && !check_is_required(check)))
            continue;
        declared |= check_is_required(check);
        weigh(worst, verdicts[outcome],
              outcome == CHECK_NOT_RUN
                  ? json_textf("%s not checked (%s)", json_get_text(check, "name"), reason)
                  : json_text(reason));
    }
    return declared;
}

/* A check that explains the verdict as well says it better than the error behind it. */
static void weigh_errors(struct worst_case *worst, const json_t *errors, size_t target)
{
    EACH_JSON (error, errors) {
        const enum verdict verdict =
            json_is_true(json_object_get(error, "fault")) ? VERDICT_FAIL : VERDICT_INCONCLUSIVE;
        if (concerns(error, target) && verdict > worst->verdict)
            weigh(worst, verdict, json_text(json_get_text(error, "text")));
    }
}

static json_t *events_in_words(const struct event_totals *totals)
{
    struct text text = {0};
    events_describe(totals, &text);
    return json_take_text(&text);
}

static void add_list(struct text *out, const json_t *items, const char *joint, size_t most)
{
    const size_t count = json_array_size(items);
    for (size_t i = 0; i < count && i < most; i++)
        text_add(out, "%s%s", i ? joint : "", json_as_text(json_array_get(items, i)));
    if (count > most)
        text_add(out, "%sand %zu more", joint, count - most);
}

static enum verdict judge(const struct result *result, size_t target, struct text *why)
{
    struct worst_case worst = {VERDICT_PASS, json_array()};
    const bool declared = weigh_checks(&worst, result_part(result, "checks"), target);
    weigh_errors(&worst, result_part(result, "errors"), target);
    const struct event_totals events = events_total(result, target);
    if (events.count > 0)
        weigh(&worst, VERDICT_SUSPECT, events_in_words(&events));
    if (!declared && worst.verdict == VERDICT_PASS)
        weigh(&worst, VERDICT_INCONCLUSIVE, json_text("nothing was checked"));
    if (why)
        add_list(why, worst.reasons, "; ", worst.verdict == VERDICT_PASS ? SIZE_MAX : REASONS_MOST);
    json_decref(worst.reasons);
    return worst.verdict;
}

/* The run is as bad as its worst target, even one that has no check at all. */
enum verdict verdict_of(const struct result *result, size_t target, struct text *why)
{
    size_t judged = target;
    for (size_t i = 0; target == NO_TARGET && judged == NO_TARGET && i < count_targets(result); i++)
        if (judge(result, i, NULL) == VERDICT_INCONCLUSIVE &&
            judge(result, NO_TARGET, NULL) == VERDICT_PASS)
            judged = i;
    return judge(result, judged, why);
}

void verdict_also_in(struct result *result, json_t *list)
{
    json_decref(result->target_verdicts);
    result->target_verdicts = json_incref(list);
}

static void add_target_list(struct text *out, const struct result *result,
                            const enum verdict *verdicts, enum verdict wanted, size_t count)
{
    json_t *names = json_array();
    for (size_t i = 0; i < count_targets(result); i++) {
        if (verdicts[i] != wanted)
            continue;
        struct text why = {0};
        if (count <= REASONS_MOST)
            judge(result, i, &why);
        json_push(names, json_textf(why.length ? "%s (%s)" : "%s%s", name_of(result, i),
                                    text_string(&why)));
        text_free(&why);
    }
    add_list(out, names, ", ", NAMES_MOST);
    json_decref(names);
}

/* Reasons hold each target's own figures, so a pass of several is told by the checks' names. */
static void add_coverage(struct text *out, const struct result *result)
{
    struct worst_case passed = {VERDICT_PASS, json_array()};
    json_t *counts = json_object();
    EACH_JSON (check, result_part(result, "checks")) {
        const char *name = json_get_text(check, "name");
        const json_int_t count = json_integer_value(json_object_get(counts, name)) + 1;
        if (check_outcome_of(check) != CHECK_PASS)
            continue;
        json_put(counts, name, json_integer(count));
        if (json_get_target(check) == NO_TARGET || (size_t)count == count_targets(result))
            weigh(&passed, VERDICT_PASS, json_text(name));
    }
    text_add(out, "%s", json_array_size(passed.reasons) ? " the checks of " : "");
    add_list(out, passed.reasons, ", ", SIZE_MAX);
    json_decref(passed.reasons);
    json_decref(counts);
}

/* The caveats above say why, and of which targets. */
static void add_omissions(struct text *out, const struct result *result)
{
    json_t *names = json_array();
    EACH_JSON (check, result_part(result, "checks"))
        if (check_outcome_of(check) == CHECK_NOT_RUN)
            json_push_once(names, json_text(json_get_text(check, "name")));
    text_add(out, "%s", json_array_size(names) ? "; not checked on some or all: " : "");
    add_list(out, names, ", ", SIZE_MAX);
    json_decref(names);
}

static void add_counts(struct text *out, struct result *result)
{
    static const char *const words[VERDICT_COUNT] = {"passed", "inconclusive", "suspect", "FAILED"};
    const size_t all = count_targets(result);
    enum verdict *verdicts = arena_allocate(&result->arena, all, sizeof *verdicts);
    size_t counts[VERDICT_COUNT] = {0};
    for (size_t i = 0; i < all; i++)
        counts[verdicts[i] = judge(result, i, NULL)]++;
    if (counts[VERDICT_PASS] == all) {
        text_add(out, "all %zu passed", all);
        add_coverage(out, result);
        add_omissions(out, result);
        return;
    }
    for (enum verdict verdict = VERDICT_FAIL; verdict > VERDICT_PASS; verdict--) {
        if (counts[verdict] == 0)
            continue;
        text_add(out, "%s%zu of %zu %s: ", out->length ? ". " : "", counts[verdict], all,
                 words[verdict]);
        add_target_list(out, result, verdicts, verdict, counts[verdict]);
    }
    if (counts[VERDICT_PASS] > 0)
        text_add(out, ". %zu passed", counts[VERDICT_PASS]);
}

static void add_decisions(struct text *out, struct result *result)
{
    static const char *const words[VERDICT_COUNT] = {"accept ", "do not yet accept ", "look at ",
                                                     "reject "};
    const size_t all = count_targets(result);
    enum verdict *verdicts = arena_allocate(&result->arena, all, sizeof *verdicts);
    size_t counts[VERDICT_COUNT] = {0};
    for (size_t i = 0; i < all; i++)
        counts[verdicts[i] = judge(result, i, NULL)]++;
    for (enum verdict verdict = VERDICT_FAIL; verdict > VERDICT_PASS; verdict--) {
        if (counts[verdict] == 0)
            continue;
        text_add(out, "%s%s", out->length ? "; " : "", words[verdict]);
        add_target_list(out, result, verdicts, verdict, counts[verdict]);
    }
    if (counts[VERDICT_PASS] == 0)
        return;
    text_add(out, "%s%s", out->length ? "; " : "", words[VERDICT_PASS]);
    if (counts[VERDICT_PASS] > 1)
        text_add(out, "%s %zu", counts[VERDICT_PASS] == all ? "all" : "the other",
                 counts[VERDICT_PASS]);
    json_t *omitted = json_array();
    for (size_t i = 0; i < all; i++) {
        if (verdicts[i] == VERDICT_PASS && counts[VERDICT_PASS] == 1)
            text_add(out, "%s", name_of(result, i));
        EACH_JSON (check, result_part(result, "checks"))
            if (verdicts[i] == VERDICT_PASS && concerns(check, i) &&
                check_outcome_of(check) == CHECK_NOT_RUN)
                json_push_once(omitted, json_text(json_get_text(check, "name")));
    }
    text_add(out, "%s", json_array_size(omitted) ? ", with these not checked: " : "");
    add_list(out, omitted, ", ", SIZE_MAX);
    json_decref(omitted);
}

static void share_verdicts(const struct result *result)
{
    EACH_JSON (entry, result->target_verdicts)
        json_put(entry, "verdict",
                 json_text(verdict_name(verdict_of(result, json_get_target(entry), NULL))));
}

/* A status other than ok has an error to match on. Only a failure is any target's fault. */
static void settle_status(struct result *result, enum verdict verdict, const char *sentence)
{
    if (result->judging < JUDGING_STRICT || verdict == VERDICT_PASS)
        return;
    const enum status status = verdict == VERDICT_INCONCLUSIVE ? STATUS_UNAVAILABLE : STATUS_FAILED;
    if (result->status == STATUS_OK) {
        struct error error;
        error_set(&error, status, verdict == VERDICT_FAIL ? "failed" : verdict_name(verdict), "%s",
                  sentence);
        error.faultless = true; /* the checks say whose fault it is */
        result_add_error(result, &error);
    }
    if (status == STATUS_FAILED && result->status == STATUS_UNAVAILABLE)
        result->status = STATUS_FAILED;
}

static void close_with_verdict(struct result *result)
{
    static const char *const words[VERDICT_COUNT] = {"PASS", "INCONCLUSIVE", "SUSPECT", "FAIL"};
    struct text *why = arena_text(&result->arena);
    const bool several = count_targets(result) > 1;
    const bool decides = result->judging == JUDGING_FITNESS && count_targets(result) > 0;
    const enum verdict verdict = verdict_of(result, NO_TARGET, several || decides ? NULL : why);
    if (decides)
        add_decisions(why, result);
    else if (several)
        add_counts(why, result);
    json_put(result->document, "verdict", json_text(verdict_name(verdict)));
    share_verdicts(result);
    /* Of a run that never began, its error is all there is to say. */
    if (json_array_size(result_part(result, "checks")) == 0 && verdict == VERDICT_INCONCLUSIVE &&
        result->status != STATUS_OK)
        return;
    const char *sentence =
        arena_format(&result->arena, "%s: %s.", words[verdict], text_string(why));
    result_conclude(result, "%s", sentence);
    settle_status(result, verdict, sentence);
}

void headline_withhold(struct result *result, size_t target, const char *figure,
                       const char *reason_format, ...)
{
    json_t *withheld = result_part(result, "withheld");
    va_list arguments;
    va_start(arguments, reason_format);
    json_push(withheld ? withheld : json_put(result->document, "withheld", json_array()),
              json_pack("{so so so}", "target", json_target(target), "figure", json_text(figure),
                        "reason", json_text_list(reason_format, arguments)));
    va_end(arguments);
}

bool headline_contradicted(struct result *result, size_t target, const char *figure)
{
    const struct event_totals totals = events_total(result, target);
    const uint64_t *counts = totals.counts;
    if (counts[EVENT_STALL] + counts[EVENT_TIMEOUT] + counts[EVENT_RESET] == 0)
        return false;
    headline_withhold(result, target, figure, "the storage did not keep answering");
    return true;
}

static void conclude_events(struct result *result)
{
    json_t *troubles = json_array();
    for (size_t i = 0; i < count_targets(result); i++) {
        const struct event_totals totals = events_total(result, i);
        json_t *words = events_in_words(&totals);
        if (totals.count > 0)
            json_push(troubles, json_textf("%s had %s", name_of(result, i), json_as_text(words)));
        json_decref(words);
    }
    struct text *list = arena_text(&result->arena);
    add_list(list, troubles, "; ", REASONS_MOST);
    json_decref(troubles);
    if (list->length > 0)
        result_conclude(result, "Meanwhile %s. These are not the figures of healthy storage.",
                        text_string(list));
}

/* A measuring command has no verdict, but what is open still comes after its figures. */
static void close_with_doubts(struct result *result)
{
    EACH_JSON (check, result_part(result, "checks")) {
        const char *name = name_of(result, json_get_target(check));
        if (check_outcome_of(check) > CHECK_PASS)
            result_conclude(result, "%s%s%s: %s.",
                            check_outcome_of(check) == CHECK_FAIL ? "FAIL" : "SUSPECT",
                            *name ? ": " : "", name, json_get_text(check, "reason"));
    }
    conclude_events(result);
}

void verdict_close(struct result *result)
{
    if (result->judging == JUDGING_NONE)
        close_with_doubts(result);
    EACH_JSON (entry, result_part(result, "withheld")) {
        const char *name = count_targets(result) > 1 ? name_of(result, json_get_target(entry)) : "";
        result_conclude(result, "No %s is given%s%s: %s.", json_get_text(entry, "figure"),
                        *name ? " for " : "", name, json_get_text(entry, "reason"));
    }
    if (result->judging != JUDGING_NONE)
        close_with_verdict(result);
}
