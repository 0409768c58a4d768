/* One timed workload on one target, and its JSON form. */
#ifndef STRATA_CORE_RESULT_MEASUREMENT_H
#define STRATA_CORE_RESULT_MEASUREMENT_H

#include "core/result/counters.h"
#include "core/stats/histogram.h"
#include "core/stats/interval.h"

#define TRIALS_MAX 64
#define TIMELINE_MAX 128

struct cpu_use {
    uint64_t user_ns, system_ns; /* this process */
    bool machine_known;
    uint64_t machine_ns; /* all processors, with interrupts and kernel threads */
};

/* A stretch of a measurement. Counts are fractional where a request spans two stretches. */
struct slice {
    uint64_t elapsed_ns;
    double ios;
    double bytes;
};

/* Start from {0}; what stays zero is saved as null where zero would be untrue. Takes 64 KiB. */
struct measurement {
    size_t target;       /* index into the result's targets */
    const char *name;    /* with the next five, what `compare` matches like with like by */
    const char *backend; /* may be NULL */
    const char *op;
    uint64_t record_bytes;
    uint32_t depth;
    uint32_t threads;
    uint64_t seed;

    uint64_t ios, bytes, elapsed_ns;
    uint64_t read_bytes, write_bytes; /* asked of the target; a rewrite counts in both */
    uint64_t flush_ns;                /* the closing flush, which is part of elapsed_ns */
    uint64_t split_bytes;             /* records were sent in pieces of this size */
    double achieved_depth;            /* of all threads together */
    double busiest_thread;            /* the fraction of the time that it spent on a processor */
    struct histogram latency;
    struct histogram response; /* from the scheduled start, when paced */
    struct cpu_use cpu;
    struct device_counters device;

    size_t trial_count, timeline_count;
    struct slice trials[TRIALS_MAX];
    struct slice timeline[TIMELINE_MAX];
};

/* NAN when nothing was timed. */
double measurement_iops(const struct measurement *measurement);
double measurement_bytes_per_s(const struct measurement *measurement);
double measurement_cpu_ns_per_io(const struct measurement *measurement);

/* Half-width of the rate's 95% interval across trials, as a fraction; NAN under three trials. */
double measurement_margin(const struct measurement *measurement);
double slices_margin(const struct slice *slices, size_t count);

/* Adds `round` to `sum` as one more trial: for workloads that are repeated or interleaved. */
void measurement_add_trial(struct measurement *sum, const struct measurement *round);

json_t *measurement_to_json(const struct measurement *measurement);

#endif
