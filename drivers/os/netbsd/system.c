/* NetBSD: sizes, flushing and counters. */
#include "drivers/os/bsd/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <sys/disk.h>
#include <sys/disklabel.h>
#include <sys/dkio.h>
#include <sys/ioctl.h>
#include <sys/iostat.h>
#include <sys/mount.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/memory.h"

const char system_raw_prefix[] = "r";
const char system_vnode_driver[] = "vnd";
const char system_cpu_sysctl[] = "machdep.cpu_brand";
const char system_memory_sysctl[] = "hw.physmem64";
const clockid_t system_clock = CLOCK_MONOTONIC;
const uint64_t system_oversleep_ns = 20 * NS_PER_MS; /* rounded up to a tick, and one more */

/* DIOCGMEDIASIZE gives the whole disk's size even through a partition, whose own is in the label.
 */
int system_measure_disk(int descriptor, struct volume *volume)
{
    off_t size = 0;
    if (ioctl(descriptor, DIOCGMEDIASIZE, &size) != 0 ||
        ioctl(descriptor, DIOCGSECTORSIZE, &volume->sector_bytes) != 0)
        return -1;
    volume->size_bytes = (uint64_t)size;

    const char letter = volume->name[strlen(volume->name) - 1];
    if (letter < 'a')
        return 0;
    struct disklabel label;
    if (ioctl(descriptor, DIOCGDINFO, &label) != 0)
        return -1;
    if (letter - 'a' >= MIN(label.d_npartitions, MAXPARTITIONS)) {
        errno = ENXIO;
        return -1;
    }
    volume->size_bytes = (uint64_t)label.d_partitions[letter - 'a'].p_size * label.d_secsize;
    return 0;
}

int system_open_uncached_file(const char *path, int access)
{
    return os_open_cached(path, access | O_DIRECT);
}

void system_describe_file(struct target *target)
{
    (void)target;
}

/* A driver with no cache to flush does not know the request, or like Xen's declines it. */
int system_flush_disk(int descriptor)
{
    int force = 1;
    return ioctl(descriptor, DIOCCACHESYNC, &force) == 0 || errno == ENOTTY || errno == EOPNOTSUPP
               ? 0
               : -1;
}

/* Otherwise a write that covers the label gives EROFS. A wedge has none, and declines. */
void os_unprotect_label(int descriptor, bool writable)
{
    int value = writable;
    ioctl(descriptor, DIOCWLABEL, &value);
}

/* Only a descriptor that is open for writing may ask for the drive's cache too. */
int system_flush_file(int descriptor)
{
    if (fsync_range(descriptor, FFILESYNC | FDISKSYNC, 0, 0) == 0)
        return 0;
    return errno == EBADF || errno == EOPNOTSUPP ? fsync(descriptor) : -1;
}

int system_advise_file(int descriptor, enum advice advice)
{
    static const int codes[] = {POSIX_FADV_NORMAL, POSIX_FADV_RANDOM, POSIX_FADV_SEQUENTIAL,
                                POSIX_FADV_DONTNEED};
    errno = posix_fadvise(descriptor, 0, 0, codes[advice]);
    return errno ? -1 : 0;
}

off_t system_seek_hole(int descriptor, off_t offset, bool hole)
{
    return ioctl(descriptor, hole ? FIOSEEKHOLE : FIOSEEKDATA, &offset) == 0 ? offset : -1;
}

void system_read_counters(const char *disk, struct device_counters *counters)
{
    const int name[] = {CTL_HW, HW_IOSTATS, sizeof(struct io_sysctl)};
    size_t length = 0;
    if (sysctl(name, COUNT_OF(name), NULL, &length, NULL, 0) != 0)
        return;
    struct io_sysctl *table = must_allocate(length + 1, 1);
    if (sysctl(name, COUNT_OF(name), table, &length, NULL, 0) != 0)
        length = 0;
    for (size_t i = 0; i < length / sizeof *table; i++) {
        if (strncmp(table[i].name, disk, IOSTATNAMELEN) != 0)
            continue;
        *counters = (struct device_counters){
            .known = true,
            .read_ios = table[i].rxfer,
            .read_bytes = table[i].rbytes,
            .write_ios = table[i].wxfer,
            .write_bytes = table[i].wbytes,
            .busy_ns = table[i].time_sec * NS_PER_S + table[i].time_usec * NS_PER_US,
        };
    }
    free(table);
}

bool system_mount_of(const char *path, struct mount_entry *mount)
{
    struct statvfs record;
    if (statvfs(path, &record) != 0)
        return false;
    *mount = MOUNT_ENTRY(record, f_flag);
    return true;
}

int system_list_mounts(struct mount_entry **mounts)
{
    struct statvfs *records = NULL;
    const int count = getmntinfo(&records, MNT_NOWAIT);
    *mounts = must_allocate((size_t)count + 1, sizeof **mounts);
    for (int i = 0; i < count; i++)
        (*mounts)[i] = MOUNT_ENTRY(records[i], f_flag);
    return count;
}
