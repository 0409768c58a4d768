/* One watch from its start to its summary. */
#ifndef STRATA_PROBES_WATCH_WATCHER_H
#define STRATA_PROBES_WATCH_WATCHER_H

#include "probes/run/run.h"
#include "probes/watch/topology.h"

enum trace_choice { TRACE_AUTO, TRACE_ALL, TRACE_BLOCK, TRACE_NONE };

struct watch {
    struct number pid;
    const char *unit;
    struct number trace; /* enum trace_choice */
    const char *record_path;
    char **command; /* or NULL */

    struct topology topology;
    size_t recorded_level;
    uint64_t cgroup; /* the id of the unit's */
};

bool watch_run(struct run *run, struct error *error);

#endif
