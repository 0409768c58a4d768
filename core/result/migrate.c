/* The wording and the keys that this file goes by are those of past releases, and cannot change. */
#include "core/result/migrate.h"

#include <ctype.h>
#include <string.h>

#include "core/result/verdict.h"

#define BATCH_MOST 256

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

static bool opens_with(const char *message, const char *name)
{
    return *name && text_starts_with(message, name) && message[strlen(name)] == ':';
}

/* The one that the message opens with, or else the only one that it names. */
static size_t target_named(const json_t *targets, const char *message)
{
    size_t named = NO_TARGET, count = 0;
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        const char *path = json_get_text(target, "path");
        if (opens_with(message, path) || opens_with(message, json_get_text(target, "label")))
            return i;
        if (names_path(message, path) && count++ == 0)
            named = i;
    }
    return count == 1 ? named : NO_TARGET;
}

static void migrate_error(const struct result *result, json_t *error)
{
    const bool failed = result->status == STATUS_FAILED || result->status == STATUS_INTERRUPTED;
    json_put(
        error, "target",
        json_target(target_named(result_part(result, "targets"), json_get_text(error, "message"))));
    json_put(error, "fault", json_boolean(failed && !json_text_is(error, "code", "slower")));
}

/* Each disk of a batch had a status of its own, in place of checks. */
static void migrate_statuses(struct result *result)
{
    const json_t *each = json_object_get(result_part(result, "findings"), "targets");
    for (size_t i = 0; i < json_array_size(each) && i < BATCH_MOST; i++) {
        const json_t *entry = json_array_get(each, i);
        const char *status = json_get_text(entry, "status");
        if (strcmp(status, "failed") == 0 || strcmp(status, "ok") == 0)
            check_settle(result, *status == 'f' ? CHECK_FAIL : CHECK_PASS, "data",
                         json_get_target(entry), "%s", json_get_text(entry, "reason"));
    }
}

void result_migrate(struct result *result)
{
    EACH_JSON (error, result_part(result, "errors"))
        if (!json_object_get(error, "fault"))
            migrate_error(result, error);
    if (json_array_size(result_part(result, "checks")) == 0)
        migrate_statuses(result);
}
