#include "core/stats/histogram.h"

#include <math.h>

#include "core/base/memory.h"

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    into->count += from->count;
    into->sum += from->sum;
    into->inverted_min = max_u64(into->inverted_min, from->inverted_min);
    into->max = max_u64(into->max, from->max);
    for (size_t i = histogram_bucket(histogram_min(from)); i <= histogram_bucket(from->max); i++)
        into->buckets[i] += from->buckets[i];
}

uint64_t histogram_min(const struct histogram *histogram)
{
    return histogram->count ? ~histogram->inverted_min : 0;
}

static size_t bucket_shift(size_t bucket)
{
    const size_t doubling = bucket >> HISTOGRAM_STEP_BITS;
    return doubling ? doubling - 1 : 0;
}

double histogram_mean(const struct histogram *histogram)
{
    return histogram->count ? (double)histogram->sum / (double)histogram->count : NAN;
}

uint64_t histogram_bucket_floor(size_t bucket)
{
    const size_t shift = bucket_shift(bucket);
    return (uint64_t)(bucket - (shift << HISTOGRAM_STEP_BITS)) << shift;
}

uint64_t histogram_quantile(const struct histogram *histogram, double fraction)
{
    /* The nudge keeps 0.9 x 10, which is 9.000000000000002, at rank 9. */
    const double exact_rank = fraction * (double)histogram->count * (1 - 1e-12);
    const uint64_t rank = max_u64(1, (uint64_t)ceil(exact_rank));
    if (rank >= histogram->count)
        return histogram->max;
    size_t bucket = 0;
    for (uint64_t seen = histogram->buckets[0]; seen < rank && bucket + 1 < HISTOGRAM_BUCKETS;)
        seen += histogram->buckets[++bucket];
    const uint64_t middle =
        histogram_bucket_floor(bucket) + (UINT64_C(1) << bucket_shift(bucket)) / 2;
    return min_u64(max_u64(middle, histogram_min(histogram)), histogram->max);
}
