/* What was seen in a span of time, by tracing or by counters alike. */
#ifndef STRATA_PROBES_WATCH_SAMPLE_H
#define STRATA_PROBES_WATCH_SAMPLE_H

#include "probes/watch/topology.h"

/*
 * Calls, bios or requests that ended. All times are sums. For the requests of a member's disk,
 * below_ns is the time in which each was the next to end: together, the time that it was busy.
 */
struct iostat {
    uint64_t ios, bytes, ns, max_ns, errors;
    uint64_t below_ns;     /* the level below was busy for them; at a disk, the disk itself was */
    uint64_t behind_ns;    /* they were in a disk's queue while it served others */
    uint64_t throttled_ns; /* a cgroup held them back */
    uint64_t flush_ns;     /* the part of a call's below_ns that went to CLASS_SYNC */
    uint64_t requeues, timeouts;
    uint64_t empty_flushes;       /* bios without data, which the kernel counts as writes */
    uint64_t alone_ios, alone_ns; /* requests during which a member's disk finished no other */
    uint64_t sequential_ios;      /* its reads that began where the last one ended */
    uint64_t buckets[BUCKETS];    /* empty if only counters were read */
};

void iostat_add(struct iostat *sum, const struct iostat *more);
double iostat_mean_ns(const struct iostat *iostat); /* NAN if it is empty */
uint64_t bucket_floor_ns(size_t bucket);

/* Empty without buckets. The mean and the maximum stay exact. */
void iostat_to_histogram(const struct iostat *iostat, struct histogram *histogram);
double iostat_quantile_ns(const struct iostat *iostat, double fraction); /* NAN without buckets */

json_t *iostat_latency_to_json(const struct iostat *iostat); /* without buckets, only the mean */

const char *class_name(enum io_class class);  /* "read" */
const char *class_title(enum io_class class); /* "Reads" */

/* Requests that have been in a level for long, and still are. */
struct stall {
    uint64_t count, oldest_ns;
    bool throttled; /* a cgroup holds others, which are not counted */
    bool silent;    /* the level finishes no other either */
    bool unseen;    /* it is suspended, and counters do not show whether any wait */
};
#define STALL_NS UINT64_C(2000000000)

#define TICK_NS 10e6 /* volumes' counters move in whole ticks, which may be this long */

/* The kernel's own account of a level, with all its traffic. */
struct level_use {
    bool known, suspended;
    uint64_t in_flight; /* at the end, like `suspended` */
    uint64_t read_ios, write_ios, other_ios, read_bytes, write_bytes;
    uint64_t ns, write_ns, busy_ns;
};

/* What a volume sends down for itself: an array's check or rebuild, or a snapshot's copies. */
struct own_work {
    char action[16]; /* "check", "recover", "copy" */
    uint64_t ios, read_bytes, write_bytes, ns;
};

struct freeze {
    uint64_t ns;
    bool lasts; /* at the end */
};

struct sample {
    const struct topology *topology;
    bool traced, calls_traced, throttles_traced;
    uint64_t elapsed_ns;
    uint64_t lost, unmatched, unrecorded, unattributed;
    struct stall stalls[NOWHERE]; /* at its end */
    struct level_use uses[NOWHERE];
    struct own_work works[NOWHERE];
    struct freeze freezes[SOURCES_LIMIT];
    size_t count;
    struct iostat *iostats;
};

void sample_open(struct sample *sample, const struct topology *topology, bool traced);
void sample_clear(struct sample *sample);
void sample_add(struct sample *sum, const struct sample *later);
void sample_free(struct sample *sample);

/* The places of the iostats: flows, then each level's requests, then each source's calls. */
size_t first_request_iostat(const struct topology *topology);
size_t first_call_iostat(const struct topology *topology);
struct iostat *flow_iostat(const struct sample *sample, size_t flow, enum io_class class);
struct iostat *request_iostat(const struct sample *sample, size_t level, enum io_class class);
struct iostat *call_iostat(const struct sample *sample, size_t source, enum io_class class,
                           bool waited);

/* These add to `sum`. */
void add_arrivals(const struct sample *sample, size_t level, enum io_class class,
                  struct iostat *sum);
void add_entering(const struct sample *sample, size_t source, enum io_class class,
                  struct iostat *sum);
void add_sent_down(const struct sample *sample, size_t volume, enum io_class class,
                   struct iostat *sum);

/* What a level itself did: its requests if it has a queue, else the bios that came to it. */
void add_served(const struct sample *sample, size_t level, enum io_class class, struct iostat *sum);

#endif
