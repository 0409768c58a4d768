/* Sums over time, in constant memory: the bins double in width as time goes on. */
#ifndef STRATA_CORE_STATS_BINS_H
#define STRATA_CORE_STATS_BINS_H

#include <stddef.h>
#include <stdint.h>

/* The caller keeps the width, and `count` rows of `figures` sums, which start at 0. */
struct bins {
    size_t count, figures;
};

struct time_span {
    uint64_t from_ns, to_ns;
};

/* Spreads the amounts evenly over their span, so that slow requests cause no false jitter. */
void bins_add(struct bins bins, uint64_t *width_ns, double *sums, struct time_span span,
              const double *amounts);

/* Adds what lies within the span to `totals`. The bins hold nothing later than `end_ns`. */
void bins_total(struct bins bins, uint64_t width_ns, const double *sums, uint64_t end_ns,
                struct time_span span, double *totals);

#endif
