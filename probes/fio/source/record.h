/* Keeps a job's figures in fio's terms, as its requests finish. */
#ifndef STRATA_PROBES_FIO_SOURCE_RECORD_H
#define STRATA_PROBES_FIO_SOURCE_RECORD_H

#include "core/result/measurement.h"
#include "probes/fio/logs.h"
#include "probes/fio/stats.h"

struct totals {
    uint64_t ios, bytes, latency_ns, submission_ns;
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
    struct job_stats *aside; /* of the timed span, but left out by fio: closing flushes, and the
                                search for a depth */
    bool splits;             /* latency into submission and completion */
    uint64_t start_ns, last_ns;
    uint32_t active; /* a bit for each direction whose time is running */
    struct thread_usage usage_before;

    struct window windows[WINDOWS];
    uint64_t next_window_ns;
    uint64_t window_max_ns[DIRECTIONS][LOG_LATENCIES];

    struct job_log *log; /* may be NULL */
    bool logging;
    uint64_t epoch_ms; /* added to the times in logs */
};

/* Forgets all but errors. Like the rest, it is for the job's own thread. */
void record_start(struct record *record, uint64_t now_ns, bool logging);

/* Books the time until now, and closes the windows that it has passed. */
void record_time(struct record *record, uint64_t now_ns);

void record_finish(struct record *record);

/* Its requests as the engine would have counted them: see struct source. */
void record_add_counts(const struct record *record, struct measurement *measurement);

void record_in_log(struct record *record, enum direction direction, const struct request *request,
                   uint64_t now_ns);

/* They were sent together, and so have the same latencies. */
static inline void record_requests(struct record *record, enum direction direction,
                                   struct request *const *requests, uint32_t count, uint64_t now_ns)
{
    struct direction_stats *stats = &record->stats->by[direction];
    const struct request *first = requests[0];
    stats->ios += count;
    for (uint32_t i = 0; i < count; i++)
        stats->bytes += requests[i]->length;
    if (!first->spanned_stop)
        latencies_add(&stats->latency, now_ns - first->start_ns, count);
    if (record->splits && !first->spanned_stop) {
        latencies_add(&stats->submission, first->submitted_ns - first->start_ns, count);
        latencies_add(&stats->completion, now_ns - first->submitted_ns, count);
    }
    for (uint32_t i = 0; record->logging && i < count; i++)
        record_in_log(record, direction, requests[i], now_ns);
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
