/* Every block device under a target, once each, with the kernel's counters for it. */
#ifndef STRATA_DRIVERS_LOWER_H
#define STRATA_DRIVERS_LOWER_H

#include "core/engine/target.h"
#include "drivers/sysfs.h"

struct lower_device {
    char *sysfs;      /* a partition and its disk are one entry */
    char *disk_sysfs; /* of the whole disk */
    uint32_t depth;   /* 0: the target itself, or one of the devices of its filesystem */
    bool bottom;      /* no block device is known under it; a loop device is such a one */
    bool metadata;    /* holds only the bookkeeping of a thin pool or a cache */
};

/* Start from {0}. It stays empty where there is no sysfs. */
struct lower_devices {
    size_t count;
    struct lower_device *at; /* each device before those under it */

    /* Other volumes that rest on these devices, and so compete for them. */
    size_t neighbour_count;
    char **neighbours;
};

/* Adds a device at the top, and all under it. It opens none of them. */
void lower_devices_add(struct lower_devices *lower, const char *sysfs);
void lower_devices_free(struct lower_devices *lower);

/* Sets the target's on_volume, shallow, thin and write_back. */
void lower_devices_describe(const struct lower_devices *lower, struct target *target);

/* All devices of the mounted btrfs that `member` belongs to. False if there is none. */
bool btrfs_members(const char *member, struct sysfs_list *members);

/*
 * One device's totals; not known if it keeps none. md and most dm volumes count no flushes, and
 * count a request again when io_uring sends it again.
 */
void lower_device_read_counters(const struct lower_device *level, struct device_counters *counters);

/* The top devices together, and in counters->bottom those at the bottom that hold data. */
void lower_devices_read_counters(const struct lower_devices *lower,
                                 struct device_counters *counters);

#endif
