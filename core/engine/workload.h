/* A job: a workload on one target. A run is a set of jobs side by side. */
#ifndef STRATA_CORE_ENGINE_WORKLOAD_H
#define STRATA_CORE_ENGINE_WORKLOAD_H

#include "core/base/units.h"
#include "core/engine/run_context.h"
#include "core/engine/source.h"
#include "core/result/workload.h"

#define RECORD_LIMIT_BYTES GIB
#define DEPTH_LIMIT 4096
#define WORKERS_LIMIT 4096 /* threads in all, with those that stand in for depth */
#define BUFFER_LIMIT_BYTES (8 * GIB)

struct job {
    struct route route;
    const struct route *stream_routes; /* optional: each stream's own, of the same backend */
    size_t target_index;
    uint64_t offset, length; /* the range; a last, partial record is moved short */
    uint64_t resume_bytes;   /* a sequential pattern begins this far into the range */
    bool tries_batches;      /* its warm-up may find a better size for them: see batch_trial.h */
    struct workload workload;
    struct job_choices choices; /* for the record only */
    struct source source;       /* zero: the workload's plain pattern */
    struct observer observer;   /* may be zero */
};

/* What its operations begin with; for LOAD_MIXED, reads. */
enum operation load_operation(enum load load);

/* The largest size of which all its requests are multiples. */
uint32_t workload_grain_bytes(const struct workload *workload);

/* How many threads each of --threads needs to reach the depth through the job's backend. */
uint32_t job_lanes(const struct job *job);

/* Of each request's buffer. */
uint32_t job_buffer_bytes(const struct job *job);

/* Whether the job's backend has the operation that its workload is made of. */
bool job_is_carried(const struct job *job);

/* Refuses, with the code "alignment", a value of `option` that is no whole number of sectors. */
bool job_check_aligned(const struct job *job, const char *option, uint64_t bytes,
                       struct error *error);

/* Checks alignment, operations, memory and the limits above, without touching anything. */
bool jobs_check(const struct run_context *context, const struct job *jobs, size_t count,
                struct error *error);

#endif
