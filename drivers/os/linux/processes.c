/* Which processes have a disk or file open, from /proc/PID/fd. */
#include "drivers/os/linux/uses.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/os/sysfs.h"

struct opening {
    bool writes, locks;
};

/* flock does not count: on a disk it only keeps udev off, and `udevadm lock` may run strata. */
static struct opening read_opening(const char *process, const char *descriptor)
{
    char path[PATH_MAX], line[256];
    struct opening opening = {0};
    text_format(path, sizeof path, "%s/fdinfo/%s", process, descriptor);
    FILE *info = fopen(path, "re");
    while (info && fgets(line, sizeof line, info)) {
        if (text_starts_with(line, "flags:"))
            opening.writes = (strtoul(line + strlen("flags:"), NULL, 8) & O_ACCMODE) != O_RDONLY;
        else if (text_starts_with(line, "lock:"))
            opening.locks |= strstr(line, "OFDLCK") || strstr(line, "POSIX");
    }
    if (info)
        fclose(info);
    return opening;
}

/* These keep idle disks open for writing, to send them queries or to keep an array's metadata. */
static bool only_monitors(const char *program)
{
    static const char *const monitors[] = {"multipathd", "mdmon", "smartd", "hddtemp"};
    for (size_t i = 0; i < COUNT_OF(monitors); i++)
        if (strcmp(program, monitors[i]) == 0)
            return true;
    return false;
}

static void report(const struct use_search *search, const char *process, const char *descriptor,
                   const struct stat *identity)
{
    char program[64], phrase[160];
    const struct opening opening = read_opening(process, descriptor);
    sysfs_text(process, "comm", program, sizeof program);
    const bool uses = opening.locks || (opening.writes && !only_monitors(program));
    text_format(phrase, sizeof phrase, "%s by %s (process %s)",
                opening.locks    ? "locked"
                : opening.writes ? "open for writing"
                                 : "held open",
                program, sysfs_name(process));
    search->visit(&(struct use){uses ? USE_PLAIN : USE_READER, *identity, NULL, phrase, phrase},
                  search->context);
}

/* From the kernel's cache: a stranger's file may be on a server that no longer answers. */
static bool identify_open_file(DIR *descriptors, const char *name, struct stat *identity)
{
    struct statx file;
    if (statx(dirfd(descriptors), name, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &file) != 0)
        return false;
    *identity = (struct stat){.st_mode = file.stx_mode,
                              .st_ino = file.stx_ino,
                              .st_dev = makedev(file.stx_dev_major, file.stx_dev_minor),
                              .st_rdev = makedev(file.stx_rdev_major, file.stx_rdev_minor)};
    return true;
}

static void search_process(const struct use_search *search, const char *process)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s/fd", process);
    DIR *descriptors = opendir(path);
    if (!descriptors)
        return;
    for (const struct dirent *entry; (entry = readdir(descriptors));) {
        struct stat identity;
        if (isdigit((uint8_t)entry->d_name[0]) &&
            identify_open_file(descriptors, entry->d_name, &identity) &&
            search->concerns(&identity, search->context))
            report(search, process, entry->d_name, &identity);
    }
    closedir(descriptors);
}

void each_process_use(const struct use_search *search)
{
    char proc[PATH_MAX], process[PATH_MAX], self[PATH_MAX];
    text_format(proc, sizeof proc, "%s/proc", system_root());
    sysfs_resolve(proc, "self", self);
    DIR *processes = opendir(proc);
    if (!processes)
        return;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        text_format(process, sizeof process, "%s/%s", proc, entry->d_name);
        if (isdigit((uint8_t)entry->d_name[0]) && strcmp(process, self) != 0)
            search_process(search, process);
    }
    closedir(processes);
}
