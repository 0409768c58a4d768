/* A file's extents, from FIEMAP. btrfs answers in addresses of its own, which are translated. */
#include <endian.h>
#include <errno.h>
#include <linux/btrfs.h>
#include <linux/btrfs_tree.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>

#include <linux/magic.h>

#include "core/base/memory.h"
#include "drivers/map/extents.h"

#define BATCH_EXTENTS 512
#define PLAIN_FLAGS (FIEMAP_EXTENT_LAST | FIEMAP_EXTENT_MERGED | FIEMAP_EXTENT_SHARED)

#define fail_map(error, ...) fail(error, STATUS_UNAVAILABLE, "map", __VA_ARGS__)

static bool is_btrfs(int descriptor)
{
    struct statfs status;
    return fstatfs(descriptor, &status) == 0 && (uint32_t)status.f_type == BTRFS_SUPER_MAGIC;
}

bool filesystem_has_several_devices(int descriptor)
{
    struct btrfs_ioctl_fs_info_args info = {0};
    return is_btrfs(descriptor) && ioctl(descriptor, BTRFS_IOC_FS_INFO, &info) == 0 &&
           info.num_devices > 1;
}

/* Adds one reply's chunks, and returns the address at which to ask again. */
static uint64_t add_chunks(const struct btrfs_ioctl_search_args *search, struct extents *chunks)
{
    struct btrfs_ioctl_search_header header = {0};
    const char *item = search->buf;
    for (uint32_t i = 0; i < search->key.nr_items; i++, item += sizeof header + header.len) {
        struct btrfs_chunk chunk;
        memcpy(&header, item, sizeof header);
        if (header.len < sizeof chunk)
            continue;
        memcpy(&chunk, item + sizeof header, sizeof chunk);
        extents_add(chunks, (struct file_extent){header.offset, le64toh(chunk.stripe.offset),
                                                 le64toh(chunk.length)});
    }
    return header.offset + 1;
}

/* On one device a chunk is stored whole, so the chunk tree is itself a list of extents. */
static bool read_chunks(int descriptor, struct extents *chunks, struct error *error)
{
    for (uint64_t from = 0;;) {
        struct btrfs_ioctl_search_args search = {
            .key = {.tree_id = BTRFS_CHUNK_TREE_OBJECTID,
                    .min_objectid = BTRFS_FIRST_CHUNK_TREE_OBJECTID,
                    .max_objectid = BTRFS_FIRST_CHUNK_TREE_OBJECTID,
                    .min_type = BTRFS_CHUNK_ITEM_KEY,
                    .max_type = BTRFS_CHUNK_ITEM_KEY,
                    .min_offset = from,
                    .max_offset = UINT64_MAX,
                    .max_transid = UINT64_MAX,
                    .nr_items = BATCH_EXTENTS}};
        if (ioctl(descriptor, BTRFS_IOC_TREE_SEARCH, &search) != 0)
            return fail_map(error, "btrfs will not translate its addresses (%s)",
                            errno == EPERM ? "that needs root" : strerror(errno));
        if (search.key.nr_items == 0)
            return true;
        from = add_chunks(&search, chunks);
    }
}

static void add_through_chunks(struct extents *extents, struct file_extent extent,
                               const struct extents *chunks)
{
    const uint64_t address = extent.device_offset;
    for (size_t i = 0; i < chunks->count; i++) {
        const struct file_extent *chunk = &chunks->items[i];
        const uint64_t from = max_u64(address, chunk->file_offset);
        const uint64_t to = min_u64(address + extent.length, chunk->file_offset + chunk->length);
        if (from < to)
            extents_add(extents,
                        (struct file_extent){extent.file_offset + (from - address),
                                             chunk->device_offset + (from - chunk->file_offset),
                                             to - from});
    }
}

static void add_found(struct extents *extents, const struct fiemap_extent *found, uint64_t offset,
                      uint64_t end, const struct extents *chunks)
{
    const uint64_t from = max_u64(offset, found->fe_logical);
    const uint64_t to = min_u64(end, found->fe_logical + found->fe_length);
    if (from >= to || (found->fe_flags & ~(uint32_t)PLAIN_FLAGS))
        return;
    const struct file_extent extent = {from, found->fe_physical + (from - found->fe_logical),
                                       to - from};
    if (chunks->count > 0)
        add_through_chunks(extents, extent, chunks);
    else
        extents_add(extents, extent);
}

bool extents_of_file(int descriptor, uint64_t offset, uint64_t length, struct extents *extents,
                     struct error *error)
{
    struct extents chunks = {0};
    struct fiemap *map = must_allocate(1, sizeof *map + BATCH_EXTENTS * sizeof *map->fm_extents);
    const uint64_t end = offset + length;
    bool ok = !is_btrfs(descriptor) || read_chunks(descriptor, &chunks, error);
    while (ok && offset < end && extents->count < EXTENTS_LIMIT) {
        *map = (struct fiemap){.fm_start = offset,
                               .fm_length = end - offset,
                               .fm_flags = FIEMAP_FLAG_SYNC,
                               .fm_extent_count = BATCH_EXTENTS};
        if (ioctl(descriptor, FS_IOC_FIEMAP, map) != 0)
            ok = fail_map(error, "the filesystem does not say where a file's data is");
        if (!ok || map->fm_mapped_extents == 0)
            break;
        for (uint32_t i = 0; i < map->fm_mapped_extents; i++)
            add_found(extents, &map->fm_extents[i], offset, end, &chunks);
        const struct fiemap_extent *last = &map->fm_extents[map->fm_mapped_extents - 1];
        offset = max_u64(offset + 1, last->fe_logical + last->fe_length);
    }
    free(map);
    extents_free(&chunks);
    return ok;
}
