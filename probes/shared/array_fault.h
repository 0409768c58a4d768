/* What the kernel already knows to be wrong with an array. */
#ifndef STRATA_PROBES_SHARED_ARRAY_FAULT_H
#define STRATA_PROBES_SHARED_ARRAY_FAULT_H

#include "core/base/arena.h"
#include "drivers/graph/graph.h"

/* Such as "array md0 is degraded: it lacks 1 of its members". NULL if it is sound, or no array. */
const char *array_fault(const struct node *device, struct arena *arena);

/* One such fault: md stays complete when a member fails a write, and only notes the place. */
const char *array_bad_blocks(const struct node *array, struct arena *arena);

#endif
