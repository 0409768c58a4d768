/* A job: a workload on one target. A run is a set of jobs side by side. */
#ifndef STRATA_CORE_ENGINE_WORKLOAD_H
#define STRATA_CORE_ENGINE_WORKLOAD_H

#include "core/base/units.h"
#include "core/engine/run_context.h"
#include "core/engine/source.h"

#define RECORD_LIMIT_BYTES GIB
#define DEPTH_LIMIT 4096
#define THREADS_LIMIT 1024
#define WORKERS_LIMIT 4096 /* threads in all, with those that stand in for depth */
#define BUFFER_LIMIT_BYTES (8 * GIB)
#define RECORD_MIX_LIMIT 64
#define MILLION 1000000

enum load { LOAD_READ, LOAD_WRITE, LOAD_REWRITE, LOAD_MIXED, LOAD_DISCARD, LOAD_ZERO, LOAD_PING };

enum sync_mode {
    SYNC_END,
    SYNC_NONE,
    SYNC_EACH,  /* a write and its flush are one operation */
    SYNC_FUA,   /* each write is forced to the medium */
    SYNC_EVERY, /* a flush, timed apart, after every sync_writes writes of a stream */
};

/* The first of time_ns, bytes and count to be reached ends the job. 0 is no limit. */
struct stop_rule {
    uint64_t warmup_ns;
    uint64_t time_ns;
    uint64_t bytes;
    uint64_t count;     /* flushes do not count */
    uint64_t settle_ns; /* from then on, also stop once the interval is within SETTLED_MARGIN */
    bool ends_run;      /* when this job ends, so do the others */
};

#define SETTLED_MARGIN 0.03

struct record_mix {
    uint32_t count;
    uint32_t bytes[RECORD_MIX_LIMIT];
    double shares[RECORD_MIX_LIMIT]; /* of the requests, in any unit */
};

/* With zipf 0 and hot_range 0, random requests visit each record once a pass. */
struct skew {
    double zipf;         /* the exponent; popular records are scattered over the range */
    double hot_requests; /* this share of the requests goes to... */
    double hot_range;    /* ...this share of the range, at its start */
};

struct cpu_list {
    uint32_t count;
    uint16_t cpus[THREADS_LIMIT];
};

struct workload {
    const char *name;
    const char *variant;   /* see struct measurement; may be NULL */
    enum load load;        /* with a source of its own, for the name and the closing flush */
    bool random;           /* not in sequence */
    uint32_t record_bytes; /* of the largest request */
    uint32_t depth;
    uint32_t threads;
    enum sync_mode sync;
    struct pacing pacing;
    struct stop_rule stop;
    const struct cpu_list *cpus; /* the run's threads are pinned to these in turn; may be NULL */
    uint64_t seed;

    /* The rest is for the plain pattern. */
    uint64_t salt; /* differs between a run's measurements, lest one re-read another's records */
    uint32_t read_ppm; /* of LOAD_MIXED, in parts per million */
    uint64_t sync_writes;
    bool zeros;
    uint32_t compress_ppm;
    const struct record_mix *mix; /* may be NULL */
    struct skew skew;
};

struct job {
    struct route route;
    const struct route *stream_routes; /* optional: each stream's own, of the same backend */
    size_t target_index;
    uint64_t offset, length; /* the range; a last, partial record is moved short */
    uint64_t resume_bytes;   /* a sequential pattern begins this far into the range */
    struct workload workload;
    struct source source;     /* zero: the workload's plain pattern */
    struct observer observer; /* may be zero */
};

const char *load_name(enum load load);

/* What its operations begin with; for LOAD_MIXED, reads. */
enum operation load_operation(enum load load);

/* The largest size of which all its requests are multiples. */
uint32_t workload_grain_bytes(const struct workload *workload);

static inline bool load_writes(enum load load)
{
    return load != LOAD_READ && load != LOAD_PING;
}

static inline bool is_paced(const struct pacing *pacing)
{
    return pacing->requests_per_s > 0 || pacing->bytes_per_s > 0;
}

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
