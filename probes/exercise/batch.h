/*
 * A batch: many targets at once. Each has a thread, and a watchdog, of its own, so that none waits
 * for another, and a failure or a hang ends only its own work.
 */
#ifndef STRATA_PROBES_EXERCISE_BATCH_H
#define STRATA_PROBES_EXERCISE_BATCH_H

#include "probes/exercise/exerciser.h"

/* The last that a disk's thread said of itself. */
struct disk_progress {
    char activity[64];
    uint64_t ios, bytes;                   /* in all */
    uint64_t activity_ios, activity_bytes; /* each activity counts from zero */
    double fraction;
    bool ended, failed;
};

struct batch_disk {
    struct exercise *exercise;
    void *state;                /* the exerciser's */
    struct run_context context; /* the run's, but for who observes it */
    struct error error;         /* if progress.failed */
    pthread_mutex_t *lock;      /* of `progress`, while its thread runs */
    struct disk_progress progress;
    uint64_t shown_bytes;
    const char *stack_fault; /* in brief, if it has lost a member or path; the trip says more */
};

/* What kept the disks from going as fast as each would alone. */
struct batch_limit {
    const char *kind; /* "processor", "controller", or "disk" for parts of one */
    char name[128];
    double share;       /* processor: how busy it was. Else: one disk's rate over its rate alone */
    double bytes_per_s; /* of all behind it together */
    size_t disks;
};

struct batch {
    struct run *run;
    const struct exerciser *exerciser;
    struct batch_disk *disks;
    size_t count;
    double cpu_share; /* of all processors, while all disks were at work; NAN if unknown */
    uint64_t elapsed_ns;
};

/* Works on all and reports. A disk's failure goes to the result; false only if none could start. */
bool batch_run(struct batch *batch, struct error *error);

/* Runs `work` for each disk that has not failed, side by side, and keeps each one's error. */
typedef bool batch_work(struct batch_disk *disk, void *context, struct error *error);
bool batch_each(struct batch *batch, batch_work *work, void *context, struct error *error);

/* How busy the processors were meanwhile, from 0 to 1. */
double processor_share(const struct measurement *measurement);

/* `limits` has room for one for each disk. Returns how many there are. */
size_t batch_find_limits(struct batch *batch, struct batch_limit *limits);

void batch_report(struct batch *batch, const struct batch_limit *limits, size_t limit_count);

/* All that a run on this one target would report, but for showing its next command. */
void batch_disk_report(const struct batch *batch, struct batch_disk *disk, struct result *result);

#endif
