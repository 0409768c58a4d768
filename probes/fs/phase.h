/* One timed step of a workload, and what bounded it. */
#ifndef STRATA_PROBES_FS_PHASE_H
#define STRATA_PROBES_FS_PHASE_H

#include "core/engine/quality_flags.h"

enum phase_kind {
    PHASE_READ,    /* of data or of names; it changes nothing */
    PHASE_WRITE,   /* likewise, and it reads nothing */
    PHASE_REWRITE, /* writes back what it reads, which counts once in its rate */
    PHASE_MIXED,
    PHASE_SYNC,
};

struct phase {
    char name[32];
    enum phase_kind kind;
    const char *noun;      /* one operation: "chunk", "file" */
    uint64_t record_bytes; /* 0 where operations are whole files or names */
    uint32_t threads;      /* 0 means 1 */
    uint64_t files;        /* of PHASE_SYNC: the files of one trial that it is for */
    bool in_stdio;
    bool flushes_each; /* every file that it writes is flushed, because that was asked for */
    bool unlisted;     /* one of too many for the tables; the result has it all the same */

    /* Set as it is timed. */
    bool in_memory;        /* on a filesystem that has no device */
    bool evicted;          /* what it reads was evicted just before */
    bool evict_failed;     /* most of the data stayed in the cache when it was evicted */
    bool unfinished;       /* `sum` is the part of one trial */
    uint64_t input_blocks; /* read for this process, in the system's own unit; some count none */
    bool starved_known;
    uint64_t starved_ns; /* that a worker was ready, but other programs had the processors */
    double p99_ns[TRIALS_MAX];
    struct measurement sum;
};

static inline bool phase_was_timed(const struct phase *phase)
{
    return phase->sum.trial_count > 0;
}

/* What the device's figures are divided by: operations, or for a sync the files concerned. */
double phase_units(const struct phase *phase);

/* A total of `sum`, for one trial. */
double phase_mean(const struct phase *phase, uint64_t total);

double phase_cpu_fraction(const struct phase *phase); /* of one processor */

enum bound { BOUND_INCONCLUSIVE, BOUND_CPU, BOUND_CACHE, BOUND_FILESYSTEM, BOUND_DEVICE };

struct phase_verdict {
    enum bound bound;
    uint32_t flags;   /* enum quality_flag */
    bool synchronous; /* operations went to the device one by one */
    char reason[200]; /* completes "NAME: " */
};

/* A pure function of the phase. */
struct phase_verdict phase_judge(const struct phase *phase);

static inline bool phase_was_cached(const struct phase *phase)
{
    return phase_judge(phase).flags & QUALITY_CACHED;
}

const char *bound_name(enum bound bound);

#endif
