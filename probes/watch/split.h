/* Which level takes the time? A pure function of a sample; docs/watch.md gives the method. */
#ifndef STRATA_PROBES_WATCH_SPLIT_H
#define STRATA_PROBES_WATCH_SPLIT_H

#include "probes/watch/sample.h"

/* Means over the timed calls or requests, in nanoseconds. They add up to the whole mean. */
struct level_time {
    double own;       /* a volume's work, or a disk's */
    double throttled; /* held by a cgroup, before the level */
    double behind;    /* in a disk's queue while it served other requests */
    double block;     /* in the block layer otherwise */
};

struct latency_split {
    bool by_calls;        /* or else by the requests that entered the block layer */
    struct iostat timed;  /* the calls that waited, or those requests */
    struct iostat cached; /* the calls that did not wait */
    struct iostat waited; /* those that did */
    uint64_t ios, bytes;  /* of the whole workload; see counted_by_calls */
    double filesystem;
    struct level_time levels[NOWHERE];
};

/* Whether the calls stand for a source's workload: writeback and page faults are no calls. */
bool timed_by_calls(const struct sample *sample, size_t source, enum io_class class);

/* The same for counts and tails, where writes that the page cache took are writes all the same. */
bool counted_by_calls(const struct sample *sample, size_t source, enum io_class class);

/* Volumes count no flushes, so counters show them at the disks alone. */
bool only_disks_count(const struct sample *sample, enum io_class class);

/* Adds the calls that waited, or the requests. */
void add_timed(const struct sample *sample, size_t source, enum io_class class, bool by_calls,
               struct iostat *sum);

/* Of one source, or with NOWHERE of all. */
void split_workload(const struct sample *sample, size_t source, enum io_class class,
                    struct latency_split *split);

#endif
