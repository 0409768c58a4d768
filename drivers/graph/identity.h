/* What tells a device from every other, whatever the kernel calls it today. Each may be "". */
#ifndef STRATA_DRIVERS_GRAPH_IDENTITY_H
#define STRATA_DRIVERS_GRAPH_IDENTITY_H

#include "drivers/graph/graph.h"

/* From what outlasts a reboot: a disk's serial number, an array's UUID. Saved results hold it. */
const char *node_identity(const struct node *node, struct arena *arena);

/* Another disk gives the same: a second path to it, or a cheap controller's second disk. */
bool node_identity_is_shared(const struct node *node);

/* Never the same for two media, but good only until the disk at the bottom goes away. */
const char *node_attachment(const struct node *node, struct arena *arena);
const char *file_attachment(const char *path, struct arena *arena);

/*
 * How it is built, and on what. Many may have one shape, but never a volume and what is above or
 * under it, though they show the same content.
 */
const char *node_shape(const struct node *node, struct arena *arena);

/* The node_identity of a target that is a disk. */
const char *target_identity(const struct target *target, struct arena *arena);

#endif
