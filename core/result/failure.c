#include "core/result/failure.h"

#include <string.h>

#include "core/base/memory.h"
#include "core/result/checks.h"
#include "core/result/events.h"

/* The first error or check that holds a fault against the target, or with NO_TARGET against any. */
static const json_t *fault_of(const struct result *result, size_t target)
{
    const json_t *errors = result_part(result, "errors"), *checks = result_part(result, "checks");
    EACH_JSON (error, errors)
        if (json_is_true(json_object_get(error, "fault")) &&
            (target == NO_TARGET || json_get_target(error) == target))
            return error;
    EACH_JSON (check, checks)
        if (check_outcome_of(check) == CHECK_FAIL &&
            (target == NO_TARGET || json_get_target(check) == target))
            return check;
    return NULL;
}

/* An interrupt takes over the status, and a command may bear with a failed check: both stand. */
const json_t *result_failure(const struct result *result)
{
    if (result->status != STATUS_FAILED && result->status != STATUS_INTERRUPTED &&
        result->status != STATUS_OK)
        return NULL;
    const bool unexplained =
        result->status == STATUS_FAILED && json_array_size(result_part(result, "errors")) == 0;
    const json_t *fault = fault_of(result, NO_TARGET);
    return fault || !unexplained ? fault : result->document;
}

const json_t *target_failure(const struct result *result, size_t target)
{
    const json_t *failure = result_failure(result);
    if (!failure || fault_of(result, target))
        return failure ? fault_of(result, target) : NULL;
    for (size_t i = 0; i < json_array_size(result_part(result, "targets")); i++)
        if (fault_of(result, i))
            return NULL;
    return failure;
}

bool target_finished(const struct result *result, size_t target)
{
    bool passed = false, open = false;
    EACH_JSON (check, result_part(result, "checks")) {
        if (json_get_target(check) != target)
            continue;
        passed |= check_outcome_of(check) == CHECK_PASS;
        open |= check_outcome_of(check) == CHECK_NOT_RUN && check_is_required(check);
    }
    return result->status == STATUS_OK || (passed && !open);
}

const char *result_trouble(const struct result *result)
{
    const char *verdict = json_get_text(result->document, "verdict");
    if (result_failure(result))
        return "failed";
    if (*verdict && strcmp(verdict, verdict_name(VERDICT_PASS)) != 0)
        return verdict;
    if (result->status != STATUS_OK)
        return status_name(result->status);
    bool suspect = events_total(result, EVERY_TARGET).count > 0;
    EACH_JSON (check, result_part(result, "checks"))
        suspect |= check_outcome_of(check) == CHECK_SUSPECT;
    return suspect ? verdict_name(VERDICT_SUSPECT) : NULL;
}

size_t *failed_first(const struct result *results, size_t count)
{
    size_t *order = must_allocate(count + 1, sizeof *order), placed = 0;
    for (int rank = 0; rank < 3; rank++)
        for (size_t i = 0; i < count; i++)
            if (!result_failure(&results[i]) + !result_trouble(&results[i]) == rank)
                order[placed++] = i;
    return order;
}

const char *failure_code(const json_t *failure)
{
    const char *code = json_get_text(failure, "code");
    return *code ? code : "failed";
}

const char *failure_message(const json_t *failure)
{
    const char *message = json_get_text(failure, "message");
    message = *message ? message : json_get_text(failure, "reason");
    return *message ? message : "its run ended with the status failed";
}
