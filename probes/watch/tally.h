/* What was seen in a span of time, by tracing or by counters alike. */
#ifndef STRATA_PROBES_WATCH_TALLY_H
#define STRATA_PROBES_WATCH_TALLY_H

#include "probes/watch/topology.h"

/* Calls, bios or requests that ended. All times are sums. */
struct tally {
    uint64_t ios, bytes, ns, max_ns, errors;
    uint64_t below_ns;     /* the level below was busy for them; at a disk, the disk itself was */
    uint64_t behind_ns;    /* they were in a disk's queue while it served others */
    uint64_t throttled_ns; /* a cgroup held them back */
    uint64_t flush_ns;     /* the part of a call's below_ns that went to CLASS_SYNC */
    uint64_t requeues, timeouts;
    uint64_t empty_flushes;    /* bios without data, which the kernel counts as writes */
    uint64_t buckets[BUCKETS]; /* empty if only counters were read */
};

void tally_add(struct tally *sum, const struct tally *more);
double tally_mean_ns(const struct tally *tally); /* NAN if it is empty */
uint64_t bucket_floor_ns(size_t bucket);

/* Empty without buckets. The mean and the maximum stay exact. */
void tally_to_histogram(const struct tally *tally, struct histogram *histogram);
double tally_quantile_ns(const struct tally *tally, double fraction); /* NAN without buckets */

json_t *tally_latency_to_json(const struct tally *tally); /* without buckets, only the mean */

const char *class_name(enum io_class class);  /* "read" */
const char *class_title(enum io_class class); /* "Reads" */

/* Bios that have been in a level for long, and still are. */
struct stall {
    uint64_t count, oldest_ns;
};
#define STALL_NS UINT64_C(2000000000)

struct sample {
    const struct topology *topology;
    bool traced;
    uint64_t elapsed_ns;
    uint64_t lost, unmatched, unrecorded, unattributed;
    struct stall stalls[NOWHERE]; /* at its end */
    size_t count;
    struct tally *tallies;
};

void sample_open(struct sample *sample, const struct topology *topology, bool traced);
void sample_clear(struct sample *sample);
void sample_add(struct sample *sum, const struct sample *later);
void sample_free(struct sample *sample);

/* The places of the tallies: flows, then each level's requests, then each source's calls. */
size_t first_request_tally(const struct topology *topology);
size_t first_call_tally(const struct topology *topology);
struct tally *flow_tally(const struct sample *sample, size_t flow, enum io_class class);
struct tally *request_tally(const struct sample *sample, size_t level, enum io_class class);
struct tally *call_tally(const struct sample *sample, size_t source, enum io_class class,
                         bool waited);

/* These add to `sum`. */
void add_arrivals(const struct sample *sample, size_t level, enum io_class class,
                  struct tally *sum);
void add_entering(const struct sample *sample, size_t source, enum io_class class,
                  struct tally *sum);
void add_sent_down(const struct sample *sample, size_t volume, enum io_class class,
                   struct tally *sum);

/* What a level itself did: its requests if it has a queue, else the bios that came to it. */
void add_served(const struct sample *sample, size_t level, enum io_class class, struct tally *sum);

#endif
