/* What stands out in a sample: a slow member, a noisy neighbour, the level to blame. All pure. */
#ifndef STRATA_PROBES_WATCH_SUSPECTS_H
#define STRATA_PROBES_WATCH_SUSPECTS_H

#include "probes/watch/processes.h"
#include "probes/watch/split.h"

/* For each level: how many times slower it is than its fellow members, or 0 if it is not slow. */
struct slow_members {
    double ratios[NOWHERE];
};
struct slow_members find_slow_members(const struct sample *sample);

struct neighbour {
    const struct process *victim, *culprit; /* NULL if there is none */
    size_t disk;
    double request_share, byte_share; /* the culprit's, with the other processes of its name */
    bool queued; /* the victim waits in the kernel's queue, not within the disk */
};
struct neighbour find_neighbour(const struct sample *sample, const struct processes *processes);

enum blame {
    BLAME_NOTHING, /* too little waited */
    BLAME_FILESYSTEM,
    BLAME_VOLUME,
    BLAME_THROTTLE,
    BLAME_QUEUE, /* behind a neighbour */
    BLAME_BLOCK,
    BLAME_DEVICE,
};

struct verdict {
    enum blame blame;
    size_t level;       /* where most of that time is */
    size_t level_count; /* that have any of it */
    double share;       /* of the mean */
};

/* The two parts with the most time. A disk is to blame for a queue of the workload's own making. */
void judge_split(const struct sample *sample, const struct split *split, bool crowded,
                 struct verdict verdicts[2]);

#endif
