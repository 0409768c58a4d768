/* Recording checks. verdict.c weighs them. */
#include "core/result/checks.h"

#include <string.h>

#include "core/base/memory.h"

static const char *const outcome_names[] = {"not-run", "pass", "suspect", "fail"};

/* An outcome from a later version is no pass. */
enum check_outcome check_outcome_of(const json_t *check)
{
    for (size_t i = 0; i < COUNT_OF(outcome_names); i++)
        if (strcmp(json_get_text(check, "outcome"), outcome_names[i]) == 0)
            return (enum check_outcome)i;
    return CHECK_SUSPECT;
}

bool check_is_required(const json_t *check)
{
    return json_is_true(json_object_get(check, "required"));
}

json_t *check_named(const struct result *result, const char *name, size_t target)
{
    EACH_JSON (check, result_part(result, "checks"))
        if (json_get_target(check) == target && json_text_is(check, "name", name))
            return check;
    return NULL;
}

static json_t *find_or_add(struct result *result, const char *name, size_t target)
{
    json_t *checks = result_part(result, "checks"), *known = check_named(result, name, target);
    if (known)
        return known;
    return json_push(checks, json_pack("{so so ss ss sb}", "name", json_text(name), "target",
                                       json_target(target), "outcome", outcome_names[CHECK_NOT_RUN],
                                       "reason", "the run ended before that", "required", false));
}

void check_declare(struct result *result, const char *name, size_t target)
{
    json_put(find_or_add(result, name, target), "required", json_true());
}

void check_settle(struct result *result, enum check_outcome outcome, const char *name,
                  size_t target, const char *reason_format, ...)
{
    json_t *check = find_or_add(result, name, target);
    if (outcome < check_outcome_of(check))
        return;
    va_list arguments;
    va_start(arguments, reason_format);
    json_put(check, "outcome", json_text(outcome_names[outcome]));
    json_put(check, "reason", json_text_list(reason_format, arguments));
    va_end(arguments);
}

void checks_fold(struct result *whole, const struct result *part, const char *prefix)
{
    EACH_JSON (check, result_part(part, "checks")) {
        const enum check_outcome outcome = check_outcome_of(check);
        const size_t target = json_get_target(check);
        char name[128];
        text_format(name, sizeof name, "%s%s", prefix, json_get_text(check, "name"));
        const size_t before = json_array_size(result_part(whole, "checks"));
        json_t *own = find_or_add(whole, name, target);
        const bool left_open = before == json_array_size(result_part(whole, "checks")) &&
                               check_is_required(own) && check_outcome_of(own) == CHECK_NOT_RUN;
        /* That one run passed says nothing for another that did not get so far. */
        if (outcome == CHECK_PASS && left_open)
            continue;
        if (check_is_required(check) && outcome == CHECK_NOT_RUN &&
            check_outcome_of(own) == CHECK_PASS)
            json_put(own, "outcome", json_text(outcome_names[CHECK_NOT_RUN]));
        if (check_is_required(check))
            check_declare(whole, name, target);
        check_settle(whole, outcome, name, target, "%s", json_get_text(check, "reason"));
    }
}
