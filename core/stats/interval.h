/* Estimates from independent samples, such as trials. What cannot be known is NAN. */
#ifndef STRATA_CORE_STATS_INTERVAL_H
#define STRATA_CORE_STATS_INTERVAL_H

#include <stddef.h>

#define CONFIDENCE 0.95

struct interval {
    double value;
    double low;
    double high;
};

double sample_mean(const double *samples, size_t count);
double sample_variance(const double *samples, size_t count);

/* These three sort `samples`. */
void sample_sort(double *samples, size_t count);
double sample_quantile(double *samples, size_t count, double fraction);
double sample_median(double *samples, size_t count);

/* The t for which |T| <= t has probability `confidence`. Degrees of freedom need not be whole. */
double student_t(double confidence, double freedom);

/* Student's interval of the mean. */
struct interval mean_interval(const double *samples, size_t count, double confidence);

/* The distribution-free interval of the median, from order statistics. Sorts `samples`. */
struct interval median_interval(double *samples, size_t count, double confidence);

/* Half the width, as a fraction of the value. */
double interval_margin(struct interval interval);

#endif
