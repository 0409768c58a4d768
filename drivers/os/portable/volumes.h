/* The disks of a system without sysfs, their parts, and who uses which. */
#ifndef STRATA_DRIVERS_OS_PORTABLE_VOLUMES_H
#define STRATA_DRIVERS_OS_PORTABLE_VOLUMES_H

#include <stddef.h>

#include "core/base/error.h"

#define VOLUME_NAME_BYTES 256

struct volume {
    char name[VOLUME_NAME_BYTES];   /* under /dev, without a raw node's r: "wd0a", "gpt/root" */
    char parent[VOLUME_NAME_BYTES]; /* the volume that it is a part of; "" for a disk */
    uint64_t start_bytes;           /* in the parent */
    uint64_t size_bytes;            /* 0 if unknown: it may then lie anywhere in the parent */
    uint32_t sector_bytes, physical_bytes; /* 0 if unknown */
    char model[128];
    char backing_file[1024];
    char user[300]; /* "mounted on /usr"; "" if it has none of its own */
};

/* Start from {0}. */
struct volumes {
    size_t count;
    struct volume **all;
};

struct volume *volumes_find(const struct volumes *volumes, const char *name); /* or NULL */
struct volume *volumes_add(struct volumes *volumes, const char *name);        /* or finds it */
void volumes_free(struct volumes *volumes);

/* The disk that a volume lies on, and where. NULL if its ancestry is broken. */
const struct volume *volumes_disk_of(const struct volumes *volumes, const struct volume *volume,
                                     uint64_t *start_bytes);

/* Whether two volumes may share a byte. When in doubt, they do. */
bool volumes_overlap(const struct volumes *volumes, const struct volume *a, const struct volume *b);

/* Refuses a volume that is unknown, or that shares a byte with one that has a user. */
bool volumes_check_unused(const struct volumes *volumes, const char *name, struct error *error);

/* "ada" of "ada0p2", "mirror" of "mirror/gm0". */
void volume_driver_name(const char *name, char *driver, size_t size);

/*
 * Adds a volume, with its ancestors, by what its name says where parts are lettered ("wd0a" of
 * "wd0", of which `whole` is the disk itself) or, if `whole` is 0, numbered ("disk2s1s1" of
 * "disk2s1"). NULL for a name of neither form.
 */
struct volume *volumes_add_by_name(struct volumes *volumes, const char *name, char whole);

#endif
