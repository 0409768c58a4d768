/* Opening, sizing and flushing. */
#include "drivers/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "core/base/leftover.h"
#include "core/base/memory.h"
#include "core/base/text.h"

/* No access times: they would be writes to the disk under test. Only an owner may ask that. */
static int open_quietly(const char *path, int flags)
{
    const int descriptor = open(path, flags | O_CLOEXEC | O_NOCTTY | O_NOATIME);
    return descriptor < 0 && errno == EPERM ? open(path, flags | O_CLOEXEC | O_NOCTTY) : descriptor;
}

int os_open_cached(const char *path, int access)
{
    return open_quietly(path, access);
}

int os_open_direct(const char *path, int access)
{
    return open_quietly(path, access | O_DIRECT);
}

static int open_others(const char *path, struct descriptors *writable,
                       struct descriptors *read_only)
{
    read_only->cached = os_open_cached(path, O_RDONLY);
    if (read_only->cached < 0)
        return -1;
    read_only->direct = os_open_direct(path, O_RDONLY);
    writable->direct = os_open_direct(path, O_RDWR);
    return 0;
}

/*
 * btrfs and ZFS skip the fsync of a file that has no name, so only filesystems known to treat one
 * like any other get it. An overlay shows its upper filesystem's inodes, of which btrfs has none.
 */
static bool takes_nameless_files(const char *directory)
{
    struct statfs filesystem;
    if (statfs(directory, &filesystem) != 0)
        return false;
    const uint32_t type = (uint32_t)filesystem.f_type;
    return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == TMPFS_MAGIC ||
           type == RAMFS_MAGIC || (type == OVERLAYFS_SUPER_MAGIC && filesystem.f_files > 0);
}

int os_create_scratch(const char *directory, struct descriptors *writable,
                      struct descriptors *read_only)
{
    char path[PATH_MAX];
    *writable = *read_only = (struct descriptors){-1, -1};
    if (takes_nameless_files(directory))
        writable->cached =
            open(directory, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC | O_NOATIME, 0600);
    text_format(path, sizeof path, "/proc/self/fd/%d", writable->cached);
    if (writable->cached >= 0 && open_others(path, writable, read_only) == 0)
        return 0;
    descriptors_close(writable);
    writable->cached = leftover_create(directory, path, sizeof path);
    return writable->cached < 0 ? -1 : open_others(path, writable, read_only);
}

/* statx by hand, since headers before Linux 6.1 lack these fields. */
static bool ask_direct_alignment(int descriptor, uint32_t *alignment_bytes)
{
    enum { DIOALIGN = 0x2000, MASK_WORD = 0, OFFSET_ALIGN_WORD = 39 };
    _Alignas(uint64_t) uint32_t words[64] = {0};
    if (syscall(SYS_statx, descriptor, "", AT_EMPTY_PATH, DIOALIGN, words) != 0)
        return false;
    *alignment_bytes = words[OFFSET_ALIGN_WORD];
    return words[MASK_WORD] & DIOALIGN;
}

static void measure_file(struct target *target)
{
    uint32_t alignment_bytes = 0;
    const bool told = ask_direct_alignment(target->read_only.cached, &alignment_bytes);
    if (told && alignment_bytes > 0)
        target->logical_block_bytes = alignment_bytes;
    else if ((told || mounted_with(target->device, "data=journal")) && !*target->cache_reason)
        text_format(target->cache_reason, sizeof target->cache_reason,
                    "%s sends even O_DIRECT through the page cache here (as with data=journal)",
                    target->device->filesystem);
    else if (strcmp(target->device->filesystem, "btrfs") == 0) /* less is silently buffered */
        target->logical_block_bytes = (uint32_t)target->device->identity.st_blksize;
}

bool os_measure_geometry(struct target *target, struct error *error)
{
    const int descriptor = target->read_only.cached;
    int logical_bytes = 0;
    if (target->kind != TARGET_DISK) {
        measure_file(target);
        return true;
    }
    if (ioctl(descriptor, BLKGETSIZE64, &target->size_bytes) != 0 ||
        ioctl(descriptor, BLKSSZGET, &logical_bytes) != 0)
        return fail_errno(error, errno, "cannot learn the size of %s", target->path);
    target->logical_block_bytes = (uint32_t)logical_bytes;
    ioctl(descriptor, BLKPBSZGET, &target->physical_block_bytes);
    return true;
}

int os_flush(int descriptor)
{
    return fdatasync(descriptor);
}

/* Dirty pages survive the advice, hence the flush. A read-only filesystem has no flush. */
int os_evict(int descriptor)
{
    if (fdatasync(descriptor) != 0 && errno != EINVAL && errno != EROFS)
        return -1;
    return os_forget(descriptor);
}

int os_forget(int descriptor)
{
    errno = posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
    return errno ? -1 : 0;
}

void os_advise(int descriptor, enum advice advice)
{
    static const int codes[] = {POSIX_FADV_NORMAL, POSIX_FADV_RANDOM, POSIX_FADV_SEQUENTIAL,
                                POSIX_FADV_DONTNEED};
    posix_fadvise(descriptor, 0, 0, codes[advice]);
}

static uint64_t hole_bytes(int descriptor, uint64_t offset, uint64_t end)
{
    uint64_t holes = 0;
    while (offset < end) {
        const off_t hole = lseek(descriptor, (off_t)offset, SEEK_HOLE);
        if (hole < 0 || (uint64_t)hole >= end)
            break;
        const off_t data = lseek(descriptor, hole, SEEK_DATA);
        offset = data <= hole ? end : min_u64(end, (uint64_t)data);
        holes += offset - (uint64_t)hole;
    }
    return holes;
}

#define EXTENTS_AT_ONCE 256

/* The extent map, because SEEK_HOLE takes an unwritten extent for data once it has been cached. */
uint64_t os_unwritten_bytes(int descriptor, uint64_t offset, uint64_t length)
{
    struct fiemap *map = must_allocate(1, sizeof *map + EXTENTS_AT_ONCE * sizeof *map->fm_extents);
    const uint64_t end = offset + length;
    uint64_t unwritten = length;
    for (uint64_t at = offset; at < end;) {
        *map = (struct fiemap){.fm_start = at,
                               .fm_length = end - at,
                               .fm_flags = FIEMAP_FLAG_SYNC,
                               .fm_extent_count = EXTENTS_AT_ONCE};
        if (ioctl(descriptor, FS_IOC_FIEMAP, map) != 0) {
            unwritten = hole_bytes(descriptor, offset, end);
            break;
        }
        for (uint32_t i = 0; i < map->fm_mapped_extents; i++) {
            const struct fiemap_extent *extent = &map->fm_extents[i];
            const uint64_t first = min_u64(end, max_u64(at, extent->fe_logical));
            at = max_u64(first, min_u64(end, extent->fe_logical + extent->fe_length));
            unwritten -= extent->fe_flags & FIEMAP_EXTENT_UNWRITTEN ? 0 : at - first;
        }
        if (map->fm_mapped_extents < EXTENTS_AT_ONCE)
            break;
    }
    free(map);
    return unwritten;
}
