/* Finding cgroups (version 2) by the numbers and the names that they have. */
#ifndef STRATA_DRIVERS_OS_LINUX_CGROUPS_H
#define STRATA_DRIVERS_OS_LINUX_CGROUPS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

bool cgroups_find_mount(char point[PATH_MAX]);

/* Within the hierarchy: "/system.slice/cron.service". It needs root; false if it is gone. */
bool cgroup_path_of(const char *mount_point, uint64_t id, char path[PATH_MAX]);

void cgroup_of_self(char path[PATH_MAX]); /* likewise; "" if there are others of version 1 */

/* By its path, its last name, or the name that systemctl takes. 0 if there is none. */
uint64_t cgroup_named(const char *mount_point, const char *name);

#endif
