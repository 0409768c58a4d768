/* The cost of each layer, and the verdict that follows from them. */
#ifndef STRATA_PROBES_LAYERS_BREAKDOWN_H
#define STRATA_PROBES_LAYERS_BREAKDOWN_H

#include <stdbool.h>

#include "core/stats/interval.h"

#define VOLUME_LEVELS_LIMIT 8

/* The ways to read the same sectors, from the top down. */
enum level {
    LEVEL_FILE,
    LEVEL_VOLUME, /* the topmost; those under it follow */
    LEVEL_DISK = LEVEL_VOLUME + VOLUME_LEVELS_LIMIT,
    LEVEL_RAW,
    LEVEL_COUNT,
};

/* Down to the block layer, each is what the level of the same number adds to the next. */
enum layer {
    LAYER_FILESYSTEM = LEVEL_FILE,
    LAYER_VOLUME = LEVEL_VOLUME,
    LAYER_BLOCK = LEVEL_DISK,
    LAYER_DEVICE, /* the disks, where their parts cannot be told apart; never a volume */
    LAYER_CONTROLLER,
    LAYER_MEDIA,
    LAYER_COUNT,
    LAYER_NONE = LAYER_COUNT,
};

static inline enum layer layer_of(enum level level)
{
    return (enum layer)level;
}

static inline bool layer_is_volume(enum layer layer)
{
    return layer >= LAYER_VOLUME && layer < LAYER_BLOCK;
}

/* Why there is no verdict. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_TOO_FEW,     /* the run was cut short */
    OBSTACLE_NO_DEVICE,   /* nothing under the filesystem can be read or counted */
    OBSTACLE_CACHED,      /* the requests did not reach the device */
    OBSTACLE_ABSORBED,    /* a volume answered them without the disks */
    OBSTACLE_ONE_LEVEL,   /* nothing under the file can be queued at */
    OBSTACLE_PROCESSOR,   /* strata itself cannot fill the queue */
    OBSTACLE_CHANGING,    /* the levels often returned different bytes */
    OBSTACLE_BUSY,        /* other traffic spoils the counters */
    OBSTACLE_THROTTLED,   /* a cgroup holds every level to the same rate */
    OBSTACLE_ELASTIC,     /* a throttle of no known rate may be what requests wait for */
    OBSTACLE_EVENTS,      /* stalls, timeouts or resets, which no layer accounts for */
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
    bool unsplit;      /* the lowest volume also holds all that lies under it */
    bool throttled;    /* a cgroup limit sets the pace */
    bool drive_caches; /* a second read is much quicker than the first */
    bool with_link;    /* the cost of the media also holds that of the link to them */
    bool link_bound;   /* the data moves about as fast as the link allows */
    bool busy_driver;  /* the controller's cost is the processor's time in a passthrough read */
    bool at_limit;     /* queued writes wait for a place in the disk's queue */
    double ping_ns;
    double device_share; /* of the time, with any request at the device; by counters only */
};

struct breakdown breakdown_empty(void);
void breakdown_set(struct breakdown *breakdown, enum layer layer, struct interval cost_ns);
void breakdown_merge(struct breakdown *breakdown, enum layer from, enum layer into);
void breakdown_add_up(struct breakdown *breakdown);

/* Gives the verdict, unless there is an obstacle. */
void breakdown_decide(struct breakdown *breakdown);

/* Adds up and decides anew, after its costs have been changed. */
void breakdown_decide_again(struct breakdown *breakdown);

enum layer breakdown_lowest(const struct breakdown *breakdown); /* LAYER_NONE if it has none */

/* Whether the layer's cost is also that of all the layers under it. */
static inline bool breakdown_holds_rest(const struct breakdown *breakdown, enum layer layer)
{
    return breakdown->unsplit && layer == breakdown_lowest(breakdown);
}

/* A layer's part of the time, from 0 to 1. */
double breakdown_share(const struct breakdown *breakdown, enum layer layer);

static inline bool within_noise(struct interval cost)
{
    return !(cost.low > 0 || cost.high < 0);
}

#endif
