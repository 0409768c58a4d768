/* Finding where a series, such as a rate over time, moves from one level to another. */
#ifndef STRATA_CORE_STATS_SHIFT_H
#define STRATA_CORE_STATS_SHIFT_H

#include <stddef.h>

#define PLATEAUS_MAX 5
#define SHIFT_RATIO 1.25 /* levels closer than this are one */

/* A stretch of samples with one level. */
struct plateau {
    size_t first, count;
    double mean;
};

/*
 * Cuts evenly spaced samples, none negative, into plateaus of at least `least` samples (and never
 * under three), and returns how many: 1 if the level holds, 0 if there are no samples. Noise around
 * one level is cut in under 1% of series, even where neighbouring samples are strongly correlated.
 * A steady drift is no shift. The time grows with the square of `count`: keep that to about 1,000.
 */
size_t find_plateaus(const double *samples, size_t count, size_t least,
                     struct plateau plateaus[PLATEAUS_MAX]);

#endif
