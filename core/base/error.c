#include "core/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/base/dialect.h"

static void append_list(struct error *error, const char *format, va_list arguments)
    PRINTF_LIKE(2, 0);

static void append_list(struct error *error, const char *format, va_list arguments)
{
    const size_t used = strlen(error->message);
    vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
}

void error_set(struct error *error, enum status status, const char *code, const char *format, ...)
{
    /* Built aside, since an argument may be the old message. */
    struct error fresh = {.status = status, .code = code};
    va_list arguments;
    va_start(arguments, format);
    append_list(&fresh, format, arguments);
    va_end(arguments);
    *error = fresh;
}

static struct error classify(int number)
{
    switch (number) {
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
        return (struct error){.status = STATUS_INVALID, .code = "path"};
    case EACCES:
    case EPERM:
    case EROFS:
        return (struct error){.status = STATUS_UNAVAILABLE, .code = "permission"};
    case ENOMEM:
    case EMFILE:
    case ENFILE:
    case EAGAIN:
        return (struct error){.status = STATUS_UNAVAILABLE, .code = "limit"};
    case ENOSYS:
    case EOPNOTSUPP:
        return (struct error){.status = STATUS_UNAVAILABLE, .code = "unsupported"};
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return (struct error){.status = STATUS_FAILED, .code = "no-space"};
    case ENXIO:
    case ENODEV:
        return (struct error){.status = STATUS_FAILED, .code = "vanished"};
    default:
        return (struct error){.status = STATUS_FAILED, .code = "io"};
    }
}

void error_set_errno(struct error *error, int number, const char *format, ...)
{
    struct error fresh = classify(number);
    va_list arguments;
    va_start(arguments, format);
    append_list(&fresh, format, arguments);
    va_end(arguments);
    error_append(&fresh, ": %s", strerror(number));
    *error = fresh;
}

void error_append(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append_list(error, format, arguments);
    va_end(arguments);
}

void error_prefix(struct error *error, const char *format, ...)
{
    struct error words = {0};
    va_list arguments;
    va_start(arguments, format);
    append_list(&words, format, arguments);
    va_end(arguments);
    error->advice_at += error->advice_at ? strlen(words.message) : 0;
    error_append(&words, "%s", error->message);
    memcpy(error->message, words.message, sizeof words.message);
}

void error_advise(struct error *error, const char *advice)
{
    struct text spelt = {0};
    text_add_advice(&spelt, advice);
    error->advice_at = (size_t)error_cause_length(error);
    error_append(error, "%s", text_string(&spelt));
    text_free(&spelt);
}

int error_cause_length(const struct error *error)
{
    return (int)strnlen(error->message,
                        error->advice_at ? error->advice_at : sizeof error->message);
}

void error_blame(struct error *error, size_t target)
{
    error->targeted = true;
    error->target = target;
}

void error_locate(struct error *error, uint64_t offset, uint64_t length)
{
    error->located = true;
    error->offset = offset;
    error->length = length;
}

const char *status_name(enum status status)
{
    static const char *const names[] = {"ok", "failed", "invalid", "refused", "unavailable"};
    return status == STATUS_INTERRUPTED ? "interrupted" : names[status];
}
