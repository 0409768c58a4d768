/* What is compared: candidates by rows. Measuring or loading fills it, and the rest judge it. */
#ifndef STRATA_PROBES_SHARED_COMPARISON_COMPARISON_H
#define STRATA_PROBES_SHARED_COMPARISON_COMPARISON_H

#include "core/result/field.h"
#include "core/result/workload_id.h"
#include "core/stats/ratio.h"

#define NOBODY SIZE_MAX

/* A live target, or one target of a saved result. */
struct candidate {
    char *source;    /* its path or file */
    char *name;      /* as it is shown; see comparison_settle */
    size_t input;    /* index of its operand, or of its side under --before and --after */
    size_t target;   /* index among that input's targets */
    size_t baseline; /* the earlier candidate that it is held against, or NOBODY */
    json_t *about;   /* {"target", "host", "strata"} and if saved "started", as in a result */

    double scatter, deviation;    /* of saved trials and runs: the mean of its rows */
    char *failure_code, *failure; /* NULL unless it failed; it is then in no row */
    char *trouble; /* NULL, or why it is suspect: it is then not ranked, and wins nothing */
};

enum metric { METRIC_IOPS, METRIC_LATENCY, METRIC_P90, METRIC_P99, METRIC_CPU, METRIC_COUNT };

enum tail_kind { TAIL_OF_REQUESTS, TAIL_OF_FLUSHES, TAIL_KINDS };

struct score {
    size_t candidate;
    struct estimate estimate;
    double *rounds; /* of an interleaved run, estimate.samples of them; else NULL */
    struct run_series runs, p90[TAIL_KINDS], p99[TAIL_KINDS]; /* of saved results */
    json_t *options; /* of a saved workload; see struct workload_id */
    double starved; /* the mean share of its runs for which a hypervisor held the processors back */
    bool mixed;     /* its own runs differ in them */
    struct costs *costs; /* see costs.h; NULL in rows of tails and of CPU */
    bool odd;            /* they are not those of most of the row */
};

/* One metric of one workload. Sparse, since saved results need have nothing in common. */
struct row {
    char *workload;        /* in exact words */
    char *label;           /* short, for tables */
    struct workload_id id; /* of a rate's row, without options; may be empty */
    enum metric metric;
    double shown_bytes; /* if not 0, a rate is shown in bytes a second, at so many a request */
    bool bounds;        /* its values are lower bounds */
    size_t score_count;
    struct score *scores; /* in order of candidate */
};

/* Start from {0}. */
struct comparison {
    double drift; /* for ratio_between_runs */
    bool live;
    size_t candidate_count, row_count;
    struct candidate *candidates;
    struct row *rows;
    struct arena arena; /* owns their strings, JSON and rounds */
};

/* Takes over `about`. The pointer lasts until the next is added; so do those of rows. */
struct candidate *comparison_add_candidate(struct comparison *comparison, const char *source,
                                           json_t *about);
struct row *comparison_add_row(struct comparison *comparison, const char *workload,
                               const char *label, enum metric metric);
void comparison_free(struct comparison *comparison);

/* Adds each of the result's own targets, for a comparison that measures them. */
void comparison_add_targets(struct comparison *comparison, const struct result *result,
                            size_t count);

/* Only the first failure is kept. */
void candidate_fail(struct comparison *comparison, size_t index, const char *code,
                    const char *message);

/* Takes over what a result's events and checks hold against the target. The first is kept. */
void candidate_take_trouble(struct comparison *comparison, size_t index,
                            const struct result *result, size_t target);

/* Once all is added: names the candidates, and takes the failed ones out of the rows. */
void comparison_settle(struct comparison *comparison);

size_t comparison_sound_count(const struct comparison *comparison); /* those that did not fail */
size_t comparison_input_count(const struct comparison *comparison); /* those with a candidate */
bool comparison_is_tabled(const struct comparison *comparison);
bool comparison_has_costs(const struct comparison *comparison);

/* Adds an object to `list` that says who it is, and returns that. */
json_t *candidate_record(const struct candidate *candidate, json_t *list);

/* A text member of its target; "" if there is none. */
const char *candidate_fact(const struct candidate *candidate, const char *key);

/* An array among the result's findings, which is added if it is missing, and a table of it. */
json_t *finding_list(struct result *result, const char *key);
struct table finding_table(struct result *result, const char *key, const char *title);

void row_add_score(struct row *row, struct score score);
struct score *row_score(const struct row *row, size_t candidate); /* NULL if none */

/* Adds a score from `count` interleaved rounds, of which it keeps a copy. */
void row_add_rounds(struct comparison *comparison, struct row *row, size_t candidate,
                    const double *rounds, size_t count);

/* Whether two scores of a row had different workloads. `listed` is as for workloads_differ. */
bool scores_unlike(const struct score *a, const struct score *b, json_t *listed);

static inline bool row_is_tail(const struct row *row)
{
    return row->metric == METRIC_P90 || row->metric == METRIC_P99;
}

/* A value as a table cell, in the row's unit. */
json_t *row_cell(const struct row *row, double value);

const char *metric_name(enum metric metric);

#endif
