/* Does another service crowd the workload's disks? A pure function. */
#ifndef STRATA_PROBES_WATCH_NEIGHBOURS_H
#define STRATA_PROBES_WATCH_NEIGHBOURS_H

#include "probes/watch/processes.h"
#include "probes/watch/sample.h"

struct neighbour {
    bool found;
    struct process victim, culprit;   /* whole services; the victim's `level` is its busiest */
    size_t level;                     /* that they share */
    double request_share, byte_share; /* the culprit's */
    bool queued; /* the victim waits in the kernel's queue, not within the disk */
};

/* `loads` is summed BY_LOAD, and sorted. */
struct neighbour find_neighbour(const struct sample *sample, const struct processes *loads);

#endif
