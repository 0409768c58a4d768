#include "core/stats/interval.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"

double sample_mean(const double *samples, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += samples[i];
    return count ? sum / (double)count : NAN;
}

double sample_variance(const double *samples, size_t count)
{
    const double mean = sample_mean(samples, count);
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (samples[i] - mean) * (samples[i] - mean);
    return count > 1 ? squares / (double)(count - 1) : NAN;
}

static int ascending(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void sample_sort(double *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, ascending);
}

double sample_quantile(double *samples, size_t count, double fraction)
{
    if (count == 0)
        return NAN;
    sample_sort(samples, count);
    const double place = fraction * (double)(count - 1);
    const size_t below = (size_t)place;
    if (below + 1 >= count)
        return samples[count - 1];
    return samples[below] + (place - (double)below) * (samples[below + 1] - samples[below]);
}

double sample_median(double *samples, size_t count)
{
    return sample_quantile(samples, count, 0.5);
}

/* The regularised incomplete beta function by its power series, which suits x up to a half. */
static double beta_series(double a, double b, double x)
{
    double term = 1, sum = 1;
    for (int n = 0; n < 100000 && term > sum * 1e-15; n++) {
        term *= x * (a + b + n) / (a + 1 + n);
        sum += term;
    }
    return exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b)) * sum / a;
}

/* The probability that |T| <= t. */
static double student_coverage(double t, double freedom)
{
    const double x = t * t / (freedom + t * t);
    return x <= 0.5 ? beta_series(0.5, freedom / 2, x) : 1 - beta_series(freedom / 2, 0.5, 1 - x);
}

static double solve_student(double confidence, double freedom)
{
    freedom = fmin(freedom, 1e6); /* as good as normal, and lgamma keeps its precision */
    double low = 0, high = 1;
    while (high < 1e12 && student_coverage(high, freedom) < confidence) {
        low = high;
        high *= 2;
    }
    for (int i = 0; i < 32; i++) {
        const double middle = (low + high) / 2;
        if (student_coverage(middle, freedom) < confidence)
            low = middle;
        else
            high = middle;
    }
    return high;
}

/* A search asks for the same few thousands of times. */
double student_t(double confidence, double freedom)
{
    static _Thread_local struct {
        double confidence, freedom, t;
    } known[32];
    static _Thread_local size_t next;
    if (!(freedom > 0 && confidence > 0 && confidence < 1))
        return NAN;
    size_t at = 0;
    while (at < COUNT_OF(known) &&
           (known[at].confidence != confidence || known[at].freedom != freedom))
        at++;
    if (at == COUNT_OF(known)) {
        at = next++ % COUNT_OF(known);
        known[at].confidence = confidence;
        known[at].freedom = freedom;
        known[at].t = solve_student(confidence, freedom);
    }
    return known[at].t;
}

struct interval mean_interval(const double *samples, size_t count, double confidence)
{
    const double mean = sample_mean(samples, count);
    if (count < 2)
        return (struct interval){mean, NAN, NAN};
    const double half = student_t(confidence, (double)(count - 1)) *
                        sqrt(sample_variance(samples, count) / (double)count);
    return (struct interval){mean, mean - half, mean + half};
}

struct interval median_interval(double *samples, size_t count, double confidence)
{
    const double median = sample_median(samples, count);
    /* How many fall below the true median is binomial. Cut as many as its tail allows. */
    const double n = (double)count;
    double log_chance = -n * M_LN2, tail = 0;
    size_t rank = 0;
    for (; rank < count / 2; rank++) {
        tail += exp(log_chance);
        if (2 * tail > 1 - confidence)
            break;
        log_chance += log((n - (double)rank) / ((double)rank + 1));
    }
    if (rank == 0)
        return (struct interval){median, NAN, NAN};
    return (struct interval){median, samples[rank - 1], samples[count - rank]};
}

double interval_margin(struct interval interval)
{
    return interval.value != 0 ? (interval.high - interval.low) / 2 / fabs(interval.value) : NAN;
}
