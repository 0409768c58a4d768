#include "probes/layers/estimate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

#define BATCHES 20
#define STALL_CONFIDENCE 0.99
#define STALL_SHARE 0.25

void samples_add(struct samples *samples, double ns)
{
    if (samples->count == samples->capacity) {
        samples->capacity = 2 * samples->capacity + 1024;
        samples->ns = must_resize(samples->ns, samples->capacity, sizeof ns);
    }
    samples->ns[samples->count++] = ns;
}

void samples_free(struct samples *samples)
{
    free(samples->ns);
    *samples = (struct samples){0};
}

/* Fills one figure for each batch of equal count, and returns how many there are. */
static size_t summarise_batches(const double *ns, size_t count, bool by_median,
                                double figures[BATCHES])
{
    const size_t batches = (size_t)min_u64(count, BATCHES);
    double *batch = must_allocate(count / BATCHES + 1, sizeof *batch);
    for (size_t i = 0; i < batches; i++) {
        const size_t from = i * count / batches, length = (i + 1) * count / batches - from;
        memcpy(batch, ns + from, length * sizeof *batch);
        figures[i] = by_median ? sample_median(batch, length) : sample_mean(batch, length);
    }
    free(batch);
    return batches;
}

struct interval estimate_typical(const double *ns, size_t count)
{
    double medians[BATCHES];
    return median_interval(medians, summarise_batches(ns, count, true, medians), CONFIDENCE);
}

struct interval estimate_mean(const double *ns, size_t count, double confidence)
{
    double means[BATCHES];
    return mean_interval(means, summarise_batches(ns, count, false, means), confidence);
}

bool estimate_stalls(const double *ns, size_t count, double scale_ns, struct interval *typical)
{
    const struct interval strict = estimate_mean(ns, count, STALL_CONFIDENCE);
    if (!(strict.low > typical->value && strict.value - typical->value > STALL_SHARE * scale_ns))
        return false;
    *typical = estimate_mean(ns, count, CONFIDENCE);
    return true;
}

void estimate_uneven(const double *ns, size_t count, double scale_ns, struct interval *typical)
{
    const struct interval mean = estimate_mean(ns, count, CONFIDENCE);
    if (typical->high - typical->low > fmax(STALL_SHARE * scale_ns, mean.high - mean.low))
        *typical = mean;
}

struct interval estimate_combine(struct interval a, double sign, struct interval b)
{
    const double value = a.value + sign * b.value;
    const double b_below = b.value - b.low, b_above = b.high - b.value;
    return (struct interval){value, value - hypot(a.value - a.low, sign > 0 ? b_below : b_above),
                             value + hypot(a.high - a.value, sign > 0 ? b_above : b_below)};
}
