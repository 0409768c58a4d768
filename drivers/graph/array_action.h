/* What an array is busy with now, for those who ask too often to build a graph. */
#ifndef STRATA_DRIVERS_GRAPH_ARRAY_ACTION_H
#define STRATA_DRIVERS_GRAPH_ARRAY_ACTION_H

#include "drivers/graph/graph.h"

struct array_action {
    char word[16]; /* the kernel's, such as "check"; "" if it is idle */
};
struct array_action array_read_action(const struct node *array);

#endif
