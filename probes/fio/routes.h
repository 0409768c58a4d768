/* The way from a job to each of its files: the backend for its ioengine, and a descriptor. */
#ifndef STRATA_PROBES_FIO_ROUTES_H
#define STRATA_PROBES_FIO_ROUTES_H

#include "probes/fio/jobs.h"

/* Whether the job can run on those of its files that exist by now. */
bool job_check_routes(const struct fio_job *job, struct error *error);

/*
 * One route for each extent. Like fio, each job opens its files anew, so that it has read-ahead
 * and O_SYNC of its own.
 */
struct route *job_open_routes(const struct fio_job *job, bool times_submission,
                              struct error *error);
void job_close_routes(const struct fio_job *job, struct route *routes); /* takes NULL */

/* Blocking engines have one request in flight, whatever iodepth says. */
uint32_t job_depth(const struct fio_job *job);

/* Whether fio's engine queues requests, and so has a time of submission apart from completion. */
bool job_is_queued(const struct fio_job *job);
bool job_splits_latency(const struct fio_job *job);

#endif
