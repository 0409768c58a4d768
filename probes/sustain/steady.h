/* Running a job until its rate is steady, by the rule of SNIA's Performance Test Specification. */
#ifndef STRATA_PROBES_SUSTAIN_STEADY_H
#define STRATA_PROBES_SUSTAIN_STEADY_H

#include "probes/sustain/rate_history.h"

#define WINDOW_ROUNDS 5
#define EXCURSION_LIMIT 0.2
#define SLOPE_LIMIT 0.1

/* The last rounds. Excursion and slope are shares of their mean rate; NAN with too few rounds. */
struct steady_window {
    size_t count;
    struct slice rounds[WINDOW_ROUNDS];
    struct slice sum;
    double excursion; /* from the slowest round to the fastest */
    double slope;     /* the rise of the best line, from the first round to the last */
    bool steady;
};

struct round {
    struct slice work;
    struct histogram latency;
};

/* Start from {0}, off the stack, and set the first two. */
struct steady_run {
    uint64_t min_ns, round_ns;

    struct rate_history history;
    struct steady_window window;
    struct histogram latency; /* of the window */
    bool failed;

    /* The rest is its own. */
    const struct workload *workload;
    pthread_mutex_t lock;
    uint64_t origin_ns, closed_rounds;
    struct round rounds[WINDOW_ROUNDS + 1];
    bool finished;
};

/* Runs until steady, but at least min_ns; the job's stop rule caps it. */
bool steady_measure(struct steady_run *run, const struct run_context *context,
                    const struct job *job, struct measurement *measurement, struct error *error);

#endif
