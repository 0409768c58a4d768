/* macOS, with the C library alone. Who holds a disk is known only to IOKit, so none is written. */
#include "drivers/os/bsd/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/text.h"

/* From <sys/disk.h>, which cross compilers lack. */
#define DKIOCSYNCHRONIZECACHE _IO('d', 22)
#define DKIOCGETBLOCKSIZE _IOR('d', 24, uint32_t)
#define DKIOCGETBLOCKCOUNT _IOR('d', 25, uint64_t)
#define DKIOCGETPHYSICALBLOCKSIZE _IOR('d', 77, uint32_t)

#define LEAST_DIRECT_WRITE_BYTES 16384

const char system_raw_prefix[] = "r";
const char system_vnode_driver[] = ""; /* an image is named like any disk */
const char system_cpu_sysctl[] = "machdep.cpu.brand_string";
const char system_memory_sysctl[] = "hw.memsize";
const clockid_t system_clock = CLOCK_UPTIME_RAW; /* CLOCK_MONOTONIC counts microseconds */
const uint64_t system_oversleep_ns = USUAL_OVERSLEEP_NS;

bool system_list_volumes(struct volumes *volumes, struct error *error)
{
    DIR *nodes = opendir("/dev");
    if (!nodes)
        return fail_errno(error, errno, "cannot list /dev");
    for (const struct dirent *node; (node = readdir(nodes));)
        system_volume_named(volumes, node->d_name);
    closedir(nodes);
    return true;
}

struct volume *system_volume_named(struct volumes *volumes, const char *name)
{
    return text_starts_with(name, "disk") ? volumes_add_by_name(volumes, name, 0) : NULL;
}

bool system_find_users(struct volumes *volumes, const struct volume *target, struct error *error)
{
    (void)volumes;
    return fail(error, STATUS_REFUSED, "in-use",
                "cannot tell whether %s is in use: on macOS, an APFS container may rest on it "
                "unseen. Write to a file or a directory instead",
                target->name);
}

/* There is no list of attached disk images short of IOKit; a lock on the file is the only sign. */
bool system_check_file_unused(const char *path, const struct stat *identity, struct error *error)
{
    (void)identity;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_EXLOCK);
    if (descriptor >= 0)
        close(descriptor);
    else if (errno == EWOULDBLOCK)
        return fail(error, STATUS_REFUSED, "in-use", "%s is in use: another process has locked it",
                    path);
    return true;
}

int system_measure_disk(int descriptor, struct volume *volume)
{
    uint64_t sectors = 0;
    if (ioctl(descriptor, DKIOCGETBLOCKCOUNT, &sectors) != 0 ||
        ioctl(descriptor, DKIOCGETBLOCKSIZE, &volume->sector_bytes) != 0)
        return -1;
    volume->size_bytes = sectors * volume->sector_bytes;
    ioctl(descriptor, DKIOCGETPHYSICALBLOCKSIZE, &volume->physical_bytes);
    return 0;
}

int system_open_uncached_file(const char *path, int access)
{
    const int descriptor = os_open_cached(path, access);
    if (descriptor < 0 || fcntl(descriptor, F_NOCACHE, 1) == 0)
        return descriptor;
    close(descriptor);
    errno = EINVAL;
    return -1;
}

void system_describe_file(struct target *target)
{
    target->cached_below_bytes = LEAST_DIRECT_WRITE_BYTES;
}

/* No sector of a disk that may be written is protected. */
void os_unprotect_label(int descriptor, bool writable)
{
    (void)descriptor, (void)writable;
}

int system_flush_disk(int descriptor)
{
    return ioctl(descriptor, DKIOCSYNCHRONIZECACHE);
}

/* Network filesystems offer only the plain kind. */
int system_flush_file(int descriptor)
{
    if (fcntl(descriptor, F_FULLFSYNC) == 0)
        return 0;
    return errno == ENOTSUP ? fsync(descriptor) : -1;
}

/* Pages are dropped by invalidating a mapping of them. */
int system_advise_file(int descriptor, enum advice advice)
{
    struct stat file;
    if (advice != ADVISE_EVICT)
        return fcntl(descriptor, F_RDAHEAD, advice != ADVISE_RANDOM);
    if (fstat(descriptor, &file) != 0 || file.st_size == 0)
        return 0;
    void *pages = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (pages == MAP_FAILED)
        return -1;
    const int outcome = msync(pages, (size_t)file.st_size, MS_SYNC | MS_INVALIDATE);
    munmap(pages, (size_t)file.st_size);
    return outcome;
}

off_t system_seek_hole(int descriptor, off_t offset, bool hole)
{
    return lseek(descriptor, offset, hole ? SEEK_HOLE : SEEK_DATA);
}

/* They are IOKit's too. */
void system_read_counters(const char *disk, struct device_counters *counters)
{
    (void)disk, (void)counters;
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
