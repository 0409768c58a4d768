/* Every node and file through which the bytes of a target can be reached. */
#ifndef STRATA_DRIVERS_OS_LINUX_MEDIUM_H
#define STRATA_DRIVERS_OS_LINUX_MEDIUM_H

#include "drivers/graph/paths.h"

#include <sys/stat.h>

struct medium_node {
    struct stat identity;
    char *path;       /* by which it is opened and named */
    char *sysfs;      /* of a block device; otherwise "" */
    char *other_path; /* the whole disk, if this is on another path than the target's; or "" */
    bool claimable;   /* it is the target by another name, not its parent, part or twin */
    bool below;       /* a volume is made of it, and has claimed it */
    int descriptor;   /* the claim's; -1 if it is not open */
};

/* The first node is the target's own. */
struct medium {
    struct medium_node *nodes;
    size_t count;
    struct path_table paths;
    char unreadable[PATH_MAX]; /* what could not be read, so that nodes may be missing; or "" */
};

void medium_find(struct medium *medium, const char *path, const struct stat *identity);
void medium_free(struct medium *medium); /* closes the descriptors */

/* NULL if it is none of them. */
const struct medium_node *medium_node_of(const struct medium *medium, const struct stat *identity);

#endif
