/* Keeps a job's figures in fio's terms, as its requests finish. */
#ifndef STRATA_PROBES_FIO_SOURCE_RECORD_H
#define STRATA_PROBES_FIO_SOURCE_RECORD_H

#include "probes/fio/logs.h"
#include "probes/fio/stats.h"

struct totals {
    uint64_t ios, bytes, latency_ns;
};

/* Rates are sampled, and logs averaged, in windows of time. */
struct window {
    uint64_t length_ns, end_ns; /* a length of 0: not kept */
    struct totals before[DIRECTIONS];
};
enum { WINDOW_BANDWIDTH, WINDOW_IOPS, WINDOW_LOG, WINDOWS };

struct record {
    const struct fio_job *job;
    struct job_stats *stats;
    uint64_t start_ns, last_ns;
    uint32_t active; /* a bit for each direction whose time is running */
    struct thread_usage usage_before;

    struct window windows[WINDOWS];
    uint64_t next_window_ns;
    uint64_t window_max_ns[DIRECTIONS];

    struct log_writer *writer;
    struct row_page *page;
    bool logging;
    uint64_t epoch_ms; /* added to the times in logs */
};

/* Forgets all but errors. Like the rest, it is for the job's own thread. */
void record_start(struct record *record, uint64_t now_ns, bool logging);

/* Books the time until now, and closes the windows that it has passed. */
void record_time(struct record *record, uint64_t now_ns);

void record_finish(struct record *record);

void record_in_log(struct record *record, enum direction direction, const struct request *request,
                   uint64_t now_ns);

static inline void record_request(struct record *record, enum direction direction,
                                  const struct request *request, uint64_t now_ns)
{
    struct direction_stats *stats = &record->stats->by[direction];
    stats->ios++;
    stats->bytes += request->length;
    if (!request->spanned_stop)
        latencies_add(&stats->latency, now_ns - request->start_ns);
    if (record->logging)
        record_in_log(record, direction, request, now_ns);
}

static inline uint32_t depth_class(uint32_t depth)
{
    const uint32_t doublings = 31 - (uint32_t)__builtin_clz(depth);
    return doublings < DEPTH_CLASSES ? doublings : DEPTH_CLASSES - 1;
}

static inline uint32_t batch_class(uint32_t count)
{
    return count <= 4 ? 1 : depth_class(count - 1);
}

struct totals totals_of(const struct direction_stats *stats);

#endif
