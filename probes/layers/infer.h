/* From timings to the cost of each layer, and a verdict. Pure: no I/O and no clock. */
#ifndef STRATA_PROBES_LAYERS_INFER_H
#define STRATA_PROBES_LAYERS_INFER_H

#include "core/result/measurement.h"

#define ROUNDS 10
#define LEAST_ROUNDS 6 /* with fewer, a median has no 95% interval */

/* The ways to read the same sectors, from the top down. */
enum level { LEVEL_FILE, LEVEL_VOLUME, LEVEL_DISK, LEVEL_RAW, LEVEL_COUNT };

enum layer {
    LAYER_FILESYSTEM,
    LAYER_VOLUME,
    LAYER_BLOCK,
    LAYER_DEVICE, /* whatever could not be split at the bottom */
    LAYER_CONTROLLER,
    LAYER_MEDIA,
    LAYER_COUNT,
    LAYER_NONE = LAYER_COUNT,
};

/* Why there is no verdict. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_TOO_FEW,     /* the run was cut short */
    OBSTACLE_NO_DEVICE,   /* nothing under the filesystem can be read or counted */
    OBSTACLE_CACHED,      /* the requests did not reach the device */
    OBSTACLE_CHANGING,    /* the levels often returned different bytes */
    OBSTACLE_BUSY,        /* other traffic spoils the counters */
    OBSTACLE_PIECES,      /* counters cannot tell what splitting a request costs */
    OBSTACLE_UNEXPLAINED, /* the layers do not add up to the whole */
    OBSTACLE_CLOSE,       /* no layer leads by more than the noise */
};

struct breakdown {
    bool has[LAYER_COUNT];
    bool stalls[LAYER_COUNT]; /* its cost is a mean, since a few long waits make most of it */
    struct interval cost_ns[LAYER_COUNT];
    double total_ns;
    enum layer verdict;
    enum obstacle obstacle;
    bool throttled;    /* a cgroup limit sets the pace */
    bool drive_caches; /* a second read is much quicker than the first */
    double ping_ns;
    double device_share; /* of the time, with any request at the device; by counters only */
};

/* Times in the order taken. Start from {0}. */
struct samples {
    size_t count, capacity;
    double *ns;
};
void samples_add(struct samples *samples, double ns);
void samples_free(struct samples *samples);

/* One round of requests back to back, with what the system counted meanwhile. */
struct round_counts {
    uint64_t operations, bytes, elapsed_ns;
    struct device_counters top;    /* the filesystem's device */
    struct device_counters bottom; /* the disks at the bottom of the stack, together */
};

struct counted_rounds {
    size_t count;
    struct round_counts rounds[ROUNDS];
};
struct round_counts rounds_sum(const struct counted_rounds *counts);

struct limit {
    double floor_ns; /* for each request; 0 if no cgroup limits them */
    bool on_volume;  /* and not on the disks */
};

struct paired_evidence {
    bool has[LEVEL_COUNT];
    struct samples paired[LEVEL_COUNT]; /* sample i of each level is of the same sectors */
    size_t mismatches;                  /* pairs left out because their bytes differed */

    const struct samples *top_alone, *bottom_alone; /* first reads, back to back */
    const struct counted_rounds *top_counts, *disk_counts;

    /* By passthrough: a command with no data, and one small record read twice. */
    struct samples ping, first_read, second_read;
    struct limit limit;
    bool buffered; /* the file is known to go through the page cache */

    /* Where a throttle is suspected: rounds at the top device with no pause. Else NULL. */
    const struct counted_rounds *sustained;
};
struct breakdown infer_paired(const struct paired_evidence *evidence);

struct counted_evidence {
    const struct counted_rounds *counts;
    bool writing;
    bool flushing; /* each operation asks for a flush too */
    bool buffered; /* the file is known to go through the page cache */
    bool has_volume;
    bool in_pieces;              /* fragments or a lowered limit are known to split the requests */
    double background_ios_per_s; /* at the device while strata was idle */
    struct limit limit;
};
struct breakdown infer_counted(const struct counted_evidence *evidence);

/* A layer's part of the time, from 0 to 1. */
double breakdown_share(const struct breakdown *breakdown, enum layer layer);

static inline bool within_noise(struct interval cost)
{
    return !(cost.low > 0 || cost.high < 0);
}

#endif
