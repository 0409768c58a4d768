/* All that is inferred from a watch, or from one second of it. */
#ifndef STRATA_PROBES_WATCH_ANALYSIS_H
#define STRATA_PROBES_WATCH_ANALYSIS_H

#include "probes/watch/blame.h"
#include "probes/watch/members.h"
#include "probes/watch/neighbours.h"

struct analysis {
    const struct sample *sample;
    const struct processes *loads;
    struct processes services; /* sorted */
    size_t focus; /* with no path named, the source that waits the most; else NOWHERE, for all */
    struct latency_split splits[WORKLOADS];
    struct attribution attributions[WORKLOADS][2];
    struct slow_members slow;
    struct neighbour neighbour;
    size_t worker; /* the volume whose own work gets in the way, or NOWHERE */
};

/*
 * `loads` are of the sample's time, and get sorted; `members` and `total` are of the whole watch.
 * It keeps pointers to the first two. The caller frees it.
 */
struct analysis *analyse(const struct sample *sample, struct processes *loads,
                         const struct members *members, const struct sample *total);

/* Whether the disks' time in that class is mostly for the worker. */
bool is_due_to_worker(const struct analysis *analysis, enum io_class class);

enum io_class worst_class(const struct analysis *analysis); /* that programs wait for the most */

#endif
