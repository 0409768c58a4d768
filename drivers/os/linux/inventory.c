/* The disks in /sys/block, and who uses each. No device is opened. */
#include "drivers/inventory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/os/linux/uses.h"
#include "drivers/paths.h"
#include "drivers/stack.h"
#include "drivers/sysfs.h"

/* All uses are first gathered as an object: the name of a block device to an array of labels. */
static void note_use(const struct use *use, void *uses)
{
    char directory[PATH_MAX];
    if (use->kind == USE_READER || !S_ISBLK(use->identity.st_mode) ||
        !sysfs_of_number("block", use->identity.st_rdev, directory))
        return;
    json_t *labels = json_object_get(uses, sysfs_name(directory));
    const char *last = json_as_text(json_array_get(labels, json_array_size(labels) - 1));
    if (labels && (use->kind == USE_GENERAL || strcmp(last, use->label) == 0))
        return;
    json_push(labels ? labels : json_put(uses, sysfs_name(directory), json_array()),
              json_text(use->label));
}

static bool is_disk(const struct stat *identity, void *uses)
{
    (void)uses;
    return S_ISBLK(identity->st_mode);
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

/* What one path is used for, the disk is used for. */
static void add_other_paths(struct device *device, json_t *users, const json_t *uses,
                            struct path_table *paths)
{
    struct sysfs_list others;
    json_put(device->facts, "other_paths", paths_to_json(paths, device->disk_sysfs));
    paths_find_others(paths, device->disk_sysfs, &others);
    for (size_t i = 0; i < others.count; i++) {
        json_t *theirs = users_of(uses, others.paths[i]);
        json_array_extend(users, theirs);
        json_decref(theirs);
    }
    sysfs_list_free(&others);
}

/* Spare loop and nbd nodes are empty and have no hardware; NVMe hides the paths of a namespace. */
static void visit_disk(const char *disk, const json_t *uses, struct path_table *paths,
                       disk_visitor *visit, void *context)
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
    add_other_paths(device, users, uses, paths);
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
    const struct use_search search = {
        .disks = true, .visit = note_use, .concerns = is_disk, .context = uses};
    const bool listed = !each_kernel_use(&search) && sysfs_list(sys, "block", &disks);
    if (!listed)
        error_set(error, STATUS_UNAVAILABLE, "system",
                  "cannot list the disks: %s. Are /proc and /sys mounted?", strerror(errno));
    each_process_use(&search);
    struct path_table paths = {0};
    for (size_t i = 0; i < disks.count; i++)
        visit_disk(disks.paths[i], uses, &paths, visit, context);
    paths_free(&paths);
    sysfs_list_free(&disks);
    json_decref(uses);
    return listed;
}
