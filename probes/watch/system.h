/* What watch must ask of the system, which only Linux can tell. */
#ifndef STRATA_PROBES_WATCH_SYSTEM_H
#define STRATA_PROBES_WATCH_SYSTEM_H

#include "core/result/json.h"
#include "drivers/target/device.h"

struct superblock {
    uint32_t number; /* btrfs and overlayfs give their files other numbers */
    bool whole;      /* its own root is what is mounted there */
};
struct superblock superblock_of(const struct device *device);

/* A new array: a mount point of each filesystem on a disk, then each disk and volume in no other.
 */
json_t *list_storage(const struct graph *machine);

uint64_t find_unit(const char *name); /* its cgroup's id, or 0 */

#endif
