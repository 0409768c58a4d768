/* One timed workload on one target, and its JSON form. */
#ifndef STRATA_CORE_RESULT_MEASUREMENT_H
#define STRATA_CORE_RESULT_MEASUREMENT_H

#include "core/result/counters.h"
#include "core/result/cpu_use.h"
#include "core/result/workload.h"
#include "core/stats/histogram.h"
#include "core/stats/interval.h"

#define TRIALS_MAX 64
#define TIMELINE_MAX 128

/* Of the target's controllers. */
struct interrupt_count {
    bool known;
    bool shared; /* another device raises some of the same */
    uint64_t count;
};

/* A stretch of a measurement. Counts are fractional where a request spans two stretches. */
struct slice {
    uint64_t elapsed_ns;
    double ios;
    double bytes;
};

/* Writing zeros counts as writing, as it does for the kernel. Pings are not saved apart. */
enum op_kind { KIND_READ, KIND_WRITE, KIND_DISCARD, KIND_SYNC, KIND_PING, KIND_COUNT };

/* Of single requests, where the measurement's own counts are of whole operations. */
struct op_counts {
    uint64_t ios, bytes;
    struct histogram latency;
};

/*
 * Start from {0}; what stays zero is saved as null where zero would be untrue. It spans 210 KiB, so
 * keep it off the stack.
 */
struct measurement {
    size_t target;       /* index into the result's targets */
    const char *name;    /* with the next six, what `compare` matches like with like by */
    const char *backend; /* may be NULL */
    const char *op;
    const char
        *variant; /* what else sets the workload apart, as options: "--skew 80/20"; or NULL */
    uint64_t record_bytes;
    uint32_t depth;
    uint32_t threads;
    uint64_t seed;
    struct workload workload;
    struct job_choices choices;
    bool plain; /* it had no source of its own */

    uint64_t ios, bytes, elapsed_ns;
    uint64_t at_ns;                   /* its start, since that of the run; 0 if unknown */
    uint64_t read_bytes, write_bytes; /* asked of the target; a rewrite counts in both */
    uint64_t flush_ns;                /* the closing flush, which is part of elapsed_ns */
    uint64_t split_bytes;             /* records were sent in pieces of this size */
    double achieved_depth;            /* of all threads together */
    double busiest_thread;            /* the fraction of the time that it spent on a processor */
    struct histogram latency;
    struct histogram response; /* from the scheduled start, when paced */
    struct op_counts by_op[KIND_COUNT];
    struct cpu_use cpu;
    struct interrupt_count interrupts;
    struct device_counters device;
    uint64_t sibling_bytes; /* moved on the same disk by the run's other jobs */
    bool stopped;           /* the process was stopped for some of the time */
    bool had_errors;        /* a request failed */
    bool force_async;       /* see struct route */
    bool unfinished;        /* a request or the closing flush never came back */

    size_t trial_count, timeline_count;
    struct slice trials[TRIALS_MAX];
    struct slice timeline[TIMELINE_MAX];
};

/* Counts a request, but not its latency, nor the operation that it may be only a part of. */
static inline struct op_counts *measurement_count_request(struct measurement *measurement,
                                                          enum op_kind kind, uint64_t bytes)
{
    struct op_counts *counts = &measurement->by_op[kind];
    counts->ios++;
    counts->bytes += bytes;
    measurement->read_bytes += kind == KIND_READ ? bytes : 0;
    measurement->write_bytes += kind == KIND_WRITE ? bytes : 0;
    return counts;
}

/* Counts a request that is an operation by itself. A flush is counted only among its kind. */
void measurement_count(struct measurement *measurement, enum op_kind kind, uint64_t bytes,
                       uint64_t latency_ns);

/* Adds counts and latencies, but no time: for work that was done side by side. */
void measurement_add_counts(struct measurement *sum, const struct measurement *part);

const char *op_kind_name(enum op_kind kind);

/* NAN when nothing was timed. */
double measurement_iops(const struct measurement *measurement);
double measurement_bytes_per_s(const struct measurement *measurement);
double measurement_cpu_ns_per_io(const struct measurement *measurement); /* see cpu_cost_of */
double measurement_interrupts_per_io(const struct measurement *measurement);

/* How busy the processors were, with whatever work. */
double measurement_processor_share(const struct measurement *measurement);

/* Half-width of the rate's 95% interval across trials, as a fraction; NAN under three trials. */
double measurement_margin(const struct measurement *measurement);
double slices_margin(const struct slice *slices, size_t count);

/* Adds `round` to `sum` as one more trial: for workloads that are repeated or interleaved. */
void measurement_add_trial(struct measurement *sum, const struct measurement *round);

/*
 * Before the run: has every latency of this process saved with that percentile too. Returns its
 * key, or NULL past one for each --fail-if that can be given.
 */
const char *latency_save_percentile(double fraction);

json_t *latency_to_json(const struct histogram *histogram);
json_t *measurement_to_json(const struct measurement *measurement);

#endif
