/* Estimates from requests in sequence. Neighbours are correlated, so intervals go by batches. */
#ifndef STRATA_PROBES_LAYERS_ESTIMATE_H
#define STRATA_PROBES_LAYERS_ESTIMATE_H

#include <stdbool.h>

#include "core/stats/interval.h"

/* Times in the order taken. Start from {0}. */
struct samples {
    size_t count, capacity;
    double *ns;
};
void samples_add(struct samples *samples, double ns);
void samples_free(struct samples *samples);

/* The median of the batches' medians: blind to stalls, and so to most noise. */
struct interval estimate_typical(const double *ns, size_t count);

struct interval estimate_mean(const double *ns, size_t count, double confidence);

/*
 * Replaces a `typical` cost with the mean of `ns` if stalls beyond doubt add to it, and by an
 * amount that matters beside `scale_ns`. Returns whether they do.
 */
bool estimate_stalls(const double *ns, size_t count, double scale_ns, struct interval *typical);

/* Takes the mean where members of unlike speed leave the median much less certain than that. */
void estimate_uneven(const double *ns, size_t count, double scale_ns, struct interval *typical);

/* a + sign * b, for independent estimates. */
struct interval estimate_combine(struct interval a, double sign, struct interval b);

static inline struct interval estimate_scaled(struct interval ns, double factor)
{
    return (struct interval){ns.value * factor, ns.low * factor, ns.high * factor};
}

#endif
