/* What the kernel holds to be wrong with one device, in words that say which disk to go to. */
#ifndef STRATA_DRIVERS_GRAPH_FAULT_H
#define STRATA_DRIVERS_GRAPH_FAULT_H

#include "drivers/graph/graph.h"

struct node_fault {
    bool found;
    bool fatal; /* requests fail, and not only might */
    enum cost kind;
    char text[512]; /* a sentence that names the device, without its full stop */
};

/* Of a whole disk or volume. */
struct node_fault node_fault(const struct node *node);

/* For each member that has failed or is being rebuilt: "; sdb (serial Z1X2) has failed". */
struct node_title members_out_of_step(const struct node *array);

bool path_is_down(const struct edge *path);

#endif
