/*
 * The result of a run. It is held as the very JSON document that is saved (docs/reference.md),
 * so that a live run and a saved file cannot render differently. One thread at a time.
 */
#ifndef STRATA_CORE_RESULT_RESULT_H
#define STRATA_CORE_RESULT_RESULT_H

#include "core/base/arena.h"
#include "core/result/measurement.h"
#include "core/result/notice.h"

#define RESULT_FORMAT 1

enum judging {
    JUDGING_NONE,     /* it measures, and its verdict is null */
    JUDGING_ADVISORY, /* it has a verdict, which leaves the status alone */
    JUDGING_STRICT,   /* only a pass is ok */
    JUDGING_FITNESS,  /* the same, and the last sentence says which targets to accept */
};

struct result {
    json_t *document;
    enum status status; /* of the first error */
    enum judging judging;
    bool closed;             /* the verdict is made */
    json_t *target_verdicts; /* see verdict_also_in */
    struct arena arena;      /* for wording it */

    /* Optional: is shown each measurement as it is added. */
    void (*on_measurement)(void *listener, const struct measurement *measurement);
    void *listener;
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

/* Adds a sentence to the summary, which closes the text report and opens the HTML one. */
void result_conclude(struct result *result, const char *format, ...) PRINTF_LIKE(2, 3);

/* Makes the verdict, the first time; settles the status; and returns the exit code. */
int result_finish(struct result *result);

void result_serialize(const struct result *result, struct text *out);

#endif
