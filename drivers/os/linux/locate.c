/* What a path is and where it lives, from sysfs and the mount table. No device is opened. */
#include "drivers/os/os.h"

#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/os/linux/mounts.h"
#include "drivers/os/linux/overlay.h"
#include "drivers/os/sysfs.h"

void os_name_number(dev_t number, char *name, size_t size)
{
    text_format(name, size, "%u:%u", major(number), minor(number));
}

bool os_is_vnode_disk(const struct device *device)
{
    return text_starts_with(sysfs_name(device->disk_sysfs), "loop");
}

bool os_backing_file(const struct target *target, char path[PATH_MAX], uint64_t *start_bytes)
{
    const struct device *device = target->device;
    *start_bytes = device->start_bytes + sysfs_number(device->disk_sysfs, "loop/offset", 0);
    return target->kind == TARGET_DISK &&
           sysfs_text(device->disk_sysfs, "loop/backing_file", path, PATH_MAX);
}

/* sgN leads to its disk through the SCSI device; ngXnY is named after nvmeXnY. */
static bool find_block_twin(const char *character, char twin[PATH_MAX])
{
    const char *name = sysfs_name(character);
    if (text_starts_with(name, "ng")) {
        char blocks[PATH_MAX], block_name[64];
        text_format(blocks, sizeof blocks, "%s/sys/block", system_root());
        text_format(block_name, sizeof block_name, "nvme%s", name + 2);
        return sysfs_resolve(blocks, block_name, twin);
    }
    struct sysfs_list disks = {0};
    const bool found = text_starts_with(name, "sg") &&
                       sysfs_list(character, "device/block", &disks) && disks.count == 1 &&
                       text_format(twin, PATH_MAX, "%s", disks.paths[0]);
    sysfs_list_free(&disks);
    return found;
}

bool os_identify_disk(struct device *device, struct error *error)
{
    if (S_ISBLK(device->identity.st_mode))
        return true;
    char character[PATH_MAX], twin[PATH_MAX], node[PATH_MAX], check[PATH_MAX];
    sysfs_of_number("char", device->identity.st_rdev, character);
    if (text_starts_with(sysfs_name(character), "nvme"))
        return fail(error, STATUS_INVALID, "path",
                    "%s is an NVMe controller: name one of its namespaces, such as /dev/%sn1",
                    device->node, sysfs_name(character));
    if (!find_block_twin(character, twin))
        return fail(error, STATUS_INVALID, "path",
                    "%s is a character device, not storage: name a disk, a file or a directory",
                    device->node);
    struct stat identity;
    if (!sysfs_node(twin, node) || stat(node, &identity) != 0 || !S_ISBLK(identity.st_mode) ||
        !sysfs_of_number("block", identity.st_rdev, check) || strcmp(check, twin) != 0)
        return fail(error, STATUS_UNAVAILABLE, "path",
                    "%s belongs to the disk %s, whose block node is missing from /dev",
                    device->node, sysfs_name(twin));
    text_format(device->node, sizeof device->node, "%s", node);
    device->identity = identity;
    return true;
}

struct mount_search {
    struct device *device;
    char path[PATH_MAX];
    dev_t number;
    char *super_options; /* whole: those of an overlay can be very long */
};

/* The longest mount point above the path wins, and of equals the later, which covers the other. */
static void consider_mount(const struct mount *mount, void *context)
{
    struct mount_search *search = context;
    struct device *device = search->device;
    const size_t length = strlen(mount->point);
    if (!text_starts_with(search->path, mount->point) || length < strlen(device->mount_point) ||
        (length > 1 && search->path[length] != '/' && search->path[length] != '\0'))
        return;
    const char *further = strchr(mount->super_options, ','); /* past its own rw or ro */
    text_format(device->mount_point, sizeof device->mount_point, "%s", mount->point);
    text_format(device->filesystem, sizeof device->filesystem, "%s", mount->type);
    text_format(device->mount_options, sizeof device->mount_options, "%s%s", mount->options,
                further ? further : "");
    search->number = mount_device(mount);
    free(search->super_options);
    search->super_options = must_copy(mount->super_options);
}

/* Sets the device's filesystem to that of `path`. The caller frees super_options. */
static void find_mount(struct device *device, const char *path, struct mount_search *search)
{
    struct stat identity;
    *search = (struct mount_search){.device = device};
    device->mount_point[0] = '\0';
    if (realpath(path, search->path))
        each_mount(consider_mount, search);
    if (stat(path, &identity) == 0 && major(identity.st_dev) != 0)
        search->number = identity.st_dev;
}

static dev_t move_to(struct device *device, const char *path)
{
    struct mount_search search;
    find_mount(device, path, &search);
    free(search.super_options);
    return search.number;
}

/* A file is read from its own layer, but written in the upper one: both count as the top. */
static dev_t follow_overlay(struct device *device, const struct mount_search *overlay,
                            char real[PATH_MAX])
{
    char point[PATH_MAX], upper[PATH_MAX], file[PATH_MAX];
    text_format(point, sizeof point, "%s", device->mount_point);
    const bool has_upper = overlay_find_upper(point, overlay->super_options, upper);
    const bool has_file =
        S_ISREG(device->identity.st_mode) &&
        overlay_find_file(overlay->super_options, overlay->path + strlen(point), file);
    if (!has_upper && !has_file)
        return 0;
    text_format(device->overlay, sizeof device->overlay, "%s", point);
    text_format(real, PATH_MAX, "%s", has_file ? file : upper);
    if (has_upper && has_file)
        sysfs_of_number("block", move_to(device, upper), device->upper_sysfs);
    return move_to(device, real);
}

/* `real` becomes a path on the filesystem that holds the data. */
static dev_t locate_filesystem(struct device *device, char real[PATH_MAX])
{
    struct mount_search search;
    text_format(real, PATH_MAX, "%s", device->node);
    find_mount(device, device->node, &search);
    if (search.super_options && strcmp(device->filesystem, "overlay") == 0)
        search.number = follow_overlay(device, &search, real);
    free(search.super_options);
    return search.number;
}

static bool lives_in_memory(const char *path)
{
    struct statfs filesystem;
    return statfs(path, &filesystem) == 0 && ((uint32_t)filesystem.f_type == TMPFS_MAGIC ||
                                              (uint32_t)filesystem.f_type == RAMFS_MAGIC);
}

void os_locate(struct target *target)
{
    struct device *device = target->device;
    const bool disk = target->kind == TARGET_DISK;
    char real[PATH_MAX];
    const dev_t number = disk ? device->identity.st_rdev : locate_filesystem(device, real);
    if (!disk && lives_in_memory(real))
        text_format(target->cache_reason, sizeof target->cache_reason, "%s has no disk under it",
                    *device->filesystem ? device->filesystem : "its filesystem");
    if (number == 0 || !sysfs_of_number("block", number, device->sysfs))
        return;
    const char *whole = device->disk_sysfs;
    sysfs_whole_disk(device->sysfs, device->disk_sysfs);
    device->start_bytes = sysfs_number(device->sysfs, "start", 0) * SYSFS_SECTOR_BYTES;
    if (disk)
        target->size_bytes = sysfs_number(device->sysfs, "size", 0) * SYSFS_SECTOR_BYTES;
    target->logical_block_bytes = (uint32_t)sysfs_number(whole, "queue/logical_block_size", 512);
    target->physical_block_bytes = (uint32_t)sysfs_number(whole, "queue/physical_block_size", 512);
    const uint64_t max_kib = sysfs_number(whole, "queue/max_hw_sectors_kb", 0);
    target->max_transfer_bytes = (uint32_t)(max_kib < GIB / KIB ? max_kib * KIB : GIB);
}
