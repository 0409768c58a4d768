/* A workload: every option that shapes a load, and the form in which results hold it. */
#ifndef STRATA_CORE_RESULT_WORKLOAD_H
#define STRATA_CORE_RESULT_WORKLOAD_H

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/result/json.h"

#define THREADS_LIMIT 1024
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

/* Of all a job's threads together. 0 is flat out; with both rates, the slower holds. */
struct pacing {
    double requests_per_s;
    double bytes_per_s;
    bool poisson;      /* arrivals are random, not evenly spaced */
    uint64_t delay_ns; /* the timed span starts this long after that of the other jobs */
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
    json_t
        *details; /* borrowed, or NULL: further keys of its saved form, such as a trace's digest */

    /* The rest is for the plain pattern. */
    uint64_t salt; /* differs between a run's measurements, lest one re-read another's records */
    uint32_t read_ppm; /* of LOAD_MIXED, in parts per million */
    uint64_t sync_writes;
    bool zeros;
    uint32_t compress_ppm;
    const struct record_mix *mix; /* may be NULL */
    struct skew skew;
};

/* What the user chose of a job's route, range and limits. What was left to the command is 0. */
struct job_choices {
    bool backend_named, buffered;
    uint32_t poll;
    uint64_t offset, length;
    struct stop_rule stop;
};

const char *load_name(enum load load);
void cpu_list_spell(const struct cpu_list *list, struct text *out); /* "0-3,8"; takes NULL */

/* The words of --sync, --poll (in the order of route.poll's bits) and --arrivals, then NULL. */
const char *sync_choice(size_t index);
const char *poll_choice(size_t index);
const char *arrivals_choice(size_t index);

static inline bool load_writes(enum load load)
{
    return load != LOAD_READ && load != LOAD_PING;
}

static inline bool is_paced(const struct pacing *pacing)
{
    return pacing->requests_per_s > 0 || pacing->bytes_per_s > 0;
}

static inline bool is_skewed(const struct skew *skew)
{
    return skew->zipf > 0 || skew->hot_range > 0;
}

/* The options of a measurement's "workload". `plain`: it has no source of its own. */
json_t *workload_to_json(const struct workload *workload, const struct job_choices *choices,
                         bool plain);

/* Adds those that "variant" names, each after a space. The set is fixed by the result's format. */
void workload_add_variant(const struct workload *workload, uint32_t poll, struct text *out);

#endif
