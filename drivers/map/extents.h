/* Where a file's bytes are on its filesystem's device. */
#ifndef STRATA_DRIVERS_MAP_EXTENTS_H
#define STRATA_DRIVERS_MAP_EXTENTS_H

#include <stddef.h>

#include "core/base/error.h"

#define EXTENTS_LIMIT (1 << 18) /* a file with more is mapped only that far */

struct file_extent {
    uint64_t file_offset;
    uint64_t device_offset;
    uint64_t length;
};

/* In file order. Start from {0}. */
struct extents {
    size_t count, capacity;
    struct file_extent *items;
};

/* Joins the extent to the last one where it carries on from it. */
void extents_add(struct extents *extents, struct file_extent extent);
void extents_free(struct extents *extents);

/*
 * Adds the parts of a file's range that are stored on the device as they are: no holes, and
 * nothing unwritten, compressed or inline. On failure `error` holds a clause that says why.
 */
bool extents_of_file(int descriptor, uint64_t offset, uint64_t length, struct extents *extents,
                     struct error *error);

/* Whether the file's filesystem spreads over several devices by itself, as btrfs can. */
bool filesystem_has_several_devices(int descriptor);

#endif
