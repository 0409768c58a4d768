/* The kernel's own lines about one stack, word for word, as a bug report wants them. */
#ifndef STRATA_DRIVERS_EVENTS_EXCERPT_H
#define STRATA_DRIVERS_EVENTS_EXCERPT_H

#include "drivers/graph/graph.h"

/*
 * Drains a descriptor from os_open_kernel_log. Gives an array of the last `most` lines that name
 * a device of the stack, or belong to a warning's or a crash's backtrace.
 */
json_t *kernel_excerpt(int log, const struct graph *graph, size_t most);

#endif
