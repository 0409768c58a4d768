#include "drivers/guard/scrub.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/file.h"
#include "drivers/os/sysfs.h"

static bool tell_md(const struct target *target, const char *name, const char *value)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s/md/%s", target->device->sysfs, name);
    const int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const bool ok = file_write_all(descriptor, value, strlen(value));
    const int number = errno;
    close(descriptor);
    errno = number;
    return ok;
}

bool scrub_is_possible(const struct target *target, const struct consent *consent)
{
    return target->kind == TARGET_DISK && sysfs_has(target->device->sysfs, "md/sync_action") &&
           consent_covers(consent, target, 0, target->size_bytes);
}

bool scrub_start(const struct target *target, uint64_t sector, struct error *error)
{
    char first[24];
    text_format(first, sizeof first, "%" PRIu64, sector);
    return (tell_md(target, "sync_min", first) && tell_md(target, "sync_max", "max") &&
            tell_md(target, "sync_action", "check")) ||
           fail_errno(error, errno, "the kernel would not start a check");
}

/* As in "[=>...]  check = 12.6% (37043392/292945152) finish=127.5min", in KiB. */
static uint64_t sector_in_mdstat(const char *name)
{
    char line[PATH_MAX];
    text_format(line, sizeof line, "%s/proc/mdstat", system_root());
    FILE *mdstat = fopen(line, "re");
    uint64_t sector = 0;
    for (bool own = false; mdstat && fgets(line, sizeof line, mdstat);) {
        if (*line != ' ')
            own = text_starts_with(line, name) && line[strlen(name)] == ' ';
        const char *check = own ? strstr(line, " check =") : NULL;
        if (check && strchr(check, '('))
            sector = 2 * strtoull(strchr(check, '(') + 1, NULL, 10);
    }
    if (mdstat)
        fclose(mdstat);
    return sector;
}

struct scrub scrub_read(const struct target *target)
{
    const char *array = target->device->sysfs;
    char action[32], completed[64];
    sysfs_text(array, "md/sync_action", action, sizeof action);
    sysfs_text(array, "md/sync_completed", completed, sizeof completed);
    const bool idle = strcmp(action, "idle") == 0, checking = strcmp(action, "check") == 0;
    const char *slash = strchr(completed, '/');
    return (struct scrub){checking,
                          !idle && !checking,
                          idle ? sysfs_number(array, "md/sync_min", 0)
                               : strtoull(completed, NULL, 10),
                          slash ? strtoull(slash + 1, NULL, 10) : 0,
                          sysfs_number(array, "md/mismatch_cnt", 0),
                          checking ? sector_in_mdstat(sysfs_name(array)) : 0};
}

void scrub_stop(const struct target *target)
{
    if (scrub_read(target).checking)
        tell_md(target, "sync_action", "idle");
    tell_md(target, "sync_min", "0");
}
