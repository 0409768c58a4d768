/* What fio reports of a job. */
#ifndef STRATA_PROBES_FIO_STATS_H
#define STRATA_PROBES_FIO_STATS_H

#include "core/stats/histogram.h"
#include "probes/fio/system.h"

#define DEPTH_CLASSES 7

/* Of a rate, sampled in windows. */
struct rate_samples {
    uint64_t count;
    double min, max, mean, deviation;
};

struct latencies {
    double squares;
    struct histogram histogram;
};

struct direction_stats {
    uint64_t ios, bytes, runtime_ns;
    struct rate_samples bytes_per_s, iops;
    struct latencies latency;
    struct latencies submission, completion; /* its parts, where they are told apart */
};

/* fio's clat, which for a blocking engine is the whole. */
static inline const struct latencies *direction_completion(const struct direction_stats *stats)
{
    return stats->completion.histogram.count ? &stats->completion : &stats->latency;
}

/* It takes 300 KiB, of which little is touched. */
struct job_stats {
    uint64_t runtime_ns; /* of all jobs, added up */
    struct thread_usage usage;
    uint64_t depths[DEPTH_CLASSES];                            /* 1, 2, 4... 64 and more */
    uint64_t submits[DEPTH_CLASSES], completes[DEPTH_CLASSES]; /* 0, up to 4, 8... over 64 */
    uint64_t zone_resets, error_count;
    int first_error; /* an errno value */
    struct direction_stats by[DIRECTIONS];
    struct latencies sync;
};

struct job_stats *job_stats_new(void);

/* Adds a job that ran beside the others, so that their rates add up. */
void job_stats_merge(struct job_stats *into, const struct job_stats *from);
void direction_stats_merge(struct direction_stats *into, const struct direction_stats *from);

void rate_samples_add(struct rate_samples *samples, double value);

static inline void latencies_add(struct latencies *latencies, uint64_t ns, uint32_t times)
{
    histogram_add_many(&latencies->histogram, ns, times);
    latencies->squares += (double)(int64_t)ns * (double)(int64_t)ns * times;
}

double latencies_mean(const struct latencies *latencies);
double latencies_deviation(const struct latencies *latencies);

/* 0 if it had no time. */
double direction_iops(const struct direction_stats *stats);
double direction_bytes_per_s(const struct direction_stats *stats);

#endif
