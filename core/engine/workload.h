/* A plain pattern of requests, and when to stop it. */
#ifndef STRATA_CORE_ENGINE_WORKLOAD_H
#define STRATA_CORE_ENGINE_WORKLOAD_H

#include "core/base/units.h"
#include "core/engine/backend.h"

#define RECORD_LIMIT_BYTES GIB
#define DEPTH_LIMIT 4096
#define THREADS_LIMIT 1024
#define WORKERS_LIMIT 4096 /* threads in all, with those that stand in for depth */
#define BUFFER_LIMIT_BYTES (8 * GIB)

enum load { LOAD_READ, LOAD_WRITE, LOAD_REWRITE, LOAD_MIXED, LOAD_PING };
enum sync_mode { SYNC_END, SYNC_NONE, SYNC_EACH };

/* The first of time_ns, bytes and count to be reached ends the measurement. 0 is no limit. */
struct stop_rule {
    uint64_t warmup_ns;
    uint64_t time_ns;
    uint64_t bytes;
    uint64_t count;
    uint64_t settle_ns; /* from then on, also stop once the interval is within SETTLED_MARGIN */
};

#define SETTLED_MARGIN 0.03

struct workload {
    const char *name;
    enum load load;
    uint32_t read_percent; /* of LOAD_MIXED */
    bool random;           /* each record once a pass in shuffled order, not in sequence */
    uint32_t record_bytes;
    uint32_t depth;
    uint32_t threads; /* each works through its own part of the range */
    enum sync_mode sync;
    bool zeros;
    uint64_t rate; /* requests a second for each target; 0 is flat out */
    uint64_t seed;
    uint64_t salt; /* differs between a run's measurements, lest one re-read another's records */
    struct stop_rule stop;
};

/* One target's share of a measurement. */
struct job {
    struct route route;
    size_t target_index;
    uint64_t offset, length; /* the range; a last, partial record is moved short */
    uint64_t resume_bytes;   /* a sequential pattern begins this far into the range */
};

const char *load_name(enum load load);

static inline bool load_writes(enum load load)
{
    return load != LOAD_READ && load != LOAD_PING;
}

/* How many threads each of --threads needs to reach the depth through the job's backend. */
uint32_t workload_lanes(const struct workload *workload, const struct job *job);

/* Refuses, with the code "alignment", a value of `option` that is no whole number of sectors. */
bool job_check_aligned(const struct job *job, const char *option, uint64_t bytes,
                       struct error *error);

/* Checks alignment and the limits above, without touching anything. */
bool workload_check(const struct workload *workload, const struct job *jobs, size_t job_count,
                    struct error *error);

#endif
