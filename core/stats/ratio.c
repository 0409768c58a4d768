/* Estimates, and intervals for the ratio of two: paired, independent, or between runs. */
#include "core/stats/ratio.h"

#include <math.h>

/* Under the promised 5%, because trials are never quite normal or quite independent. */
#define FALSE_VERDICT_BUDGET 0.03
#define ASSUMED_FREEDOM 30   /* an assumed variance counts as one known from so many runs */
#define DRIFT_PER_SCATTER 2  /* as on a busy machine, where runs differ more than their trials */
#define OTHER_ROWS_SHARE 0.6 /* runs that agree far better than in other rows are lucky */
#define SHARED_DRIFT 0.1     /* of the variance between runs */

struct estimate estimate_of(const double *samples, size_t count)
{
    struct estimate estimate = {sample_mean(samples, count), NAN, count};
    if (count >= SAMPLES_LEAST)
        estimate.error = sqrt(sample_variance(samples, count) / (double)count) / estimate.value;
    return estimate;
}

/* Bonferroni's bound, which holds however the rows depend on each other. */
double row_confidence(size_t rows)
{
    return 1 - FALSE_VERDICT_BUDGET / (double)(rows > 0 ? rows : 1);
}

/* Symmetric in the logarithm, so that swapping the two sides only inverts the answer. */
static struct interval ratio_within(double ratio, double error, double freedom, double confidence)
{
    if (!(isfinite(ratio) && ratio > 0))
        return (struct interval){NAN, NAN, NAN};
    if (!isfinite(error) || !(freedom >= 1))
        return (struct interval){ratio, NAN, NAN};
    const double factor = exp(student_t(confidence, freedom) * error);
    return (struct interval){ratio, ratio / factor, ratio * factor};
}

/* A ratio of means, not a mean of ratios: a round lost to a stall counts in full. */
struct interval paired_ratio(const double *baseline, const double *other, size_t rounds,
                             double confidence)
{
    const double baseline_mean = sample_mean(baseline, rounds);
    const double other_mean = sample_mean(other, rounds);
    double squares = 0;
    for (size_t round = 0; round < rounds; round++) {
        const double gap = other[round] / other_mean - baseline[round] / baseline_mean;
        squares += gap * gap;
    }
    const double freedom = (double)rounds - 1;
    const double error = rounds < SAMPLES_LEAST ? NAN : sqrt(squares / freedom / (double)rounds);
    return ratio_within(other_mean / baseline_mean, error, freedom, confidence);
}

/* Welch's interval: the two runs need not be equally noisy or equally long. */
struct interval independent_ratio(struct estimate baseline, struct estimate other,
                                  double confidence)
{
    const double a = baseline.error * baseline.error, b = other.error * other.error;
    const double a_freedom = (double)baseline.samples - 1, b_freedom = (double)other.samples - 1;
    const double spread = a * a / a_freedom + b * b / b_freedom;
    const double freedom = spread > 0 ? (a + b) * (a + b) / spread : a_freedom + b_freedom;
    return ratio_within(other.value / baseline.value, sqrt(a + b), freedom, confidence);
}

void series_add(struct run_series *series, double value, double scatter)
{
    const double distance = log(value) - series->log_mean;
    series->log_mean += distance / (double)++series->count;
    series->log_squares += distance * (log(value) - series->log_mean);
    if (isfinite(scatter)) {
        series->scattered++;
        series->scatter_squares += scatter * scatter;
    }
}

double series_deviation(const struct run_series *series)
{
    return sqrt(series->log_squares / ((double)series->count - 1));
}

double series_scatter(const struct run_series *series)
{
    return sqrt(series->scatter_squares / fmax(1, (double)series->scattered));
}

struct estimate series_estimate(const struct run_series *series)
{
    return (struct estimate){exp(series->log_mean),
                             series_deviation(series) / sqrt((double)series->count), series->count};
}

/*
 * The variance between runs has a part that they show, pooled over both sides, and an assumed part
 * that fades as runs are added. A machine that is unsteady within a run is so between runs too, so
 * the assumed part grows with the scatter of the trials. Runs in a row share some of their drift,
 * which no number of them averages out.
 */
struct interval ratio_between_runs(const struct run_series *baseline,
                                   const struct run_series *other, struct assumed_drift prior,
                                   double confidence)
{
    const double ratio = exp(other->log_mean - baseline->log_mean);
    const double freedom = (double)(baseline->count + other->count) - 2;
    if (freedom == 0 && baseline->scattered + other->scattered < 2)
        return ratio_within(ratio, NAN, 0, confidence);
    const double own_scatter = hypot(series_scatter(baseline), series_scatter(other)) / M_SQRT2;
    const double unsteadiness = DRIFT_PER_SCATTER * fmax(own_scatter, prior.scatter);
    const double shown = fmax((baseline->log_squares + other->log_squares) / fmax(1, freedom),
                              OTHER_ROWS_SHARE * prior.deviation * prior.deviation);
    const double assumed = prior.drift * prior.drift / (1 + freedom) +
                           unsteadiness * unsteadiness / pow(1 + freedom, 1.25);
    const double variance = shown + assumed;
    const double doubt = shown * shown / fmax(1, freedom) + assumed * assumed / ASSUMED_FREEDOM;
    const double share = 1 / (double)baseline->count + 1 / (double)other->count;
    const double error = sqrt(variance * (2 * SHARED_DRIFT + (1 - SHARED_DRIFT) * share));
    return ratio_within(ratio, error, doubt > 0 ? variance * variance / doubt : 1, confidence);
}

struct interval ratio_inverted(struct interval ratio)
{
    return (struct interval){1 / ratio.value, 1 / ratio.high, 1 / ratio.low};
}

enum standing standing_of(struct interval speed)
{
    if (speed.low > 1 && speed.value > 1 + NEGLIGIBLE)
        return STANDING_FASTER;
    if (speed.high < 1 && speed.value < 1 / (1 + NEGLIGIBLE))
        return STANDING_SLOWER;
    if (speed.low >= 1 / (1 + SAME_WITHIN) && speed.high <= 1 + SAME_WITHIN)
        return STANDING_SAME;
    return STANDING_INCONCLUSIVE;
}

const char *standing_name(enum standing verdict)
{
    static const char *const names[STANDING_COUNT] = {"faster", "slower", "same", "inconclusive"};
    return names[verdict];
}

bool loses_more_than(struct interval speed, double allowed)
{
    return speed.high < 1 && speed.value < 1 - allowed;
}
