/* Which of the system's disks are paths to one medium. From sysfs alone: no disk is asked. */
#ifndef STRATA_DRIVERS_GRAPH_PATHS_H
#define STRATA_DRIVERS_GRAPH_PATHS_H

#include "drivers/os/sysfs.h"

struct path_identity;

/* Start from {0}: the identities are read when they are first needed. */
struct path_table {
    bool read;
    struct sysfs_list disks;
    struct path_identity *identities;
};

/* The other paths to a whole disk, given and listed as directories of sysfs. */
void paths_find_others(struct path_table *table, const char *disk, struct sysfs_list *others);
void paths_free(struct path_table *table);

#endif
