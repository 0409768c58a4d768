/* The one walk from a target's filesystem down to its disks. */
#include "drivers/graph/builder.h"

#include <stdlib.h>
#include <string.h>

#include "drivers/os/os.h"

static struct node *add_device(struct builder *builder, const char *directory);
static struct node *add_located(struct builder *builder, const struct target *target);

static bool list_in_sys(const char *name, struct sysfs_list *list)
{
    char sys[PATH_MAX];
    text_format(sys, sizeof sys, "%s/sys", system_root());
    return sysfs_list(sys, name, list);
}

/* btrfs spans devices with no volume in between. Empty for any other filesystem. */
static void list_btrfs_devices(const char *member, struct sysfs_list *devices)
{
    char link[WORD_BYTES];
    struct sysfs_list filesystems;
    text_format(link, sizeof link, "devices/%s", sysfs_name(member));
    list_in_sys("fs/btrfs", &filesystems);
    *devices = (struct sysfs_list){0};
    for (size_t i = 0; i < filesystems.count && devices->count == 0; i++)
        if (sysfs_has(filesystems.paths[i], link))
            sysfs_list(filesystems.paths[i], "devices", devices);
    sysfs_list_free(&filesystems);
}

/* The paths of the multipath NVMe namespace nvme0n1 are nvme0c0n1, nvme0c1n1 and so on. */
static bool is_nvme_path(const char *name, const char *head)
{
    const size_t subsystem = strlen("nvme") + strspn(head + strlen("nvme"), "0123456789");
    if (strncmp(name, head, subsystem) != 0 || name[subsystem] != 'c')
        return false;
    name += subsystem + 1;
    return strcmp(name + strspn(name, "0123456789"), head + subsystem) == 0;
}

static void add_members(struct builder *builder, struct node *node)
{
    const bool head =
        strstr(node->sysfs, "/nvme-subsystem/") && text_starts_with(node->name, "nvme");
    struct sysfs_list members;
    if (head)
        list_in_sys("block", &members);
    else
        sysfs_list(node->sysfs, "slaves", &members);
    for (size_t i = 0; i < members.count; i++) {
        if (head && !is_nvme_path(sysfs_name(members.paths[i]), node->name))
            continue;
        const struct edge *edge =
            edge_add(node, add_device(builder, members.paths[i]), head ? ROLE_PATH : ROLE_DATA);
        if (edge && head)
            edge->lower->hidden = true;
    }
    sysfs_list_free(&members);
}

static struct node *add_file(struct builder *builder, const struct target *target)
{
    struct node *file =
        node_add(builder->graph, NODE_FILE, sysfs_name(target->path), "", target->path);
    text_format(file->type, sizeof file->type, "file");
    file->size_bytes = (uint64_t)target->device->identity.st_size;
    file->in_memory = *target->cache_reason;
    edge_add(file, add_located(builder, target), ROLE_DATA);
    return file;
}

static void add_backing(struct builder *builder, struct node *loop)
{
    struct device *device = must_allocate(1, sizeof *device);
    if (sysfs_text(loop->sysfs, "loop/backing_file", device->node, sizeof device->node) &&
        !*system_root() && stat(device->node, &device->identity) == 0) {
        const bool disk = S_ISBLK(device->identity.st_mode);
        struct target backing = {
            .path = device->node, .kind = disk ? TARGET_DISK : TARGET_FILE, .device = device};
        os_locate(&backing);
        edge_add(loop, disk ? add_located(builder, &backing) : add_file(builder, &backing),
                 ROLE_BACKING);
    }
    json_decref(device->facts);
    free(device);
}

static void describe_whole(struct builder *builder, struct node *node)
{
    const bool brief = builder->graph->detail == GRAPH_BRIEF;
    describe_queue(builder, node);
    if (node->kind == NODE_DM) {
        describe_dm(builder, node);
    } else if (node->kind == NODE_MD) {
        describe_md(node);
        check_stripe_cache(builder, node);
    } else if (node->kind == NODE_LOOP) {
        describe_loop(node);
        if (!brief)
            add_backing(builder, node);
    } else {
        describe_disk(builder, node);
        describe_controller(builder, node);
        check_write_cache(builder, node);
    }
    if (!brief)
        describe_settings(node);
    add_members(builder, node);
    if (node->kind == NODE_MD)
        describe_md_members(builder, node);
    else if (node->kind == NODE_DM)
        describe_dm_members(builder, node);
    else if (node->kind == NODE_DISK && node->below.count && node->below.at[0]->role == ROLE_DATA)
        text_format(node->type, sizeof node->type, "%.*s", (int)strcspn(node->name, "0123456789"),
                    node->name); /* bcache, drbd and the like are known only by their name */
    describe_fault(builder, node);
}

static enum node_kind kind_of(const char *directory)
{
    enum node_kind kind = NODE_PARTITION; /* each but a disk has a file of that name */
    while (kind < NODE_DISK && !sysfs_has(directory, node_kind_name(kind)))
        kind++;
    return kind;
}

static struct node *new_device(struct builder *builder, const char *directory)
{
    char path[PATH_MAX], number[WORD_BYTES], *minor;
    struct sysfs_list holders;
    sysfs_node(directory, path);
    struct node *node =
        node_add(builder->graph, kind_of(directory), sysfs_name(directory), directory, path);
    node->size_bytes =
        entry_copy_number(node->facts, "size_bytes", directory, "size", SYSFS_SECTOR_BYTES);
    sysfs_text(directory, "dev", number, sizeof number);
    node->major = (uint32_t)strtoul(number, &minor, 10);
    node->minor = *minor ? (uint32_t)strtoul(minor + 1, NULL, 10) : 0;
    node->hidden = sysfs_number(directory, "hidden", 0);
    sysfs_list(directory, "holders", &holders);
    node->holder_count = holders.count;
    sysfs_list_free(&holders);
    describe_names(builder, node);
    return node;
}

/* NULL too deep down, or in a cycle: a loop device's file may now name a device above it. */
static struct node *add_device(struct builder *builder, const char *directory)
{
    const struct node_list *nodes = &builder->graph->nodes;
    for (size_t i = 0; i < nodes->count; i++)
        if (strcmp(nodes->at[i]->sysfs, directory) == 0)
            return nodes->at[i]->building ? NULL : nodes->at[i];
    if (builder->depth == DEPTH_LIMIT)
        return NULL;
    struct node *node = new_device(builder, directory);
    const struct node *upper = builder->node;
    builder->node = node;
    node->building = true;
    builder->depth++;
    if (node->kind == NODE_PARTITION) {
        char disk[PATH_MAX];
        sysfs_whole_disk(directory, disk);
        describe_partition(builder, node);
        struct node *whole = add_device(builder, disk);
        node->whole = whole ? whole : node;
    } else {
        describe_whole(builder, node);
    }
    builder->depth--;
    builder->node = upper;
    node->building = false;
    return node;
}

static struct node *add_mount(struct builder *builder, const char *type, const char *point)
{
    struct node *mount = node_add(builder->graph, NODE_FILESYSTEM, type, "", point);
    json_put(mount->facts, "mount_point", json_text(point));
    entry_say(mount->facts, "on %s", point);
    return mount;
}

static struct node *add_filesystem(struct builder *builder, const struct device *device)
{
    static const struct {
        const char *option, *cost, *cure;
    } costly[] = {
        {"sync", "every write waits for the disk", "use mount -o remount,async"},
        {"dirsync", "every change to a directory waits for the disk",
         "unmount it, and mount it without"},
        {"data=journal", "data is written twice, and direct I/O goes through the cache",
         "unmount it, and use mount -o data=ordered"},
    };
    struct node *mount = add_mount(builder, device->filesystem, device->mount_point);
    json_t *entry = mount->facts;
    const struct node *upper = builder->node;
    builder->node = mount;
    json_put(entry, "mount_options", json_text(device->mount_options));
    if (strcmp(device->filesystem, "overlay") == 0)
        entry_say(entry, "the filesystem under it is hidden from here");
    entry_say(entry, "%s", mounted_with(device, "ro") ? "read-only" : "");
    note_cost(builder, COST_MOUNT, COST_CLEAR);
    for (size_t i = 0; i < COUNT_OF(costly); i++) {
        if (!mounted_with(device, costly[i].option))
            continue;
        entry_say(entry, "%s", costly[i].option);
        note_slowdown(builder, COST_MOUNT,
                      "%s is mounted with %s: %s. Unless its data needs that, %s.",
                      device->mount_point, costly[i].option, costly[i].cost, costly[i].cure);
    }
    builder->node = upper;
    return mount;
}

/* A system with no sysfs names the disk among the facts. */
static struct node *add_named_disk(struct builder *builder, const struct device *device)
{
    const char *name = json_get_text(device->facts, "disk");
    if (!*name)
        return NULL;
    struct node *disk = node_add(builder->graph, NODE_DISK, name, "", device->node);
    struct disk_controller *controller = &disk->controller;
    entry_say(disk->facts, "%s", *device->model ? device->model : "disk");
    text_format(controller->driver, sizeof controller->driver, "%s", device->controller_driver);
    controller->driver_facts = entry_new("driver", controller->driver);
    entry_say(controller->driver_facts, "kernel driver");
    return disk;
}

static void add_mounted_devices(struct builder *builder, struct node *mount, const char *device)
{
    struct sysfs_list devices;
    list_btrfs_devices(device, &devices);
    for (size_t i = 0; i < max_u64(devices.count, 1); i++)
        edge_add(mount, add_device(builder, devices.count ? devices.paths[i] : device), ROLE_DATA);
    sysfs_list_free(&devices);
}

/* Returns the topmost node, if there is any. */
static struct node *add_located(struct builder *builder, const struct target *target)
{
    const struct device *device = target->device;
    if (target->kind == TARGET_DISK || !*device->filesystem)
        return *device->sysfs ? add_device(builder, device->sysfs)
                              : add_named_disk(builder, device);
    struct node *mount = add_filesystem(builder, device);
    if (*device->sysfs)
        add_mounted_devices(builder, mount, device->sysfs);
    else
        edge_add(mount, add_named_disk(builder, device), ROLE_DATA);
    if (!*device->overlay)
        return mount;
    struct node *overlay = add_mount(builder, "overlay", device->overlay);
    if (*device->upper_sysfs && strcmp(device->upper_sysfs, device->sysfs) != 0)
        add_mounted_devices(builder, overlay, device->upper_sysfs);
    edge_add(overlay, mount, ROLE_DATA);
    return overlay;
}

static void add_tops(struct graph *graph, struct node *node)
{
    if (node && *node->sysfs)
        devices_add_top(graph, node);
    for (size_t i = 0; node && node->kind == NODE_FILESYSTEM && i < node->below.count; i++)
        add_tops(graph, node->below.at[i]->lower);
}

static struct graph *finish(struct builder *builder)
{
    devices_find_neighbours(builder->graph);
    EACH_NODE (device, builder->graph->devices) {
        if (device->depth > 0 || builder->graph->detail != GRAPH_FULL)
            continue;
        check_read_ahead(builder, device);
        check_stripe(builder, device);
    }
    paths_free(&builder->paths);
    json_decref(builder->links);
    return builder->graph;
}

struct graph *graph_build(const struct target *located, enum graph_detail detail)
{
    struct builder builder = {graph_new(detail)};
    struct node *root = add_located(&builder, located);
    builder.graph->root = root;
    builder.graph->block = graph_find(builder.graph, sysfs_name(located->device->sysfs));
    add_tops(builder.graph, root);
    return finish(&builder);
}

static bool is_member(const struct node *node)
{
    EACH_EDGE (edge, node->above)
        if (*edge->upper->sysfs && edge->role != ROLE_BACKING)
            return true;
    return false;
}

/* Spare loop and nbd nodes are empty and have no hardware. */
struct graph *graph_of_machine(enum graph_detail detail)
{
    struct builder builder = {graph_new(detail)};
    struct node_list wholes = {0};
    struct sysfs_list disks;
    list_in_sys("block", &disks);
    for (size_t i = 0; i < disks.count; i++)
        if (sysfs_number(disks.paths[i], "size", 0) || sysfs_has(disks.paths[i], "device"))
            node_list_add(&wholes, add_device(&builder, disks.paths[i]));
    for (size_t i = 0; i < wholes.count; i++)
        if (!is_member(wholes.at[i]))
            devices_add_top(builder.graph, wholes.at[i]);
    free(wholes.at);
    sysfs_list_free(&disks);
    return finish(&builder);
}
