/* What a path is and where it lives. The name of its disk is kept as the fact "disk". */
#include "drivers/os/bsd/system.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/text.h"

#define DEV "/dev/"

struct mount_entry mount_entry_of(const char *type, const char *source, const char *point,
                                  bool read_only, bool synchronous)
{
    struct mount_entry mount = {.read_only = read_only, .synchronous = synchronous};
    text_format(mount.type, sizeof mount.type, "%s", type);
    text_format(mount.source, sizeof mount.source, "%s", source);
    text_format(mount.point, sizeof mount.point, "%s", point);
    return mount;
}

static bool names_node(const char *name, const struct stat *identity)
{
    char node[PATH_MAX];
    struct stat named;
    return name && text_format(node, sizeof node, DEV "%s", name) && stat(node, &named) == 0 &&
           file_same(&named, identity);
}

/* By the device's number, since a link or a copy of a node may be called anything. */
struct volume *bsd_volume_of(struct volumes *volumes, const char *node)
{
    struct stat identity;
    if (stat(node, &identity) != 0 || !(S_ISCHR(identity.st_mode) || S_ISBLK(identity.st_mode)))
        return NULL;
    const char *name = devname(identity.st_rdev, identity.st_mode & S_IFMT);
    const char *prefix = S_ISCHR(identity.st_mode) ? system_raw_prefix : "";
    if (!names_node(name, &identity) || !text_starts_with(name, prefix))
        return NULL;
    return system_volume_named(volumes, name + strlen(prefix));
}

/* A mount that is missed here still shows in system_find_users, though not by its name. */
bool bsd_list_volumes(struct volumes *volumes, struct error *error)
{
    if (!system_list_volumes(volumes, error))
        return false;
    struct mount_entry *mounts = NULL;
    for (int i = system_list_mounts(&mounts); i-- > 0;) {
        const bool on_disk = text_starts_with(mounts[i].source, DEV);
        struct volume *volume = on_disk ? bsd_volume_of(volumes, mounts[i].source) : NULL;
        if (volume)
            text_format(volume->user, sizeof volume->user, "mounted on %s", mounts[i].point);
    }
    free(mounts);
    return true;
}

/* A block node is cached, and on NetBSD it can be open only once. */
static bool switch_to_raw_node(struct device *device, struct error *error)
{
    char raw[PATH_MAX];
    text_format(raw, sizeof raw, DEV "%s%s", system_raw_prefix,
                devname(device->identity.st_rdev, S_IFBLK));
    if (stat(raw, &device->identity) != 0 || !S_ISCHR(device->identity.st_mode))
        return fail(error, STATUS_UNAVAILABLE, "path", "%s has no raw node %s", device->node, raw);
    return text_format(device->node, sizeof device->node, "%s", raw);
}

bool os_identify_disk(struct device *device, struct error *error)
{
    struct volumes volumes = {0};
    bool disk = system_list_volumes(&volumes, error);
    if (disk && !bsd_volume_of(&volumes, device->node))
        disk = fail(error, STATUS_INVALID, "path",
                    "%s is not a disk that the system lists: see strata list", device->node);
    volumes_free(&volumes);
    return disk && (S_ISCHR(device->identity.st_mode) || switch_to_raw_node(device, error));
}

void bsd_place_target(struct target *target, const struct volumes *volumes,
                      const struct volume *volume)
{
    struct device *device = target->device;
    const struct volume *disk = volumes_disk_of(volumes, volume, &device->start_bytes);
    if (!disk)
        return;
    if (!device->facts)
        device->facts = json_object();
    json_put(device->facts, "disk", json_text(disk->name));
    if (*disk->backing_file)
        json_put(device->facts, "backing_file", json_text(disk->backing_file));
    text_format(device->model, sizeof device->model, "%s", disk->model);
    volume_driver_name(disk->name, device->controller_driver, sizeof device->controller_driver);
    if (target->kind == TARGET_DISK)
        target->size_bytes = volume->size_bytes;
    if (volume->sector_bytes)
        target->logical_block_bytes = volume->sector_bytes;
    target->physical_block_bytes =
        (uint32_t)max_u64(volume->physical_bytes, target->logical_block_bytes);
    if (os_is_vnode_disk(device))
        text_format(target->cache_reason, sizeof target->cache_reason,
                    "%s rests on memory, or on a file that may be cached", disk->name);
}

static void locate_filesystem(struct target *target, const struct mount_entry *mount)
{
    static const char *const caching[] = {"tmpfs", "mfs", "zfs"};
    struct device *device = target->device;
    text_format(device->filesystem, sizeof device->filesystem, "%s", mount->type);
    text_format(device->mount_point, sizeof device->mount_point, "%s", mount->point);
    text_format(device->mount_options, sizeof device->mount_options, "%s%s",
                mount->read_only ? "ro" : "rw", mount->synchronous ? ",sync" : "");
    for (size_t i = 0; i < COUNT_OF(caching); i++)
        if (strcmp(mount->type, caching[i]) == 0)
            text_format(target->cache_reason, sizeof target->cache_reason,
                        "%s may answer even uncached reads from memory", mount->type);
}

void os_locate(struct target *target)
{
    struct mount_entry mount = {0};
    if (target->kind != TARGET_DISK && system_mount_of(target->device->node, &mount))
        locate_filesystem(target, &mount);
    const char *node = target->kind == TARGET_DISK ? target->device->node : mount.source;

    struct volumes volumes = {0};
    struct error ignored;
    const struct volume *volume =
        system_list_volumes(&volumes, &ignored) ? bsd_volume_of(&volumes, node) : NULL;
    if (volume)
        bsd_place_target(target, &volumes, volume);
    volumes_free(&volumes);
}

void os_read_counters(const struct target *target, struct device_counters *counters)
{
    const char *disk = json_get_text(target->device->facts, "disk");
    *counters = (struct device_counters){0};
    if (*disk)
        system_read_counters(disk, counters);
}

/* It names an entry of sysfs, which does not exist here. */
void os_name_number(dev_t number, char *name, size_t size)
{
    text_format(name, size, "%ju", (uintmax_t)number);
}

bool os_is_vnode_disk(const struct device *device)
{
    return *system_vnode_driver && strcmp(device->controller_driver, system_vnode_driver) == 0;
}

bool os_backing_file(const struct target *target, char path[PATH_MAX], uint64_t *start_bytes)
{
    *start_bytes = target->device->start_bytes;
    text_format(path, PATH_MAX, "%s", json_get_text(target->device->facts, "backing_file"));
    return target->kind == TARGET_DISK && *path;
}
