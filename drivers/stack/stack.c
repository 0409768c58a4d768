/* The walk from a target's filesystem down to its disks. */
#include "drivers/stack.h"

#include <string.h>

#include "core/base/memory.h"
#include "drivers/os/os.h"
#include "drivers/stack/walk.h"

#define DEPTH_MAX 32
#define ENTRIES_MAX 1024

/* The devices on the way down. A loop device's file may now name one of them. */
struct trail {
    const char *directory;
    const struct trail *above;
};

static void add_device(struct walk *walk, uint32_t depth, const char *directory,
                       const struct trail *above);
static void add_located(struct walk *walk, uint32_t depth, const struct target *target,
                        const struct trail *above);

static json_t *add_mount(struct walk *walk, uint32_t depth, const char *type, const char *point)
{
    json_t *entry = entry_add(walk, depth, "filesystem", type);
    json_put(entry, "mount_point", json_text(point));
    entry_say(entry, "on %s", point);
    return entry;
}

static void add_filesystem(struct walk *walk, uint32_t depth, const struct device *device)
{
    static const struct {
        const char *option, *cost;
    } costly[] = {
        {"sync", "every write waits for the disk"},
        {"dirsync", "every change to a directory waits for the disk"},
        {"data=journal", "data is written twice, and direct I/O goes through the cache"},
    };
    json_t *entry = add_mount(walk, depth, device->filesystem, device->mount_point);
    json_put(entry, "mount_options", json_text(device->mount_options));
    if (strcmp(device->filesystem, "overlay") == 0)
        entry_say(entry, "the filesystem under it is hidden from here");
    entry_say(entry, "%s", mounted_with(device, "ro") ? "read-only" : "");
    for (size_t i = 0; i < COUNT_OF(costly); i++) {
        if (!mounted_with(device, costly[i].option))
            continue;
        entry_say(entry, "%s", costly[i].option);
        note_slowdown(walk, "%s is mounted with %s: %s.", device->mount_point, costly[i].option,
                      costly[i].cost);
    }
}

/* Frees the list. */
static void add_devices(struct walk *walk, uint32_t depth, struct sysfs_list *devices,
                        const struct trail *above)
{
    for (size_t i = 0; i < devices->count; i++)
        add_device(walk, depth, devices->paths[i], above);
    sysfs_list_free(devices);
}

static void add_backing_file(struct walk *walk, uint32_t depth, const char *loop_directory,
                             const struct trail *above)
{
    struct device *device = must_allocate(1, sizeof *device);
    if (sysfs_text(loop_directory, "loop/backing_file", device->node, sizeof device->node) &&
        !*system_root() && stat(device->node, &device->identity) == 0) {
        struct target backing = {
            .path = device->node,
            .kind = S_ISBLK(device->identity.st_mode) ? TARGET_DISK : TARGET_FILE,
            .device = device,
        };
        os_locate(&backing);
        add_located(walk, depth, &backing, above);
    }
    lower_devices_free(&device->lower);
    json_decref(device->facts);
    free(device);
}

static const char *kind_of(const char *directory)
{
    static const char *const kinds[] = {"partition", "dm", "md", "loop"}; /* each has such a file */
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (sysfs_has(directory, kinds[i]))
            return kinds[i];
    return "disk";
}

static bool on_trail(const struct trail *trail, const char *directory)
{
    for (; trail; trail = trail->above)
        if (strcmp(trail->directory, directory) == 0)
            return true;
    return false;
}

static void add_device(struct walk *walk, uint32_t depth, const char *directory,
                       const struct trail *above)
{
    if (on_trail(above, directory) || depth >= DEPTH_MAX ||
        json_array_size(walk->stack) >= ENTRIES_MAX)
        return;
    const struct trail here = {directory, above};
    const char *kind = kind_of(directory);
    const size_t index = json_array_size(walk->stack);
    json_t *entry = entry_add(walk, depth, kind, sysfs_name(directory));
    entry_copy_number(entry, "size_bytes", directory, "size", SYSFS_SECTOR_BYTES);

    if (strcmp(kind, "partition") == 0) {
        char disk[PATH_MAX];
        sysfs_whole_disk(directory, disk);
        describe_partition(walk, entry, directory);
        add_device(walk, depth + 1, disk, &here);
        return;
    }
    describe_queue(walk, entry, directory);
    if (strcmp(kind, "dm") == 0) {
        describe_dm(walk, entry, directory);
    } else if (strcmp(kind, "md") == 0) {
        describe_md(entry, directory);
    } else if (strcmp(kind, "loop") == 0) {
        describe_loop(entry, directory);
        if (!walk->briefly)
            add_backing_file(walk, depth + 1, directory, &here);
    } else {
        describe_disk(walk, entry, directory);
        add_controller(walk, depth + 1, directory);
    }
    struct sysfs_list members = {0};
    sysfs_list(directory, "slaves", &members);
    add_devices(walk, depth + 1, &members, &here);
    if (strcmp(kind, "md") == 0)
        describe_md_members(walk, index, directory);
    else if (strcmp(kind, "dm") == 0 && !walk->briefly)
        describe_dm_members(walk, index, directory);
}

/* A system with no sysfs names the disk among the facts. */
static void add_named_disk(struct walk *walk, uint32_t depth, const struct device *device)
{
    const char *name = json_get_text(device->facts, "disk");
    if (!*name)
        return;
    entry_say(entry_add(walk, depth, "disk", name), "%s", *device->model ? device->model : "disk");
    entry_say(entry_add(walk, depth + 1, "driver", device->controller_driver), "kernel driver");
}

static void add_located(struct walk *walk, uint32_t depth, const struct target *target,
                        const struct trail *above)
{
    const struct device *device = target->device;
    const bool in_filesystem = target->kind == TARGET_FILE || target->kind == TARGET_DIRECTORY;
    if (*device->overlay)
        add_mount(walk, depth++, "overlay", device->overlay);
    if (in_filesystem && *device->filesystem)
        add_filesystem(walk, depth++, device);
    if (!*device->sysfs) {
        add_named_disk(walk, depth, device);
        return;
    }
    const bool btrfs = in_filesystem && strcmp(device->filesystem, "btrfs") == 0;
    struct sysfs_list members; /* btrfs spans devices with no volume in between */
    if (btrfs && btrfs_members(device->sysfs, &members))
        add_devices(walk, depth, &members, above);
    else
        add_device(walk, depth, device->sysfs, above);
}

/* Adds a name to "ahci+nvme", unless it is there already or there is no room. */
static void add_distinct(char *names, size_t size, const char *name)
{
    char all[2 * WORD_BYTES], one[2 * WORD_BYTES];
    text_format(all, sizeof all, "+%s+", names);
    text_format(one, sizeof one, "+%s+", name);
    const size_t used = strlen(names);
    if (*name && !strstr(all, one) && used + strlen(name) + 1 < size)
        text_format(names + used, size - used, "%s%s", used ? "+" : "", name);
}

/* The target takes its names from the disks at the bottom. A loop device counts as one. */
static void name_target(struct device *device)
{
    uint64_t loop_depth = UINT64_MAX;
    for (size_t i = 0; i < json_array_size(device->stack); i++) {
        const json_t *entry = json_array_get(device->stack, i);
        const char *kind = json_get_text(entry, "kind"), *driver = "";
        if (entry_count(entry, "depth") > loop_depth)
            continue;
        loop_depth = UINT64_MAX;
        if (strcmp(kind, "loop") == 0) {
            loop_depth = entry_count(entry, "depth");
            driver = "loop";
        } else if (strcmp(kind, "driver") == 0) {
            driver = entry_name(entry);
        }
        add_distinct(device->model, sizeof device->model, json_get_text(entry, "model"));
        add_distinct(device->controller_driver, sizeof device->controller_driver, driver);
    }
}

static void describe(struct target *target, bool briefly)
{
    struct device *device = target->device;
    if (!device->facts)
        device->facts = json_object();
    json_decref(device->stack);
    device->stack = json_array();
    struct walk walk = {
        .stack = device->stack,
        .slowdowns = json_put(device->facts, "slowdowns", json_array()),
        .briefly = briefly,
    };
    add_located(&walk, 0, target, NULL);
    name_target(device);
    if (!briefly)
        json_put(device->facts, "other_paths", paths_to_json(&walk.paths, device->disk_sysfs));
    paths_free(&walk.paths);
}

json_t *stack_snapshot(const struct target *target)
{
    struct walk walk = {.stack = json_array(), .slowdowns = json_array(), .counting = true};
    add_located(&walk, 0, target, NULL);
    json_decref(walk.slowdowns);
    return walk.stack;
}

void stack_describe(struct target *target)
{
    describe(target, false);
}

void stack_describe_briefly(struct target *target)
{
    describe(target, true);
}
