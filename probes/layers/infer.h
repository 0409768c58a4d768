/* From timings to the cost of each layer, and a verdict. Pure: no I/O and no clock. */
#ifndef STRATA_PROBES_LAYERS_INFER_H
#define STRATA_PROBES_LAYERS_INFER_H

#include "core/result/counters.h"
#include "probes/layers/breakdown.h"
#include "probes/layers/estimate.h"

#define ROUNDS 10
#define LEAST_ROUNDS 6 /* with fewer, a median has no 95% interval */

/* The devices of one level together, and the one of them at which requests spent the most time. */
struct level_counters {
    struct device_counters all, busiest;
};

/* One round of requests back to back, with what the system counted meanwhile. */
struct round_counts {
    uint64_t operations, bytes, elapsed_ns;
    struct device_counters top;    /* the filesystem's device */
    struct device_counters bottom; /* the lowest block devices, together; loop devices too */
    struct level_counters at[LEVEL_DISK + 1];
};

struct counted_rounds {
    size_t count;
    struct round_counts rounds[ROUNDS];
};
struct round_counts rounds_sum(const struct counted_rounds *counts); /* but for `at` */

struct interval rounds_operation_ns(const struct counted_rounds *counts); /* the median round's */

/* Whether, in most rounds, the top or the bottom saw under half of the bytes. */
bool rounds_mostly_unseen(const struct counted_rounds *counts, bool writing, bool at_bottom);

static inline double ratio_or_zero(uint64_t amount, uint64_t count)
{
    return count ? (double)amount / (double)count : 0;
}

struct limit {
    double floor_ns; /* for each request; 0 if no cgroup limits them */
    bool on_volume;  /* and not on the disks */
    bool elastic;    /* a throttle of no known rate is on */
};

/* Requests that take about as long as a limit allows are held back by it. */
static inline bool limit_binds(struct limit limit, double total_ns)
{
    return limit.floor_ns > 0 && total_ns > 0.6 * limit.floor_ns && total_ns < 1.5 * limit.floor_ns;
}

/* Such a throttle holds requests before the disks' counters start, as do the layers above. */
static inline bool limit_may_bind(struct limit limit, const struct device_counters *disks,
                                  uint64_t waited_ns)
{
    return limit.elastic && 2 * (disks->read_ns + disks->write_ns) < waited_ns;
}

/* The level under `level` in a stack with so many levels of volumes. */
static inline enum level level_below(enum level level, uint32_t volume_levels)
{
    return level == LEVEL_FILE + volume_levels ? LEVEL_DISK : level + 1;
}

/* infer_counted.c: requests made at one level, and followed down by the devices' counters. */

struct counted_evidence {
    const struct counted_rounds *counts;
    enum level level; /* at which they were made */
    uint32_t volume_levels;
    bool writing;
    bool flushing;               /* each operation asks for a flush too */
    bool buffered;               /* the file is known to go through the page cache */
    bool in_pieces;              /* fragments or a lowered limit are known to split the requests */
    double background_ios_per_s; /* at the device while strata was idle */
    struct limit limit;

    /* Of an array that is rebuilding, or LEVEL_FILE; and how long the quickest operations took. */
    enum level syncing;
    double quickest_ns;

    bool large; /* a write may reach a disk as several requests */

    /* Of an array that is set up to write badly, or LEVEL_FILE; and what a member need be sent. */
    enum level wasteful;
    uint32_t member_requests;

    const struct samples *pings; /* of a command that moves no data; may be NULL */
};
struct breakdown infer_counted(const struct counted_evidence *evidence);

/* Only sets the costs of evidence->level and of those under it, and perhaps OBSTACLE_BUSY. */
void split_by_counters(const struct counted_evidence *evidence, struct breakdown *breakdown);

/* infer_paired.c: the same reads at several levels. */

struct paired_evidence {
    bool has[LEVEL_COUNT];
    bool several[LEVEL_COUNT];          /* devices make up the level */
    struct samples paired[LEVEL_COUNT]; /* sample i of each level is of the same sectors */
    size_t mismatches;                  /* pairs left out because their bytes differed */

    const struct samples *top_alone, *bottom_alone; /* first reads, back to back */
    const struct counted_rounds *top_counts;
    struct counted_evidence bottom; /* of the lowest level in `has` */
    bool stand_ins;                 /* lower levels read other sectors than the upper ones */

    /* By passthrough: a command with no data, and one small record read twice. */
    struct samples ping, first_read, second_read;

    double processor_ns; /* that a passthrough read takes of the thread that makes it */
    double link_ns;      /* that its data takes at the link's full rate; 0 if unknown */
    bool link_suspect;   /* it is below its best, or has errors */

    /* Where a throttle is suspected: rounds at the top device with no pause. Else NULL. */
    const struct counted_rounds *sustained;
};
struct breakdown infer_paired(const struct paired_evidence *evidence);

/* infer_queued.c: many reads at once, at one level after another. */

#define LIMIT_REACHED 0.6 /* of the gain that a limit allows */

/* The fewest requests that a setting or a driver lets a device have at once. */
struct queue_limit {
    uint32_t requests; /* 0 if there is none */
    bool of_driver;    /* no setting can raise it */
    const char *name;  /* "queue_depth" */
};

struct queued_level {
    bool has;
    double single_ns;         /* a request, with one at a time */
    double queued_ns[ROUNDS]; /* with the queue full: its depth over the rate */
    size_t processor_rounds;  /* in which a processor had no time to spare */
    uint32_t device_depth;    /* what its busiest device was given */
    struct queue_limit limit; /* of that device */
};

struct queued_evidence {
    uint32_t depth;
    size_t rounds;
    struct queued_level levels[LEVEL_DISK + 1];
    double ping_ns;         /* of a command that moves no data; 0 if the disks take none */
    enum obstacle obstacle; /* known beforehand */
};
struct breakdown infer_queued(const struct queued_evidence *evidence);

double queued_level_ns(const struct queued_evidence *evidence, enum level level);

/* The rate with the queue full, over the rate of one request at a time. */
double queued_gain(const struct queued_evidence *evidence, enum level level);

/* Whether the level's device gains up to its limit on requests, and is given more than that. */
bool queue_limit_binds(const struct queued_evidence *evidence, enum level level);

/* infer_compared.c */

struct breakdown infer_buffered(const struct counted_rounds *buffered,
                                const struct counted_evidence *direct);

/* The rounds hold the summed time of their writes; the queued ones lasted `elapsed_ns` in all. */
struct breakdown infer_queued_writes(const struct queued_evidence *evidence,
                                     const struct counted_evidence *queued,
                                     const struct counted_rounds *single, uint64_t elapsed_ns);

#endif
