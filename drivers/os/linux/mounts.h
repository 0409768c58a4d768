/* The kernel's tables of mounts and swap areas. */
#ifndef STRATA_DRIVERS_OS_LINUX_MOUNTS_H
#define STRATA_DRIVERS_OS_LINUX_MOUNTS_H

#include <stdbool.h>
#include <sys/types.h>

struct mount {
    dev_t number;     /* made up by the kernel for btrfs, overlay, tmpfs and the like */
    const char *root; /* the directory within its filesystem */
    const char *point, *options, *type, *source, *super_options;
};

/* Each calls `visit` for every entry, and returns false if the table cannot be read. */
bool each_mount(void (*visit)(const struct mount *mount, void *context), void *context);
bool each_swap(void (*visit)(const char *path, void *context), void *context);

/* The block device that holds a mount, or 0. */
dev_t mount_device(const struct mount *mount);

#endif
