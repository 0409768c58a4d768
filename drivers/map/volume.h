/*
 * The tree of block devices under one, with the address map of each: partitions, device-mapper,
 * md and loop devices. Building it opens none of them. A map is only a claim until the content
 * at both of its ends has been compared.
 */
#ifndef STRATA_DRIVERS_MAP_VOLUME_H
#define STRATA_DRIVERS_MAP_VOLUME_H

#include "drivers/device.h"
#include "drivers/map/dm_query.h"
#include "drivers/map/layout.h"

struct leg {
    struct volume *member;
    uint64_t start_bytes;

    /*
     * Not 0 where the true address is the kernel's secret (crypt, thin, snapshot). Other sectors
     * of the member then stand in for it, and addresses wrap round within so many bytes.
     */
    uint64_t stand_in_bytes;
};

/* A range of a volume that has one layout. */
struct segment {
    uint64_t start_bytes, length_bytes;
    struct layout layout;
    struct leg *legs;
};

struct volume {
    char *sysfs;           /* NULL for the file behind a loop device */
    char *path;            /* its node, or that file */
    struct target *target; /* described, not attached; NULL if `path` is missing or another's */
    char name[64];         /* "dm-1"; for a partition of a volume, the whole one's */
    char kind[32];         /* "raid5", "crypt", "loop", "file"; "" for a disk or its partition */
    char condition[48];    /* "degraded", "rebuilding", or "" */
    bool syncing;          /* an array that sends its members requests of its own */
    bool buffered;         /* a file that its loop device reads through the page cache */
    uint64_t start_bytes;  /* of a partition of a volume, within the segments */
    uint64_t used_bytes;   /* of a thin pool */

    size_t member_count;
    struct volume **members;
    size_t segment_count; /* 0: addresses end here */
    struct segment *segments;
    char unmapped[256]; /* why they end here though something lies below, or "" */
};

struct volume *volume_describe(const char *sysfs);
void volume_free(struct volume *volume); /* takes NULL */

/* Drops the volume's map, so that addresses end at it. */
void volume_unmap(struct volume *volume, const char *format, ...) PRINTF_LIKE(2, 3);

/* Where a byte of a volume is, one level down. */
struct disk_address {
    const struct volume *volume; /* NULL if the offset is in no segment */
    uint64_t offset;
    uint64_t run_bytes; /* that follow it there */
    uint32_t copies;    /* values of `copy` worth trying: mirrors, or paths */
    bool exact;         /* the same bytes are there, and no stand-in */
};
struct disk_address volume_locate(const struct volume *volume, uint64_t offset, uint32_t copy);

uint64_t volume_size_bytes(const struct volume *volume);
struct device_counters volume_counters(const struct volume *volume);

/* The smallest chunk of any stripe on the way down; UINT64_MAX if there is none. */
uint64_t volume_chunk_bytes(const struct volume *volume);

/* For the describers of each kind. */

/* The member with this directory, described now if it is new. */
struct volume *volume_member(struct volume *volume, const char *sysfs);

void volume_drop_member(struct volume *volume, struct volume *member);

/* Segments are added in ascending order. The caller fills the legs that are returned. */
struct leg *volume_add_segment(struct volume *volume, uint64_t start_bytes, uint64_t length_bytes,
                               const struct layout *layout);
void volume_add_linear(struct volume *volume, uint64_t start_bytes, uint64_t length_bytes,
                       struct leg leg);

void md_describe(struct volume *volume);
void dm_describe(struct volume *volume);

/*
 * One line of a dm table, and what the status says of that line. False if its type is not known
 * here, or its parameters make no sense.
 */
bool dm_add_line(struct volume *volume, const struct dm_line *line, const char *status);

#endif
