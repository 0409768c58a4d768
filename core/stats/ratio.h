/* Is a difference real? Pure functions; what cannot be known is NAN. */
#ifndef STRATA_CORE_STATS_RATIO_H
#define STRATA_CORE_STATS_RATIO_H

#include <stdbool.h>
#include <stdint.h>

#include "core/stats/interval.h"

#define SAMPLES_LEAST 3
#define DRIFT_DEFAULT 0.10
#define TAIL_DRIFT_FACTOR 2.5 /* a latency tail moves so much more than a rate */
#define NEGLIGIBLE 0.02       /* a difference under this wins nothing, however certain */
#define SAME_WITHIN 0.05      /* "same" claims that the whole interval is this near to 1 */

/* A mean, and how well it is known. */
struct estimate {
    double value;
    double error; /* its standard error, as a fraction of it */
    size_t samples;
};

struct estimate estimate_of(const double *samples, size_t count);

/* What each of `rows` intervals must reach for all of them together to hold 95 times in 100. */
double row_confidence(size_t rows);

/* Other over baseline, from rounds in which both were measured. Drift that they share cancels. */
struct interval paired_ratio(const double *baseline, const double *other, size_t rounds,
                             double confidence);

/* Other over baseline, from the trials of one run that measured both at once. */
struct interval independent_ratio(struct estimate baseline, struct estimate other,
                                  double confidence);

/* One figure of whole runs, which are summed up as logarithms. Start from {0}. */
struct run_series {
    size_t count;
    double log_mean, log_squares; /* the squares are of distances from the mean */
    size_t scattered;             /* the runs with enough trials to show their scatter */
    double scatter_squares;
};

/* `scatter` is the deviation of the run's trials as a fraction of their mean, or NAN. */
void series_add(struct run_series *series, double value, double scatter);
struct estimate series_estimate(const struct run_series *series);

/* The deviation from run to run, as a fraction. */
double series_deviation(const struct run_series *series);

/* The typical scatter of its runs' trials; 0 if none showed any. */
double series_scatter(const struct run_series *series);

/* What is taken for granted about runs, until they show their own spread. */
struct assumed_drift {
    double drift;     /* their deviation on a steady machine */
    double scatter;   /* of the trials of all workloads on this one */
    double deviation; /* from run to run, of all workloads; 0 if there is only one */
};

/* Other over baseline, from runs taken at different times. */
struct interval ratio_between_runs(const struct run_series *baseline,
                                   const struct run_series *other, struct assumed_drift prior,
                                   double confidence);

/* The ratio of two times as a ratio of speeds. */
struct interval ratio_inverted(struct interval ratio);

enum standing {
    STANDING_FASTER,
    STANDING_SLOWER,
    STANDING_SAME,
    STANDING_INCONCLUSIVE,
    STANDING_COUNT
};

enum standing standing_of(struct interval speed);
const char *standing_name(enum standing verdict);

/* Whether the loss is both certain and larger than `allowed`, a fraction. */
bool loses_more_than(struct interval speed, double allowed);

#endif
