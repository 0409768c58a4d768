/* Which level is to blame for a workload's time? A pure function of its split. */
#ifndef STRATA_PROBES_WATCH_BLAME_H
#define STRATA_PROBES_WATCH_BLAME_H

#include "probes/watch/split.h"

#define LEVELS_NAMED 4

enum blame {
    BLAME_NOTHING, /* too little waited */
    BLAME_FILESYSTEM,
    BLAME_VOLUME,
    BLAME_THROTTLE,
    BLAME_QUEUE, /* behind a neighbour */
    BLAME_BLOCK,
    BLAME_DEVICE,
};

struct attribution {
    enum blame blame;
    size_t level;                 /* where most of that time is */
    size_t level_count;           /* that have any of it */
    double share;                 /* of the mean */
    uint8_t levels[LEVELS_NAMED]; /* the first of them */
};

/* The two parts with the most time. A disk is to blame for a queue of the workload's own making. */
void judge_split(const struct sample *sample, const struct latency_split *split, bool crowded,
                 uint64_t least_ios, struct attribution attributions[2]);

#endif
