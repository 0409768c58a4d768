/*
 * Notices: a result's warnings and errors. Each has a code, the target and device that it is
 * about, a text and advice, so that nothing needs to be read out of its message.
 */
#ifndef STRATA_CORE_RESULT_NOTICE_H
#define STRATA_CORE_RESULT_NOTICE_H

#include "core/base/error.h"
#include "core/result/json.h"

#define NO_TARGET SIZE_MAX /* in place of an index: the run as a whole */

struct result;

struct notice {
    const char *code;
    size_t target;
    const char *device; /* the member or layer concerned; NULL for the target itself */
    const char *advice; /* NULL, or a sentence without its stop, with options as in dialect.h */
};

/*
 * The message opens with the name of the device or target, if there is one, so the text should
 * not repeat that. The same warning twice is kept once.
 */
void result_add_warning(struct result *result, struct notice notice, const char *format, ...)
    PRINTF_LIKE(3, 4);
#define result_warn_about(result, index, word, ...)                                                \
    result_add_warning(result, (struct notice){.code = (word), .target = (index)}, __VA_ARGS__)
#define result_warn(result, word, ...) result_warn_about(result, NO_TARGET, word, __VA_ARGS__)

/* Whether there is a warning with that code, target and device. */
bool result_has_warning(const struct result *result, struct notice like);

/* The first error sets the status. */
void result_add_error(struct result *result, const struct error *error);

/* The "target" of a notice, a check or an event: written, and read back. */
json_t *json_target(size_t target);
size_t json_get_target(const json_t *entry);

#endif
