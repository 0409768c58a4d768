/* Following overlayfs to the filesystems that really hold its files. */
#ifndef STRATA_DRIVERS_OS_LINUX_OVERLAY_H
#define STRATA_DRIVERS_OS_LINUX_OVERLAY_H

#include <limits.h>
#include <stdbool.h>

/* A path on the filesystem that takes the writes of the overlay mounted at `mount_point`. */
bool overlay_find_upper(const char *mount_point, const char *options, char found[PATH_MAX]);

/* The file that serves `relative`, a path within the overlay, from the first layer that has it. */
bool overlay_find_file(const char *options, const char *relative, char found[PATH_MAX]);

#endif
