/* The limits that a cgroup, or one above it, puts on a disk. */
#ifndef STRATA_DRIVERS_MAP_THROTTLE_H
#define STRATA_DRIVERS_MAP_THROTTLE_H

#include "drivers/graph/graph.h"

struct throttle {
    double floor_ns;   /* the least mean time for each request that it allows; 0 if no limit */
    bool elastic;      /* io.cost or io.latency may hold requests back, to no rate that is known */
    char setting[256]; /* "riops=100 in /sys/fs/cgroup/db/io.max" */
};

/* The tightest limit on this process's requests of one size. */
struct throttle throttle_find(const struct node *device, bool writing, uint64_t request_bytes);

struct cgroup_limit {
    char value[96];   /* "riops=100 wbps=1048576" */
    char cgroup[256]; /* whose io.max says so: "/system.slice" */
};

/* The nearest limit at or above `cgroup`, a path within the hierarchy at `mount_point`. */
bool throttle_of_cgroup(const char *mount_point, const char *cgroup, const struct node *device,
                        struct cgroup_limit *limit);

/* How much of the limit such reads, or such writes, use: 0 if it does not hold them. */
double cgroup_limit_share(const struct cgroup_limit *limit, bool writing, double iops,
                          double bytes_per_s);

#endif
