/* The interrupt lines of the controllers under a target. */
#ifndef STRATA_DRIVERS_GRAPH_INTERRUPTS_H
#define STRATA_DRIVERS_GRAPH_INTERRUPTS_H

#include "drivers/graph/graph.h"

/* None unless a disk hangs on PCI. The numbers are for free(). */
struct interrupt_lines graph_interrupt_lines(const struct graph *graph);

#endif
