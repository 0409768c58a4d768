/* Is a difference real? Pure functions; what cannot be known is NAN. */
#ifndef STRATA_PROBES_COMPARE_RATIO_H
#define STRATA_PROBES_COMPARE_RATIO_H

#include <stdbool.h>
#include <stdint.h>

#include "core/stats/interval.h"

#define SAMPLES_LEAST 3
#define ROUNDS_DEFAULT 20
#define NEGLIGIBLE 0.02  /* a difference under this wins nothing, however certain */
#define SAME_WITHIN 0.05 /* "same" claims that the whole interval is this near to 1 */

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

/* Other over baseline, from separate runs. */
struct interval independent_ratio(struct estimate baseline, struct estimate other,
                                  double confidence);

/* The ratio of two times as a ratio of speeds. */
struct interval ratio_inverted(struct interval ratio);

enum verdict { VERDICT_FASTER, VERDICT_SLOWER, VERDICT_SAME, VERDICT_INCONCLUSIVE, VERDICT_COUNT };

enum verdict verdict_on(struct interval speed);
const char *verdict_name(enum verdict verdict);

/* Whether the loss is both certain and larger than `allowed`, a fraction. */
bool loses_more_than(struct interval speed, double allowed);

/*
 * Who is measured in `place` of `round`. Each even round is a fresh shuffle and the next is its
 * reverse, so that a steady drift favours nobody and a periodic one cannot keep step.
 */
size_t round_order(uint64_t seed, size_t round, size_t place, size_t count);

#endif
