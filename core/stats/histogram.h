/* An integer log-linear histogram: within 0.8% of any 64-bit value, with no upper cap. */
#ifndef STRATA_CORE_STATS_HISTOGRAM_H
#define STRATA_CORE_STATS_HISTOGRAM_H

#include <stddef.h>
#include <stdint.h>

#define HISTOGRAM_STEP_BITS 6 /* 64 buckets for each doubling */
#define HISTOGRAM_BUCKETS ((64 - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS)

/* Start from {0}. It takes 30 KiB. */
struct histogram {
    uint64_t count;
    uint64_t sum;
    uint64_t inverted_min; /* ~min, so that zero means empty */
    uint64_t max;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

static inline size_t histogram_bucket(uint64_t value)
{
    const uint32_t top_bit = 63 - (uint32_t)__builtin_clzll(value | 1U << HISTOGRAM_STEP_BITS);
    const uint32_t shift = top_bit - HISTOGRAM_STEP_BITS;
    return (size_t)(((uint64_t)shift << HISTOGRAM_STEP_BITS) + (value >> shift));
}

static inline void histogram_add_many(struct histogram *histogram, uint64_t value, uint64_t times)
{
    histogram->buckets[histogram_bucket(value)] += times;
    histogram->count += times;
    histogram->sum += value * times;
    if (~value > histogram->inverted_min)
        histogram->inverted_min = ~value;
    if (value > histogram->max)
        histogram->max = value;
}

static inline void histogram_add(struct histogram *histogram, uint64_t value)
{
    histogram_add_many(histogram, value, 1);
}

void histogram_merge(struct histogram *into, const struct histogram *from);
uint64_t histogram_min(const struct histogram *histogram);
double histogram_mean(const struct histogram *histogram); /* NAN if empty */
uint64_t histogram_bucket_floor(size_t bucket);

/* The nearest-rank quantile, always between min and max; 0 if empty. */
uint64_t histogram_quantile(const struct histogram *histogram, double fraction);

#endif
