/* write_bw_log, write_iops_log and write_lat_log. Jobs fill pages, and the main thread writes. */
#ifndef STRATA_PROBES_FIO_LOGS_H
#define STRATA_PROBES_FIO_LOGS_H

#include <pthread.h>

#include "probes/fio/jobs.h"

enum log_kind { LOG_BANDWIDTH, LOG_IOPS, LOG_TOTAL, LOG_COMPLETION, LOG_SUBMISSION, LOG_KINDS };

/* One request, or one window of log_avg_msec. */
struct log_row {
    uint64_t time_ms, latency_ns, offset;
    uint32_t length;
    uint32_t direction;
    float bytes_per_s, iops; /* of a window */
};

struct row_page;

struct log_writer {
    pthread_mutex_t lock;
    struct row_page *first, *last;
    bool failed;
    struct error error;
};

/* False if the job has no such log. */
bool log_path(const struct fio_job *job, enum log_kind kind, char path[PATH_MAX]);

static inline bool job_logs(const struct job_spec *spec)
{
    return spec->bw_log || spec->iops_log || spec->lat_log;
}

/* Empties the job's logs, but for those that jobs share, to which fio only ever adds. */
bool logs_create(const struct fio_job *job, struct error *error);

/* `*page` starts as NULL, and is the job's own until it is handed over. */
void log_add(struct log_writer *writer, const struct fio_job *job, struct row_page **page,
             const struct log_row *row);
void log_hand_over(struct log_writer *writer, struct row_page **page);

void logs_write_pending(struct log_writer *writer);

#endif
