/* What is compared: contenders by rows. Measuring or loading fills it, and the rest judge it. */
#ifndef STRATA_PROBES_COMPARE_COMPARISON_H
#define STRATA_PROBES_COMPARE_COMPARISON_H

#include "core/result/field.h"
#include "core/result/traits.h"
#include "probes/compare/ratio.h"

#define NOBODY SIZE_MAX
#define TRANSFER_BYTES (64 * KIB) /* from here on, people think in bytes and not in requests */

/* A live target, or one target of a saved result. */
struct contender {
    char *source;    /* its path or file */
    char *name;      /* as it is shown; see comparison_settle */
    size_t input;    /* index of its operand, or of its side under --before and --after */
    size_t target;   /* index among that input's targets */
    size_t baseline; /* the earlier contender that it is held against, or NOBODY */
    json_t *about;   /* {"target", "host", "strata"}, as in a result */

    double scatter, deviation;    /* of saved trials and runs: the mean of its rows */
    char *failure_code, *failure; /* NULL unless it failed; it is then in no row */
};

enum metric { METRIC_IOPS, METRIC_LATENCY, METRIC_P90, METRIC_P99, METRIC_CPU, METRIC_COUNT };

enum tail_kind { TAIL_OF_REQUESTS, TAIL_OF_FLUSHES, TAIL_KINDS };

struct reading {
    size_t contender;
    struct estimate estimate;
    double *rounds; /* of an interleaved run, estimate.samples of them; else NULL */
    struct run_series runs, p90[TAIL_KINDS], p99[TAIL_KINDS]; /* of saved results */
};

/* One metric of one workload. Sparse, since saved results need have nothing in common. */
struct row {
    char *workload; /* in exact words */
    char *label;    /* short, for tables */
    enum metric metric;
    double shown_bytes; /* if not 0, a rate is shown in bytes a second, at so many a request */
    size_t reading_count;
    struct reading *readings; /* in order of contender */
};

/* Start from {0}. */
struct comparison {
    double drift; /* for ratio_between_runs */
    size_t contender_count, row_count;
    struct contender *contenders;
    struct row *rows;
};

/* Takes over `about`. The pointer lasts until the next is added; so do those of rows. */
struct contender *comparison_add_contender(struct comparison *comparison, const char *source,
                                           json_t *about);
struct row *comparison_add_row(struct comparison *comparison, const char *workload,
                               const char *label, enum metric metric);
void comparison_free(struct comparison *comparison);

/* Adds each of the result's own targets, for a comparison that measures them. */
void comparison_add_targets(struct comparison *comparison, const struct result *result,
                            size_t count);

/* Only the first failure is kept. */
void contender_fail(struct contender *contender, const char *code, const char *message);

/* Once all is added: names the contenders, and takes the failed ones out of the rows. */
void comparison_settle(struct comparison *comparison);

size_t comparison_sound_count(const struct comparison *comparison); /* those that did not fail */
size_t comparison_input_count(const struct comparison *comparison); /* those with a contender */
bool comparison_is_tabled(const struct comparison *comparison);

/* Adds an object to `list` that says who it is, and returns that. */
json_t *contender_record(const struct contender *contender, json_t *list);

/* A text member of its target; "" if there is none. */
const char *contender_fact(const struct contender *contender, const char *key);

/* An array among the result's findings, which is added if it is missing, and a table of it. */
json_t *finding_list(struct result *result, const char *key);
struct table finding_table(struct result *result, const char *key, const char *title);

void row_add_reading(struct row *row, struct reading reading);        /* takes over its rounds */
struct reading *row_reading(const struct row *row, size_t contender); /* NULL if none */

/* Adds a reading from `count` interleaved rounds, of which it keeps a copy. */
void row_add_rounds(struct row *row, size_t contender, const double *rounds, size_t count);

static inline bool row_is_tail(const struct row *row)
{
    return row->metric == METRIC_P90 || row->metric == METRIC_P99;
}

/* A value as a table cell, in the row's unit. */
json_t *row_cell(const struct row *row, double value);

const char *metric_name(enum metric metric);

/* The `shown_bytes` of a row of this workload. */
static inline double shown_bytes_of(const struct traits *traits)
{
    return traits->record_bytes >= TRANSFER_BYTES ? traits->record_bytes : 0;
}

#endif
