/* A job's plain pattern, kept to the rules of a host-managed disk. */
#ifndef STRATA_CORE_ENGINE_ZONED_SOURCE_H
#define STRATA_CORE_ENGINE_ZONED_SOURCE_H

#include "core/engine/workload.h"

struct zoned_job;

/* Refuses, with the reason, a plain pattern that the job's zones do not allow. */
bool zoned_job_check(const struct job *job, struct error *error);

/*
 * If the job needs it, wraps `source` so that writes go to write pointers, full zones are reset,
 * and reads stay within capacity. Otherwise `*zoned` becomes NULL.
 */
bool zoned_job_open(const struct job *job, struct source *source, struct zoned_job **zoned,
                    struct error *error);

/* Takes NULL. False, and why, if a reset failed and so ended the job. */
bool zoned_job_close(struct zoned_job *zoned, struct error *error);

#endif
