#include "core/stats/fit.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"

/* How far a rate must be from any smooth curve to count as a step. */
#define STEP_FACTOR 1.25

/* A term under this share of the time, even where it weighs most, is not shown by the data. */
#define VISIBLE_SHARE 0.05

struct line fit_line(const double *x, const double *y, const double *weights, size_t count)
{
    double total = 0, mean_x = 0, mean_y = 0, spread = 0, joint = 0;
    bool varied = false;
    for (size_t i = 0; i < count; i++) {
        const double weight = weights ? weights[i] : 1;
        total += weight;
        mean_x += weight * x[i];
        mean_y += weight * y[i];
        varied = varied || x[i] != x[0];
    }
    if (!varied)
        return (struct line){NAN, NAN};
    mean_x /= total;
    mean_y /= total;
    for (size_t i = 0; i < count; i++) {
        const double weight = weights ? weights[i] : 1;
        spread += weight * (x[i] - mean_x) * (x[i] - mean_x);
        joint += weight * (x[i] - mean_x) * (y[i] - mean_y);
    }
    return (struct line){mean_y - joint / spread * mean_x, joint / spread};
}

static double request_ns(const struct rate_point *point)
{
    return point->record_bytes / point->bytes_per_s * 1e9;
}

/* Weighted for relative error, or the largest records would decide everything. */
static struct line fit_times(const struct rate_point *curve, size_t count)
{
    double *sizes = must_allocate(3 * count, sizeof *sizes);
    double *times = sizes + count, *weights = times + count;
    for (size_t i = 0; i < count; i++) {
        sizes[i] = curve[i].record_bytes;
        times[i] = request_ns(&curve[i]);
        weights[i] = 1 / (times[i] * times[i]);
    }
    const struct line line = fit_line(sizes, times, weights, count);
    free(sizes);
    return line;
}

struct transfer_model fit_transfer(const struct rate_point *curve, size_t count)
{
    struct transfer_model model = {NAN, NAN, NAN};
    if (count < 2)
        return model;
    const struct line line = fit_times(curve, count);
    const struct rate_point *largest = &curve[count - 1];
    if (line.intercept > VISIBLE_SHARE * request_ns(curve))
        model.per_request_ns = line.intercept;
    if (line.slope * largest->record_bytes > VISIBLE_SHARE * request_ns(largest))
        model.stream_bytes_per_s = 1e9 / line.slope;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        const double fitted_ns = line.intercept + line.slope * curve[i].record_bytes;
        squares += pow(fitted_ns / request_ns(&curve[i]) - 1, 2);
    }
    model.misfit = sqrt(squares / (double)count);
    return model;
}

static double margin_of(const struct rate_point *point)
{
    return point->margin > 0 ? point->margin : 0;
}

/*
 * On a smooth curve the rate grows as size to a power that falls from 1 to 0. So it never drops,
 * and never climbs more steeply than it just did. Two earlier slopes are allowed, lest one low
 * reading make a step of its successor. After a step anything smooth may follow.
 */
bool curve_steps_at(const struct rate_point *curve, size_t count, size_t index)
{
    double earlier[2] = {1, 0};
    bool step = false;
    for (size_t i = 1; i <= index && index < count; i++) {
        const double growth = curve[i].record_bytes / curve[i - 1].record_bytes;
        const double gain = curve[i].bytes_per_s / curve[i - 1].bytes_per_s;
        const double slack = STEP_FACTOR + margin_of(&curve[i]) + margin_of(&curve[i - 1]);
        step = gain < 1 / slack || gain > slack * pow(growth, fmax(earlier[0], earlier[1]));
        earlier[1] = i > 1 ? earlier[0] : 0;
        earlier[0] = step ? 1 : fmin(1, fmax(0, log(gain) / log(growth)));
    }
    return step;
}
