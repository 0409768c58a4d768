/* Opening, sizing, reading and flushing. A disk is a character node, and never cached. */
#include "drivers/os/bsd/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/base/leftover.h"
#include "core/base/memory.h"
#include "core/base/text.h"

static bool is_node(int descriptor)
{
    struct stat identity;
    return fstat(descriptor, &identity) == 0 && S_ISCHR(identity.st_mode);
}

int os_open_cached(const char *path, int access)
{
    return open(path, access | O_CLOEXEC | O_NOCTTY);
}

int os_open_direct(const char *path, int access)
{
    struct stat identity;
    const bool node = stat(path, &identity) == 0 && S_ISCHR(identity.st_mode);
    return node ? os_open_cached(path, access) : system_open_uncached_file(path, access);
}

/* It keeps its name, since ZFS skips the fsync of a file that has none. */
int os_create_scratch(const char *directory, struct descriptors *writable,
                      struct descriptors *read_only)
{
    char path[PATH_MAX];
    *read_only = (struct descriptors){-1, -1};
    *writable = (struct descriptors){leftover_create(directory, path, sizeof path), -1};
    if (writable->cached < 0)
        return -1;
    writable->direct = os_open_direct(path, O_RDWR);
    read_only->direct = os_open_direct(path, O_RDONLY);
    read_only->cached = os_open_cached(path, O_RDONLY);
    return read_only->cached < 0 ? -1 : 0;
}

static bool measure_disk(struct target *target, struct volume *volume, struct error *error)
{
    if (!volume)
        return fail(error, STATUS_FAILED, "vanished", "%s is no longer listed", target->path);
    if (system_measure_disk(target->read_only.cached, volume) != 0 || !volume->sector_bytes)
        return fail_errno(error, errno, "cannot learn the size of %s", target->path);
    target->never_cached = true;
    target->size_bytes = volume->size_bytes;
    target->logical_block_bytes = volume->sector_bytes;
    target->physical_block_bytes = (uint32_t)max_u64(volume->physical_bytes, volume->sector_bytes);
    return true;
}

bool os_measure_geometry(struct target *target, struct error *error)
{
    if (target->kind != TARGET_DISK) {
        system_describe_file(target);
        return true;
    }
    struct volumes volumes = {0};
    const bool measured =
        system_list_volumes(&volumes, error) &&
        measure_disk(target, bsd_volume_of(&volumes, target->device->node), error);
    volumes_free(&volumes);
    return measured;
}

int64_t os_read_at(int descriptor, void *buffer, size_t length, uint64_t offset)
{
    const ssize_t moved = pread(descriptor, buffer, length, (off_t)offset);
    return moved < 0 ? -errno : moved;
}

int64_t os_write_at(int descriptor, const void *buffer, size_t length, uint64_t offset)
{
    const ssize_t moved = pwrite(descriptor, buffer, length, (off_t)offset);
    return moved < 0 ? -errno : moved;
}

int os_flush(int descriptor)
{
    return is_node(descriptor) ? system_flush_disk(descriptor) : system_flush_file(descriptor);
}

int os_evict(int descriptor)
{
    if (is_node(descriptor))
        return 0;
    if (fsync(descriptor) != 0 && errno != EINVAL && errno != EROFS)
        return -1;
    return os_forget(descriptor);
}

int os_forget(int descriptor)
{
    return is_node(descriptor) ? 0 : system_advise_file(descriptor, ADVISE_EVICT);
}

void os_advise(int descriptor, enum advice advice)
{
    if (!is_node(descriptor))
        system_advise_file(descriptor, advice);
}

/* A filesystem that cannot find holes is taken to have none. */
uint64_t os_unwritten_bytes(int descriptor, uint64_t offset, uint64_t length)
{
    const off_t end = (off_t)(offset + length);
    uint64_t unwritten = 0;
    for (off_t hole = system_seek_hole(descriptor, (off_t)offset, true); hole >= 0 && hole < end;) {
        const off_t data = system_seek_hole(descriptor, hole, false);
        const bool last = data <= hole || data >= end;
        unwritten += (uint64_t)((last ? end : data) - hole);
        hole = last ? -1 : system_seek_hole(descriptor, data, true);
    }
    return unwritten;
}
