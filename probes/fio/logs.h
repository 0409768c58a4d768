/* write_bw_log, write_iops_log, write_lat_log, write_hist_log and write_iolog. */
#ifndef STRATA_PROBES_FIO_LOGS_H
#define STRATA_PROBES_FIO_LOGS_H

#include "core/engine/log_queue.h"
#include "probes/fio/jobs.h"

enum log_kind {
    LOG_BANDWIDTH,
    LOG_IOPS,
    LOG_TOTAL,
    LOG_COMPLETION,
    LOG_SUBMISSION,
    LOG_HISTOGRAM,
    LOG_KINDS
};

#define LOG_LATENCIES (LOG_HISTOGRAM - LOG_TOTAL) /* in that order */

/* One request, or one window of log_avg_msec. */
struct log_row {
    uint64_t time_ms, offset;
    uint64_t latency_ns[LOG_LATENCIES];
    uint32_t length;
    uint32_t direction;
    float bytes_per_s, iops; /* of a window */
};

#define HISTOGRAM_LOG_BINS 1856 /* fio's, which are the first so many of a struct histogram */

/* The clat of one direction's requests, in one window of log_hist_msec. */
struct histogram_row {
    uint64_t time_ms;
    uint32_t direction, length; /* of the last request */
    uint32_t bins[HISTOGRAM_LOG_BINS];
};

struct iolog_row {
    uint64_t time_us, offset;
    uint32_t length, file;
    enum operation op;
    bool with_metadata;
};

/* One for all jobs. The rest is its thread's until it is closed. */
struct log_writer {
    struct log_queue *queue; /* NULL if no job logs */
    char *text;
    bool failed;
    struct error error;
};

struct job_log {
    struct log_writer *writer;
    const struct fio_job *job;
    bool splits; /* it has a time of submission */
    bool begun;  /* for the writer: older logs of the same names have been replaced */
    bool iolog_begun, histogram_begun;
    struct log_page page, iolog_page, histogram_page;
    struct histogram_row histograms[DIRECTIONS]; /* still open; time_ms is when each began */
};

/* False if the job has no such log. */
bool log_path(const struct fio_job *job, enum log_kind kind, char path[PATH_MAX]);

static inline bool job_logs(const struct job_spec *spec)
{
    return spec->bw_log || spec->iops_log || spec->lat_log || spec->hist_log || spec->write_iolog;
}

/* NULL if the job has none. Nothing is replaced until its page is first handed over. */
struct job_log *job_log_new(struct log_writer *writer, const struct fio_job *job, bool splits,
                            struct arena *arena);

/* Writes what is left, and tells of any trouble. */
void log_writer_close(struct log_writer *writer, struct result *result);

#endif
