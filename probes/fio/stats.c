#include "probes/fio/stats.h"

#include <math.h>

#include "core/base/memory.h"

struct job_stats *job_stats_new(void)
{
    return must_allocate(1, sizeof(struct job_stats));
}

void rate_samples_add(struct rate_samples *samples, double value)
{
    const double before = (double)samples->count++, shift = value - samples->mean;
    samples->min = before > 0 ? fmin(samples->min, value) : value;
    samples->max = fmax(samples->max, value);
    samples->mean += shift / (before + 1);
    if (before > 0)
        samples->deviation = sqrt((samples->deviation * samples->deviation * (before - 1) +
                                   shift * (value - samples->mean)) /
                                  before);
}

static void rate_samples_merge(struct rate_samples *into, const struct rate_samples *from)
{
    *into = (struct rate_samples){into->count + from->count, into->min + from->min,
                                  into->max + from->max, into->mean + from->mean,
                                  into->deviation + from->deviation};
}

static void latencies_merge(struct latencies *into, const struct latencies *from)
{
    into->squares += from->squares;
    if (from->histogram.count > 0)
        histogram_merge(&into->histogram, &from->histogram);
}

void direction_stats_merge(struct direction_stats *into, const struct direction_stats *from)
{
    into->ios += from->ios;
    into->bytes += from->bytes;
    into->runtime_ns = max_u64(into->runtime_ns, from->runtime_ns);
    rate_samples_merge(&into->bytes_per_s, &from->bytes_per_s);
    rate_samples_merge(&into->iops, &from->iops);
    latencies_merge(&into->latency, &from->latency);
    latencies_merge(&into->submission, &from->submission);
    latencies_merge(&into->completion, direction_completion(from));
}

void job_stats_merge(struct job_stats *into, const struct job_stats *from)
{
    into->runtime_ns += from->runtime_ns;
    into->usage.user_ns += from->usage.user_ns;
    into->usage.system_ns += from->usage.system_ns;
    into->usage.switches += from->usage.switches;
    into->usage.major_faults += from->usage.major_faults;
    into->usage.minor_faults += from->usage.minor_faults;
    for (size_t i = 0; i < DEPTH_CLASSES; i++) {
        into->depths[i] += from->depths[i];
        into->submits[i] += from->submits[i];
        into->completes[i] += from->completes[i];
    }
    into->zone_resets += from->zone_resets;
    into->error_count += from->error_count;
    into->first_error = into->first_error ? into->first_error : from->first_error;
    for (size_t i = 0; i < DIRECTIONS; i++)
        direction_stats_merge(&into->by[i], &from->by[i]);
    latencies_merge(&into->sync, &from->sync);
}

double latencies_mean(const struct latencies *latencies)
{
    const struct histogram *histogram = &latencies->histogram;
    return histogram->count ? (double)histogram->sum / (double)histogram->count : 0;
}

double latencies_deviation(const struct latencies *latencies)
{
    const double count = (double)latencies->histogram.count, mean = latencies_mean(latencies);
    return count > 1 ? sqrt(fmax(0, latencies->squares - count * mean * mean) / (count - 1)) : 0;
}

double direction_iops(const struct direction_stats *stats)
{
    return stats->runtime_ns ? (double)stats->ios * 1e9 / (double)stats->runtime_ns : 0;
}

double direction_bytes_per_s(const struct direction_stats *stats)
{
    return stats->runtime_ns ? (double)stats->bytes * 1e9 / (double)stats->runtime_ns : 0;
}
