/* Who and what was behind the I/O, as the tracer gathers it. Start from {0}. */
#ifndef STRATA_PROBES_WATCH_USERS_H
#define STRATA_PROBES_WATCH_USERS_H

#include "probes/watch/files.h"
#include "probes/watch/processes.h"

struct users {
    struct processes processes;           /* BY_PID */
    struct processes loads, recent_loads; /* BY_LOAD; the reader empties the second */
    struct files files;
};

#endif
