/* A write-back cache: whether there is one, how much it takes, and timing writes in spite of it. */
#ifndef STRATA_PROBES_RAID_CACHE_H
#define STRATA_PROBES_RAID_CACHE_H

#include "probes/raid/open_queues.h"

#define SMALL_WRITE_DEPTH 64
#define STREAM_RECORD_BYTES MIB
#define STREAM_DEPTH 4
#define WINDOWS_MAX 160

enum cache_kind {
    CACHE_UNKNOWN,
    CACHE_NONE,
    CACHE_FLUSHED,    /* writes return early, and a flush waits for the media */
    CACHE_UNFLUSHABLE /* a flush returns early too */
};

/* Totals of a run of writes, at the end of each window. */
struct fill {
    size_t windows;
    uint64_t writes[WINDOWS_MAX];
    uint64_t elapsed_ns[WINDOWS_MAX];

    uint64_t cliff_writes;             /* 0 if the rate never fell */
    double burst_iops, sustained_iops; /* before and after; without a cliff, the same */
};

double fill_iops(const struct fill *fill, size_t from, size_t to);

struct cache {
    enum cache_kind kind;
    double read_ns;
    double write_ns, flush_ns; /* medians, of one small write and of a flush after it */
    struct fill stream;
    uint32_t stream_record_bytes;
    uint64_t capacity_writes; /* small ones; only sought where flushes do not empty it */
};

/* Writes and how they are placed. */
struct batch_shape {
    struct grid offsets;
    uint32_t length;
    uint32_t depth;
    uint64_t *finish_ns; /* optional, as of a batch */
};

struct batch_shape pattern_of_small_writes(const struct open_queues *queues);

/* `read_ns`, a small random read, is what the media can manage. */
void cache_classify(struct open_queues *queues, double read_ns, struct cache *cache);
void cache_stream(struct open_queues *queues, struct cache *cache);
void cache_count_writes(struct open_queues *queues, struct batch_shape pattern,
                        struct cache *cache);

/*
 * Sees to it that what follows is timed at the media's pace: a cache that cannot be emptied is
 * filled with this pattern instead. Returns how many writes make a fair sample, at least `count`.
 */
uint64_t cache_settle(struct open_queues *queues, const struct cache *cache,
                      struct batch_shape pattern, uint64_t count);

/* The time of `count` writes, and of the flush that a cache needs. NAN if they do not fit. */
double pattern_write(struct open_queues *queues, const struct cache *cache,
                     struct batch_shape pattern, uint64_t count, struct histogram *latency);

/* Settles, then times. */
double pattern_iops(struct open_queues *queues, const struct cache *cache,
                    struct batch_shape pattern, uint64_t count);

#endif
