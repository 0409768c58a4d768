#include "core/result/failure.h"

#include <ctype.h>
#include <string.h>

#include "core/base/memory.h"

/* An interrupt takes over the status, but what was found until then stands. */
const json_t *result_failure(const struct result *result)
{
    const json_t *first = json_array_get(result_part(result, "errors"), 0);
    if (strcmp(json_get_text(first, "code"), "slower") == 0) /* losing a comparison is no fault */
        return NULL;
    if (result->status == STATUS_FAILED)
        return first ? first : result->document;
    return result->status == STATUS_INTERRUPTED ? first : NULL;
}

const json_t *target_status(const struct result *result, size_t target)
{
    const json_t *each = json_object_get(result_part(result, "findings"), "targets");
    for (size_t i = 0; i < json_array_size(each); i++)
        if (json_get_number(json_array_get(each, i), "target") == (double)target)
            return json_array_get(each, i);
    return NULL;
}

/* As a whole word: an error of /dev/sdaa says nothing of /dev/sda. */
static bool names_path(const char *message, const char *path)
{
    const size_t length = strlen(path);
    for (const char *at = message; length > 0 && (at = strstr(at, path)); at++) {
        const char next = at[length];
        if ((at == message || at[-1] == ' ') &&
            (strchr(" :,;", next) || (next == '.' && !isgraph((unsigned char)at[length + 1]))))
            return true;
    }
    return false;
}

static const json_t *error_naming(const struct result *result, size_t target)
{
    const json_t *errors = result_part(result, "errors");
    const json_t *about = json_array_get(result_part(result, "targets"), target);
    for (size_t i = 0; i < json_array_size(errors); i++) {
        const char *message = json_get_text(json_array_get(errors, i), "message");
        const char *label = json_get_text(about, "label");
        if (names_path(message, json_get_text(about, "path")) ||
            (*label && text_starts_with(message, label) && message[strlen(label)] == ':'))
            return json_array_get(errors, i);
    }
    return NULL;
}

const json_t *target_failure(const struct result *result, size_t target)
{
    const json_t *failure = result_failure(result);
    if (!failure)
        return NULL;
    const json_t *named = error_naming(result, target), *own = target_status(result, target);
    if (named)
        return named;
    if (own && strcmp(json_get_text(own, "status"), "failed") == 0)
        return own;
    for (size_t i = 0; i < json_array_size(result_part(result, "targets")); i++)
        if (error_naming(result, i) ||
            strcmp(json_get_text(target_status(result, i), "status"), "failed") == 0)
            return NULL;
    return failure;
}

size_t *failed_first(const struct result *results, size_t count)
{
    size_t *order = must_allocate(count + 1, sizeof *order), placed = 0;
    for (int failed = 1; failed >= 0; failed--)
        for (size_t i = 0; i < count; i++)
            if ((result_failure(&results[i]) != NULL) == failed)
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
