/* Turns the workload options, with their lists, into every combination to be measured. */
#ifndef STRATA_PROBES_SHARED_MATRIX_H
#define STRATA_PROBES_SHARED_MATRIX_H

#include "probes/run/run.h"

#define MATRIX_LIMIT 4096 /* measurements, of all targets together */

struct cell {
    uint64_t backend; /* for run_workload_job */
    struct workload workload;
};

struct matrix {
    struct cell *cells; /* the record size varies fastest, then depth, threads, op and backend */
    size_t count;
};

/* What a probe does where the options are silent. */
struct matrix_defaults {
    const char *name;
    bool random;
    struct number_list records;
    struct number_list depths; /* empty: 1 */
    struct stop_rule stop;     /* zero: warm up, then settle within 5 s */
    bool beside_random;        /* the run has random workloads too, for --skew to apply to */
    enum load load;
    uint64_t backend; /* unless BACKEND_AUTO, this one whatever --backend says */
};

/*
 * For `plan`, once the targets are open: appends the cells, checks them against every target,
 * and declares reads, writes and duration. A cell that a list or "all" asks for and that cannot
 * be run here is left out, with a "skipped" warning.
 */
bool matrix_plan(struct run *run, const struct matrix_defaults *defaults, struct matrix *matrix,
                 struct error *error);
void matrix_free(struct matrix *matrix);

/* Whether its cells' names must tell their backends. */
bool matrix_varies_backend(const struct matrix *matrix);

/* matrix_plan, for a probe of one workload: lists are refused. */
bool matrix_plan_one(struct run *run, const struct matrix_defaults *defaults, struct cell *cell,
                     struct error *error);

/* Its value of --backend, for a cell. */
uint64_t backend_number(const struct backend *backend);

/* A default record size, rounded up to whole sectors of every target. */
uint64_t in_whole_sectors(const struct run *run, uint64_t bytes);

/* Fills one job for each of the run's targets. */
bool cell_jobs(struct run *run, const struct cell *cell, struct job *jobs, struct error *error);

#endif
