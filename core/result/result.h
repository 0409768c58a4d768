/*
 * The result of a run. It is held as the very JSON document that is saved (docs/results.md),
 * so that a live run and a saved file cannot render differently. One thread at a time.
 */
#ifndef STRATA_CORE_RESULT_RESULT_H
#define STRATA_CORE_RESULT_RESULT_H

#include "core/base/text.h"
#include "core/result/measurement.h"

#define RESULT_FORMAT 1

struct result {
    json_t *document;
    enum status status; /* of the first error */
};

void result_init(struct result *result, const char *probe, int argc, char *const *argv);
void result_free(struct result *result);
void result_mark_started(struct result *result); /* sets "started" to now */

/* A top-level member, borrowed: "findings", "targets", "measurements", "views"... */
json_t *result_part(const struct result *result, const char *key);

/* Returns the measurement's object, for keys of the probe's own. */
json_t *result_add_measurement(struct result *result, const struct measurement *measurement);

/* Sets a key of "findings". Takes over `value` and returns it. */
json_t *result_find(struct result *result, const char *key, json_t *value);

/* Adds a sentence to the verdict, which closes the text report and opens the HTML one. */
void result_conclude(struct result *result, const char *format, ...) PRINTF_LIKE(2, 3);

/* The same warning twice is kept once. */
void result_warn(struct result *result, const char *code, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Records an error. The first one sets the status. */
void result_add_error(struct result *result, const struct error *error);

/* Settles the status, taking an interrupt into account, and returns the exit code. */
int result_finish(struct result *result);

void result_serialize(const struct result *result, struct text *out);

#endif
