/* The disks in /sys/block, and who uses each. No device is opened. */
#include "drivers/inventory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/os/linux/mounts.h"
#include "drivers/stack.h"
#include "drivers/sysfs.h"

/* All uses are first gathered as an object: the name of a block device to an array of phrases. */
static void note_use(json_t *uses, const char *directory, json_t *phrase)
{
    json_t *phrases = json_object_get(uses, sysfs_name(directory));
    json_push(phrases ? phrases : json_put(uses, sysfs_name(directory), json_array()), phrase);
}

/* A container binds one filesystem in many places; the first is enough. */
static void note_mount(const struct mount *mount, void *uses)
{
    char directory[PATH_MAX];
    const dev_t number = mount_device(mount);
    if (number && sysfs_of_number("block", number, directory) &&
        !json_object_get(uses, sysfs_name(directory)))
        note_use(uses, directory, json_textf("%s mounted on %s", mount->type, mount->point));
}

static bool directory_of_node(const char *path, char directory[PATH_MAX])
{
    struct stat node;
    return text_starts_with(path, "/dev/") && stat(path, &node) == 0 && S_ISBLK(node.st_mode) &&
           sysfs_of_number("block", node.st_rdev, directory);
}

static void note_swap(const char *path, void *uses)
{
    char directory[PATH_MAX];
    if (directory_of_node(path, directory))
        note_use(uses, directory, json_text("swap"));
}

/* What a volume is made of. A stacked device lists its members; a loop device names its file. */
static void note_members(json_t *uses, const char *volume)
{
    char name[PATH_MAX], directory[PATH_MAX];
    if (sysfs_text(volume, "loop/backing_file", name, sizeof name) &&
        directory_of_node(name, directory))
        note_use(uses, directory, json_textf("behind %s", sysfs_name(volume)));

    struct sysfs_list members;
    const bool named = sysfs_text(volume, "dm/name", name, sizeof name);
    sysfs_list(volume, "slaves", &members);
    for (size_t i = 0; i < members.count; i++)
        note_use(uses, members.paths[i],
                 named ? json_textf("member of %s (%s)", sysfs_name(volume), name)
                       : json_textf("member of %s", sysfs_name(volume)));
    sysfs_list_free(&members);
}

/* The mount table names only one device of a btrfs. */
static void note_btrfs_members(json_t *uses, const char *sys)
{
    struct sysfs_list filesystems, members;
    sysfs_list(sys, "fs/btrfs", &filesystems);
    for (size_t i = 0; i < filesystems.count; i++) {
        sysfs_list(filesystems.paths[i], "devices", &members);
        for (size_t j = 0; j < members.count; j++)
            if (!json_object_get(uses, sysfs_name(members.paths[j])))
                note_use(uses, members.paths[j], json_text("member of a mounted btrfs"));
        sysfs_list_free(&members);
    }
    sysfs_list_free(&filesystems);
}

static void add_users(json_t *users, const json_t *uses, const char *directory)
{
    const json_t *phrases = json_object_get(uses, sysfs_name(directory));
    for (size_t i = 0; i < json_array_size(phrases); i++)
        inventory_add_user(users, sysfs_name(directory), json_incref(json_array_get(phrases, i)));
}

static json_t *users_of(const json_t *uses, const char *disk)
{
    json_t *users = json_array();
    struct sysfs_list entries;
    add_users(users, uses, disk);
    sysfs_list(disk, ".", &entries);
    for (size_t i = 0; i < entries.count; i++)
        if (sysfs_has(entries.paths[i], "partition"))
            add_users(users, uses, entries.paths[i]);
    sysfs_list_free(&entries);
    return users;
}

/* Spare loop and nbd nodes are empty and have no hardware; NVMe hides the paths of a namespace. */
static void visit_disk(const char *disk, const json_t *uses, disk_visitor *visit, void *context)
{
    const uint64_t size_bytes = sysfs_number(disk, "size", 0) * SYSFS_SECTOR_BYTES;
    if (sysfs_number(disk, "hidden", 0) || (!size_bytes && !sysfs_has(disk, "device")))
        return;
    struct device *device = must_allocate(1, sizeof *device);
    struct target target = {
        .path = device->node, .kind = TARGET_DISK, .size_bytes = size_bytes, .device = device};
    sysfs_node(disk, device->node);
    text_format(device->sysfs, sizeof device->sysfs, "%s", disk);
    text_format(device->disk_sysfs, sizeof device->disk_sysfs, "%s", disk);
    stack_describe_briefly(&target);

    json_t *users = users_of(uses, disk);
    visit(context, &target, users);
    json_decref(users);
    json_decref(device->stack);
    json_decref(device->facts);
    free(device);
}

bool os_visit_disks(disk_visitor *visit, void *context, struct error *error)
{
    char sys[PATH_MAX];
    struct sysfs_list disks = {0};
    json_t *uses = json_object();
    text_format(sys, sizeof sys, "%s/sys", system_root());
    const bool listed = each_mount(note_mount, uses) && each_swap(note_swap, uses) &&
                        sysfs_list(sys, "block", &disks);
    if (!listed)
        error_set(error, STATUS_UNAVAILABLE, "system",
                  "cannot list the disks: %s. Are /proc and /sys mounted?", strerror(errno));
    note_btrfs_members(uses, sys);
    for (size_t i = 0; i < disks.count; i++)
        note_members(uses, disks.paths[i]);
    for (size_t i = 0; i < disks.count; i++)
        visit_disk(disks.paths[i], uses, visit, context);
    sysfs_list_free(&disks);
    json_decref(uses);
    return listed;
}
