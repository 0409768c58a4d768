/* The guard's own walk of sysfs. It fails closed, and so does not use the graph. */
#include "drivers/os/linux/medium.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "drivers/os/linux/uses.h"

#define DEPTH_LIMIT 32

/* How the search came to a device. */
struct approach {
    const char *other_path;
    bool below;
    uint32_t depth;
};

static void add_device(struct medium *medium, const char *directory, struct approach approach);

/* Devices known from sysfs have no inode, by which file_same would tell their types apart. */
const struct medium_node *medium_node_of(const struct medium *medium, const struct stat *identity)
{
    for (size_t i = 0; i < medium->count; i++)
        if ((medium->nodes[i].identity.st_mode & S_IFMT) == (identity->st_mode & S_IFMT) &&
            file_same(&medium->nodes[i].identity, identity))
            return &medium->nodes[i];
    return NULL;
}

static void add_node(struct medium *medium, const char *path, const struct stat *identity,
                     const char *directory, bool claimable, struct approach approach)
{
    if (medium_node_of(medium, identity))
        return;
    medium->nodes = must_resize(medium->nodes, medium->count + 1, sizeof *medium->nodes);
    medium->nodes[medium->count++] = (struct medium_node){
        .identity = *identity,
        .path = must_copy(path),
        .sysfs = must_copy(directory),
        .other_path = must_copy(approach.other_path),
        .claimable = claimable && !approach.below,
        .below = approach.below,
        .descriptor = -1,
    };
}

static void add_block_node(struct medium *medium, const char *directory, bool claimable,
                           struct approach approach)
{
    char node[PATH_MAX];
    struct stat identity;
    if (identify_device(directory, S_IFBLK, &identity) && sysfs_node(directory, node))
        add_node(medium, node, &identity, directory, claimable, approach);
}

static void add_character_node(struct medium *medium, const char *directory, const char *place,
                               struct approach approach)
{
    char node[PATH_MAX];
    struct stat identity;
    text_format(node, sizeof node, "/dev/%s%s", place, sysfs_name(directory));
    if (identify_device(directory, S_IFCHR, &identity))
        add_node(medium, node, &identity, "", false, approach);
}

/* The nodes that take a disk's own commands: sgN, bsg/H:C:T:L, and ngXnY beside nvmeXnY. */
static void add_twins(struct medium *medium, const char *disk, struct approach approach)
{
    static const char *const kinds[][2] = {{"device/scsi_generic", ""}, {"device/bsg", "bsg/"}};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        struct sysfs_list twins;
        sysfs_list(disk, kinds[kind][0], &twins);
        for (size_t i = 0; i < twins.count; i++)
            add_character_node(medium, twins.paths[i], kinds[kind][1], approach);
        sysfs_list_free(&twins);
    }
    char twin[PATH_MAX];
    if (text_starts_with(sysfs_name(disk), "nvme") &&
        text_format(twin, sizeof twin, "%s/../ng%s", disk, sysfs_name(disk) + strlen("nvme")))
        add_character_node(medium, twin, "", approach);
}

static bool share_sectors(const char *a, const char *b)
{
    const uint64_t a_start = sysfs_number(a, "start", 0), b_start = sysfs_number(b, "start", 0);
    return a_start < b_start + sysfs_number(b, "size", 0) &&
           b_start < a_start + sysfs_number(a, "size", 0);
}

/*
 * The nodes of one path that reach the sectors of `device`, which is on this path or another. They
 * are matched by position, since one path may not have seen the partition table change. Claiming a
 * disk claims its partitions, and claiming a partition keeps others from claiming its disk.
 */
static void add_path(struct medium *medium, const char *disk, const char *device,
                     struct approach approach)
{
    const bool whole = !sysfs_has(device, "partition");
    bool partition_claimed = false;
    struct sysfs_list entries;
    sysfs_list(disk, ".", &entries);
    for (size_t i = 0; i < entries.count; i++) {
        const char *entry = entries.paths[i];
        if (!sysfs_has(entry, "partition") || (!whole && !share_sectors(entry, device)))
            continue;
        add_block_node(medium, entry, !whole, approach);
        partition_claimed = !whole;
    }
    sysfs_list_free(&entries);
    add_block_node(medium, disk, !partition_claimed, approach);
    add_twins(medium, disk, approach);
}

static void add_file_or_device(struct medium *medium, const char *path, const struct stat *identity,
                               struct approach approach)
{
    char directory[PATH_MAX] = "";
    if (S_ISBLK(identity->st_mode) && !sysfs_of_number("block", identity->st_rdev, directory))
        text_format(medium->unreadable, sizeof medium->unreadable, "the entry of %s in /sys", path);
    add_node(medium, path, identity, directory, true, approach);
    if (*directory)
        add_device(medium, directory, approach);
}

/* Writing to a loop device or a volume writes to what it is made of. */
static void add_what_is_under(struct medium *medium, const char *disk, struct approach approach)
{
    char name[PATH_MAX];
    struct stat backing;
    if (sysfs_text(disk, "loop/backing_file", name, sizeof name)) {
        if (identify_backing(disk, name, &backing))
            add_file_or_device(medium, name, &backing, approach);
        else if (!approach.below)
            text_format(medium->unreadable, sizeof medium->unreadable, "%s", name);
    }
    struct sysfs_list members;
    approach.below = true;
    sysfs_list(disk, "slaves", &members);
    for (size_t i = 0; i < members.count; i++)
        add_block_node(medium, members.paths[i], false, approach);
    for (size_t i = 0; i < members.count; i++)
        add_device(medium, members.paths[i], approach);
    sysfs_list_free(&members);
}

static void add_device(struct medium *medium, const char *directory, struct approach approach)
{
    char disk[PATH_MAX], node[PATH_MAX];
    if (++approach.depth > DEPTH_LIMIT)
        return;
    sysfs_whole_disk(directory, disk);
    add_path(medium, disk, directory, approach);
    add_what_is_under(medium, disk, approach);

    struct sysfs_list others;
    paths_find_others(&medium->paths, disk, &others);
    approach.other_path = node;
    for (size_t i = 0; i < others.count; i++)
        if (sysfs_node(others.paths[i], node))
            add_path(medium, others.paths[i], directory, approach);
    sysfs_list_free(&others);
}

void medium_find(struct medium *medium, const char *path, const struct stat *identity)
{
    *medium = (struct medium){0};
    add_file_or_device(medium, path, identity, (struct approach){.other_path = ""});
    paths_free(&medium->paths);
}

void medium_free(struct medium *medium)
{
    for (size_t i = 0; i < medium->count; i++) {
        const struct medium_node *node = &medium->nodes[i];
        if (node->descriptor >= 0)
            close(node->descriptor);
        free(node->path);
        free(node->sysfs);
        free(node->other_path);
    }
    free(medium->nodes);
    medium->nodes = NULL;
    medium->count = 0;
}
