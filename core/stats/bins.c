#include "core/stats/bins.h"

#include "core/base/memory.h"

static void widen(struct bins bins, double *sums)
{
    for (size_t bin = 0; bin < bins.count; bin++)
        for (size_t i = 0; i < bins.figures; i++) {
            const double sum = sums[bin * bins.figures + i];
            sums[bin * bins.figures + i] = 0;
            sums[bin / 2 * bins.figures + i] += sum;
        }
}

/* The share of `span` that lies within `bounds`. */
static double overlap(struct time_span span, struct time_span bounds)
{
    const uint64_t first_ns = max_u64(span.from_ns, bounds.from_ns),
                   last_ns = min_u64(span.to_ns, bounds.to_ns);
    return last_ns > first_ns ? (double)(last_ns - first_ns) / (double)(span.to_ns - span.from_ns)
                              : 0;
}

void bins_add(struct bins bins, uint64_t *width_ns, double *sums, struct time_span span,
              const double *amounts)
{
    span.to_ns = max_u64(span.to_ns, 1);
    span.from_ns = min_u64(span.from_ns, span.to_ns - 1);
    for (; span.to_ns / *width_ns >= bins.count; *width_ns *= 2)
        widen(bins, sums);
    for (uint64_t bin = span.from_ns / *width_ns; bin * *width_ns < span.to_ns; bin++) {
        const double share =
            overlap(span, (struct time_span){bin * *width_ns, (bin + 1) * *width_ns});
        for (size_t i = 0; i < bins.figures; i++)
            sums[bin * bins.figures + i] += share * amounts[i];
    }
}

void bins_total(struct bins bins, uint64_t width_ns, const double *sums, uint64_t end_ns,
                struct time_span span, double *totals)
{
    for (uint64_t bin = span.from_ns / width_ns; bin < bins.count && bin * width_ns < span.to_ns;
         bin++) {
        const double share = overlap(
            (struct time_span){bin * width_ns, min_u64((bin + 1) * width_ns, end_ns)}, span);
        for (size_t i = 0; i < bins.figures; i++)
            totals[i] += share * sums[bin * bins.figures + i];
    }
}
