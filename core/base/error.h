/* An error is a value that travels up to cli/, which alone prints and exits. */
#ifndef STRATA_CORE_BASE_ERROR_H
#define STRATA_CORE_BASE_ERROR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/* The values are the exit codes; an interrupt adds its signal's number. */
enum status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_INVALID = 2,
    STATUS_REFUSED = 3,
    STATUS_UNAVAILABLE = 4,
    STATUS_INTERRUPTED = 128,
};

struct error {
    enum status status;
    const char *code;   /* a literal that scripts match on: "io", "in-use", "usage"... */
    char message[1024]; /* the cause, then the cure */
    size_t advice_at;   /* where in the message error_advise began; 0 if it did not */
    bool faultless;     /* it fails the run, but says nothing against a target */
    bool targeted;      /* it is about the target with that index */
    size_t target;
    bool located; /* offset and length hold the bytes concerned */
    uint64_t offset;
    uint64_t length;
};

void error_set(struct error *error, enum status status, const char *code, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Takes status and code from an errno value, and appends its text to the message. */
void error_set_errno(struct error *error, int number, const char *format, ...) PRINTF_LIKE(3, 4);

void error_append(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts words before the message, and keeps all else. */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Appends the cure: a literal such as ". Lower {depth}", with options as in dialect.h. */
void error_advise(struct error *error, const char *advice);
int error_cause_length(const struct error *error); /* of the message without that, for %.*s */

void error_blame(struct error *error, size_t target);
void error_locate(struct error *error, uint64_t offset, uint64_t length);
const char *status_name(enum status status);

/* For `return fail(...)`. Macros, so that analysers see the false. */
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_errno(...) (error_set_errno(__VA_ARGS__), false)
#define fail_advising(error, advice, ...)                                                          \
    (error_set(error, __VA_ARGS__), error_advise(error, advice), false)
#define fail_usage(error, ...) fail(error, STATUS_INVALID, "usage", __VA_ARGS__)
#define fail_limit(error, ...) fail(error, STATUS_INVALID, "limit", __VA_ARGS__)

#endif
