/* How long the kernel may try to get a request through, before it fails it. */
#ifndef STRATA_DRIVERS_EVENTS_RECOVERY_H
#define STRATA_DRIVERS_EVENTS_RECOVERY_H

#include "drivers/graph/graph.h"

/* The longest of the stack's disks; 0 if none has a timeout. */
uint64_t recovery_ns(const struct graph *graph);

#endif
