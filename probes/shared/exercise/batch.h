/*
 * A batch: many targets at once. Each has a thread, and a watchdog, of its own, so that none waits
 * for another, and a failure or a hang ends only its own work.
 */
#ifndef STRATA_PROBES_SHARED_EXERCISE_BATCH_H
#define STRATA_PROBES_SHARED_EXERCISE_BATCH_H

#include "probes/shared/exercise/exerciser.h"
#include "probes/shared/exercise/sample.h"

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
    size_t controller_disks;    /* of the batch, behind its controller */
    struct stamp_sample sample; /* what it holds in the end, if its stamps are numbered */
};

/* What kept the disks from going as fast as each would alone. */
struct batch_limit {
    const char *kind; /* "processor", "controller", or "disk" for parts of one */
    char name[128];
    double share;       /* processor: how busy it was. Else: one disk's rate over its rate alone */
    double bytes_per_s; /* of all behind it together */
    size_t disks;
};

struct target_batch {
    struct run *run;
    const struct exerciser *exerciser;
    struct batch_disk *disks;
    size_t count;
    double cpu_share;     /* of all processors, while all disks were at work; NAN if unknown */
    uint64_t cpu_span_ns; /* how long that was */
    uint64_t elapsed_ns;
};

/* Works on all and reports. A disk's failure goes to the result; false only if none could start. */
bool batch_run(struct target_batch *batch, struct error *error);

/* Runs `work` for each disk that has not failed, side by side, and keeps each one's error. */
typedef bool batch_work(struct batch_disk *disk, void *context, struct error *error);
bool batch_each(struct target_batch *batch, batch_work *work, void *context, struct error *error);

/* A disk, not a file, on which nothing has failed. */
bool batch_disk_is_sound(const struct batch_disk *disk);

/* `limits` has room for one for each disk. Returns how many there are. Sets controller_disks. */
size_t batch_find_limits(struct target_batch *batch, struct batch_limit *limits);

void batch_report(struct target_batch *batch, const struct batch_limit *limits, size_t limit_count);

/* The table of who passed, once all checks are settled. */
void batch_tabulate(const struct target_batch *batch);

/* All that a run on this one target would report, but for its error and showing its next command.
 */
void batch_disk_report(const struct target_batch *batch, struct batch_disk *disk);

/* Before the report, and after it: for the checks that set the disks beside each other. */
void batch_sample(struct target_batch *batch);
void batch_check_peers(const struct target_batch *batch);

/* Of one size, and built alike of other disks of one model. */
bool targets_alike(const struct target *a, const struct target *b);

#endif
