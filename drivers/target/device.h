/* What the drivers know of a target beyond what the engine needs. */
#ifndef STRATA_DRIVERS_TARGET_DEVICE_H
#define STRATA_DRIVERS_TARGET_DEVICE_H

#include <limits.h>
#include <sys/stat.h>

#include "drivers/graph/graph.h"

struct driver;

struct device {
    const struct driver *driver;
    struct stat identity; /* of `node` when it was described; every open is checked against it */
    char node[PATH_MAX];  /* what is opened: the path, or the block twin of an sg or ng node */

    /* The block device that the target is, or that its filesystem is on. "" if there is none. */
    char sysfs[PATH_MAX];      /* resolved; of the partition, if it is one */
    char disk_sysfs[PATH_MAX]; /* of the whole disk */
    uint64_t start_bytes;      /* of the partition on that disk */
    struct graph *graph;       /* see target_graph */

    /* For files and directories. Under overlayfs, of the filesystem that really holds them. */
    char filesystem[32];
    char mount_point[PATH_MAX];
    char mount_options[512];
    char overlay[PATH_MAX];     /* the mount point of the overlay that was followed, or "" */
    char upper_sysfs[PATH_MAX]; /* the device of its upper layer, which takes a file's writes */

    char model[128];
    char controller_driver[64];
    json_t *facts; /* further keys of the result's target object */

    struct descriptors scratch; /* writable, of a scratch file; the guard alone hands them out */
};

/* Identifies a path and describes it. It opens no disk on Linux, and needs no privilege. */
struct target *target_describe(const char *path, struct error *error);

/* Builds a located target's graph, and sets all that follows from it. */
void target_add_graph(struct target *target);

/* Adds the models and controllers' drivers of the disks under a node, joined with "+". */
void device_take_names(struct device *device, const struct node *node);

json_t *other_paths_to_json(const struct node *disk); /* their nodes; it takes NULL */

/*
 * Opens the target read-only and settles its size. In a directory it makes an empty scratch file,
 * to be `scratch_bytes` long; that is also the size of /dev/zero.
 */
bool target_attach(struct target *target, uint64_t scratch_bytes, struct error *error);

/* For target_attach and the guard alone. `access` is O_RDONLY or O_RDWR. */
bool target_open_descriptors(const struct target *target, int access,
                             struct descriptors *descriptors, struct error *error);
void descriptors_close(struct descriptors *descriptors);

void target_free(struct target *target); /* takes NULL */
json_t *target_to_json(const struct target *target);

bool mounted_with(const struct device *device, const char *option);

/* Whether two targets are one file or one device, by whatever names. */
bool target_same(const struct target *a, const struct target *b);

#endif
