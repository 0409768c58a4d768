/* Reading sysfs and procfs. Where they do not exist, everything is simply unknown. */
#ifndef STRATA_DRIVERS_OS_SYSFS_H
#define STRATA_DRIVERS_OS_SYSFS_H

#include <limits.h>
#include <sys/types.h>

#include "core/base/error.h"
#include "drivers/os/block_stat.h"

#define SYSFS_SECTOR_BYTES 512 /* of sizes, starts and counters, whatever the device's own */

/* The directory that holds sys/, proc/ and dev/: "" unless a test has put fixtures in its place. */
const char *system_root(void);
void system_root_set(const char *directory);

/* The first line of directory/name, trimmed. False, and "", if it cannot be read. */
bool sysfs_text(const char *directory, const char *name, char *text, size_t size);
uint64_t sysfs_number(const char *directory, const char *name, uint64_t otherwise);
bool sysfs_has(const char *directory, const char *name);

/* The real path of directory/name. */
bool sysfs_resolve(const char *directory, const char *name, char resolved[PATH_MAX]);

/* The resolved directory of a device number; `class_name` is "block" or "char". */
bool sysfs_of_number(const char *class_name, dev_t number, char resolved[PATH_MAX]);

/* The whole disk's directory, given its own or a partition's. */
void sysfs_whole_disk(const char *directory, char disk[PATH_MAX]);

/* The node under /dev of a device's directory. */
bool sysfs_node(const char *directory, char node[PATH_MAX]);

const char *sysfs_name(const char *directory); /* its last component */

/* Older kernels write fewer fields; the rest are 0. */
bool sysfs_stat(const char *directory, uint64_t fields[STAT_FIELDS]);

/* How many commands a SCSI disk has failed since it was found. 0 of any other device. */
uint64_t sysfs_disk_errors(const char *directory);

/* The entries of directory/name, as resolved paths in natural order (sda2 before sda10). */
struct sysfs_list {
    size_t count;
    char **paths;
};
bool sysfs_list(const char *directory, const char *name, struct sysfs_list *list);
void sysfs_list_free(struct sysfs_list *list);

#endif
