/* The measurements of `load`: the ceiling, then steps of open-loop load below it. */
#ifndef STRATA_PROBES_LOAD_STEPS_H
#define STRATA_PROBES_LOAD_STEPS_H

#include "core/engine/measure.h"
#include "probes/load/curve.h"

#define CURVE_STEPS 10
#define SEARCH_STEPS 12   /* for a latency target */
#define STEP_LEAST_IOS 20 /* for its figures to mean something */
#define REPEATS_MOST 3    /* of steps that stalled, in all */
#define WRITER_RATES 3
#define LOADS_BESIDE_WRITER 4
#define LOAD_POINTS_MAX (CURVE_STEPS + SEARCH_STEPS + WRITER_RATES * LOADS_BESIDE_WRITER)

struct latency_target {
    char figure[16];   /* "p99", "mean" */
    double quantile;   /* 0: the mean */
    uint64_t limit_ns; /* 0: there is no target */
};

struct load_setup {
    const struct run_context *context;
    struct job job;
    const struct job *writer; /* may be NULL */
    uint64_t step_ns;
    bool even; /* arrivals */
    struct latency_target target;

    /* measure, or what a simulation puts in its place. */
    bool (*measure)(const struct run_context *context, const struct job *jobs, size_t count,
                    struct measurement *measurements, struct error *error);
};

/* Latencies run from the time at which a request was due. */
struct load_point {
    double offered_iops, iops;
    double offered_write_bytes_per_s, write_bytes_per_s;
    double mean_ns, p50_ns, p99_ns, p999_ns;
    double target_ns; /* the figure that the target is about */
    uint64_t ios;
    size_t writer; /* which of its rates, from 1; 0 without */
    bool searched; /* for the target, beyond the fixed steps */
    bool behind, writer_behind;
};

struct load_findings {
    double ceiling_iops, ceiling_depth; /* 0 if not measured */
    double write_ceiling_bytes_per_s;
    size_t count;
    struct load_point points[LOAD_POINTS_MAX];
    bool curve_done, search_done;
    uint32_t repeats;
    bool spoilt;    /* a step stalled when no repeat was left */
    uint32_t flags; /* of all measurements together */

    /* Without a writer. */
    struct latency_curve median, target;
};

/* How many measurements it makes at most; each takes step_ns and a warm-up. */
uint32_t load_step_count(bool has_target, bool has_writer);
uint64_t load_warmup_ns(uint64_t step_ns);

/* In steps' worth of the ceiling: how much the job, and the writer, would move. */
double load_job_steps(bool has_target);
double load_writer_steps(void);

/* Adds the measurements to the result, and fills `findings`, which start from {0}. */
bool load_measure(const struct load_setup *setup, struct load_findings *findings,
                  struct result *result, struct error *error);

/* Where the median is twice that of light load; NAN if it never is. */
double load_knee_iops(const struct load_findings *findings);

/* The highest load that meets the target; 0 if none does. */
double load_within_target_iops(const struct load_findings *findings,
                               const struct latency_target *target);

#endif
