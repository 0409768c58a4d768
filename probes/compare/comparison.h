/* What is compared: contenders by rows. live.c and saved.c fill it, and the rest judge it. */
#ifndef STRATA_PROBES_COMPARE_COMPARISON_H
#define STRATA_PROBES_COMPARE_COMPARISON_H

#include "core/result/view.h"
#include "probes/compare/ratio.h"

#define NOBODY SIZE_MAX
#define TRANSFER_BYTES (64 * KIB) /* from here on, people think in bytes and not in requests */

/* A live target, or one target of a saved result. */
struct contender {
    char *name;
    size_t input;    /* index of its operand */
    size_t target;   /* index among that input's targets */
    size_t baseline; /* the earlier contender that it is held against, or NOBODY */
    json_t *about;   /* {"target", "host", "strata"}, as in a result */
};

enum metric { METRIC_IOPS, METRIC_LATENCY, METRIC_P90, METRIC_P99, METRIC_CPU, METRIC_COUNT };

/* What must be equal for two measurements to be alike. */
struct likeness {
    const char *name, *backend, *op; /* "" where there is none */
    double record_bytes, depth, threads;
    size_t repeat; /* how many of the same went before it on its target */
};

struct reading {
    size_t contender;
    struct estimate estimate;
    double *rounds; /* of an interleaved run, estimate.samples of them; else NULL */
};

/* One metric of one workload. Sparse, since saved results need have nothing in common. */
struct row {
    char *workload; /* the likeness in full */
    char *label;    /* short, for tables */
    enum metric metric;
    double shown_bytes; /* if not 0, a rate is shown in bytes a second, at so many a request */
    size_t reading_count;
    struct reading *readings; /* in order of contender */
};

/* Start from {0}. */
struct comparison {
    bool live;
    size_t contender_count, row_count;
    struct contender *contenders;
    struct row *rows;
};

/* Takes over `about`. The pointer lasts until the next is added; so do those of rows. */
struct contender *comparison_add_contender(struct comparison *comparison, const char *name,
                                           json_t *about);
struct row *comparison_add_row(struct comparison *comparison, const char *workload,
                               const char *label, enum metric metric);
void comparison_free(struct comparison *comparison);

size_t comparison_input_count(const struct comparison *comparison); /* those with a contender */
bool comparison_is_tabled(const struct comparison *comparison);

/* A text member of its target; "" if there is none. */
const char *contender_fact(const struct contender *contender, const char *key);

/* An array among the result's findings, which is added if it is missing. */
json_t *finding_list(struct result *result, const char *key);

void row_add_reading(struct row *row, struct reading reading); /* takes over its rounds */
const struct reading *row_reading(const struct row *row, size_t contender); /* NULL if none */

/* A value as a table cell, in the row's unit. */
json_t *row_cell(const struct row *row, double value);

const char *metric_name(enum metric metric);

/* "seek io_uring read 4 KiB depth 32 threads 1" */
void likeness_describe(const struct likeness *likeness, struct text *out);

/* "seek 4K q32": a backend and a plain read go without saying unless they tell rows apart. */
void likeness_label(const struct likeness *likeness, bool with_backend, struct text *out);

/* The `shown_bytes` of a row of this likeness. */
double likeness_shown_bytes(const struct likeness *likeness);

#endif
