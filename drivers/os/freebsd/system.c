/* FreeBSD: every disk is a character node, and GEOM knows all that has one open. */
#include "drivers/os/bsd/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <sys/devicestat.h>
#include <sys/disk.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/sysctl.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/os/portable/geom.h"

const char system_raw_prefix[] = "";
const char system_vnode_driver[] = "md";
const char system_cpu_sysctl[] = "hw.model";
const char system_memory_sysctl[] = "hw.physmem";
const clockid_t system_clock = CLOCK_MONOTONIC;
const uint64_t system_oversleep_ns = USUAL_OVERSLEEP_NS;

bool system_list_volumes(struct volumes *volumes, struct error *error)
{
    size_t length = 0;
    char *xml = sysctl_read("kern.geom.confxml", &length);
    if (!xml)
        return fail_errno(error, errno, "cannot read kern.geom.confxml");
    const bool sound = geom_read(xml, volumes);
    free(xml);
    return sound || fail(error, STATUS_UNAVAILABLE, "system", "cannot follow kern.geom.confxml");
}

struct volume *system_volume_named(struct volumes *volumes, const char *name)
{
    return volumes_find(volumes, name);
}

/* Swap files, too, go through md. `own` is the disk through which the file is to be written. */
static bool check_not_behind(const struct volumes *volumes, const struct volume *own,
                             const char *path, const struct stat *identity, struct error *error)
{
    for (size_t i = 0; i < volumes->count; i++) {
        const struct volume *md = volumes->all[i];
        struct stat backing;
        if (md != own && stat(md->backing_file, &backing) == 0 && file_same(&backing, identity))
            return fail(error, STATUS_REFUSED, "in-use",
                        "%s is in use: it stands behind %s. Detach that with mdconfig -d", path,
                        md->name);
    }
    return true;
}

/* The list has every user already, but for a second md over the same file. */
bool system_find_users(struct volumes *volumes, const struct volume *target, struct error *error)
{
    uint64_t start_bytes = 0;
    struct stat backing;
    const struct volume *disk = volumes_disk_of(volumes, target, &start_bytes);
    return !disk || stat(disk->backing_file, &backing) != 0 ||
           check_not_behind(volumes, disk, disk->backing_file, &backing, error);
}

bool system_check_file_unused(const char *path, const struct stat *identity, struct error *error)
{
    struct volumes volumes = {0};
    const bool unused = system_list_volumes(&volumes, error) &&
                        check_not_behind(&volumes, NULL, path, identity, error);
    volumes_free(&volumes);
    return unused;
}

int system_measure_disk(int descriptor, struct volume *volume)
{
    off_t size = 0, stripe = 0;
    if (ioctl(descriptor, DIOCGMEDIASIZE, &size) != 0 ||
        ioctl(descriptor, DIOCGSECTORSIZE, &volume->sector_bytes) != 0)
        return -1;
    volume->size_bytes = (uint64_t)size;
    if (ioctl(descriptor, DIOCGSTRIPESIZE, &stripe) == 0)
        volume->physical_bytes = (uint32_t)stripe;
    return 0;
}

int system_open_uncached_file(const char *path, int access)
{
    return os_open_cached(path, access | O_DIRECT);
}

/* UFS only starts an O_DIRECT write, and its fsync waits for writes but sends no flush. */
void system_describe_file(struct target *target)
{
    target->flush_stops_short = strcmp(target->device->filesystem, "ufs") == 0;
    target->cached_below_bytes = target->flush_stops_short ? UINT32_MAX : 0;
}

/* No sector of a disk that may be written is protected. */
void os_unprotect_label(int descriptor, bool writable)
{
    (void)descriptor, (void)writable;
}

/* GEOM declines for a disk that has no cache to flush. */
int system_flush_disk(int descriptor)
{
    return ioctl(descriptor, DIOCGFLUSH) == 0 || errno == EOPNOTSUPP ? 0 : -1;
}

int system_flush_file(int descriptor)
{
    return fsync(descriptor);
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
    return lseek(descriptor, offset, hole ? SEEK_HOLE : SEEK_DATA);
}

static uint64_t bintime_ns(struct bintime time)
{
    return (uint64_t)time.sec * NS_PER_S + ((time.frac >> 32) * NS_PER_S >> 32);
}

static struct device_counters counters_of(const struct devstat *device)
{
    return (struct device_counters){
        .known = true,
        .read_ios = device->operations[DEVSTAT_READ],
        .read_bytes = device->bytes[DEVSTAT_READ],
        .read_ns = bintime_ns(device->duration[DEVSTAT_READ]),
        .write_ios = device->operations[DEVSTAT_WRITE],
        .write_bytes = device->bytes[DEVSTAT_WRITE],
        .write_ns = bintime_ns(device->duration[DEVSTAT_WRITE]),
        .flushes = device->operations[DEVSTAT_NO_DATA],
        .flush_ns = bintime_ns(device->duration[DEVSTAT_NO_DATA]),
        .busy_ns = bintime_ns(device->busy_time),
    };
}

/* The table is a generation number, then the devices. */
void system_read_counters(const char *disk, struct device_counters *counters)
{
    int version = 0;
    size_t length = sizeof version;
    if (sysctlbyname("kern.devstat.version", &version, &length, NULL, 0) != 0 ||
        version != DEVSTAT_VERSION)
        return;
    char *table = sysctl_read("kern.devstat.all", &length);
    struct devstat device;
    for (size_t at = sizeof(long); table && at + sizeof device <= length; at += sizeof device) {
        char name[VOLUME_NAME_BYTES];
        memcpy(&device, table + at, sizeof device);
        text_format(name, sizeof name, "%.*s%d", DEVSTAT_NAME_LEN, device.device_name,
                    device.unit_number);
        if (strcmp(name, disk) == 0)
            *counters = counters_of(&device);
    }
    free(table);
}

bool system_mount_of(const char *path, struct mount_entry *mount)
{
    struct statfs record;
    if (statfs(path, &record) != 0)
        return false;
    *mount = MOUNT_ENTRY(record, f_flags);
    return true;
}

int system_list_mounts(struct mount_entry **mounts)
{
    struct statfs *records = NULL;
    const int count = getmntinfo(&records, MNT_NOWAIT);
    *mounts = must_allocate((size_t)count + 1, sizeof **mounts);
    for (int i = 0; i < count; i++)
        (*mounts)[i] = MOUNT_ENTRY(records[i], f_flags);
    return count;
}
