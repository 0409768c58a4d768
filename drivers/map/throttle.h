/* The limits that this process's cgroup (version 2), or one above it, puts on a disk. */
#ifndef STRATA_DRIVERS_MAP_THROTTLE_H
#define STRATA_DRIVERS_MAP_THROTTLE_H

#include <stdbool.h>
#include <stdint.h>

struct throttle {
    double floor_ns;   /* the least mean time for each request that it allows; 0 if no limit */
    char setting[256]; /* "riops=100 in /sys/fs/cgroup/db/io.max" */
};

/* The tightest limit on requests of one size. `sysfs` is of a disk or of a partition. */
struct throttle throttle_find(const char *sysfs, bool writing, uint64_t request_bytes);

#endif
