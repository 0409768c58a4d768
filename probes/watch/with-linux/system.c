#include "probes/watch/system.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "drivers/os/linux/cgroups.h"
#include "drivers/os/linux/mounts.h"
#include "drivers/os/linux/tracing.h"
#include "probes/watch/terms.h"

struct search {
    const char *point;
    dev_t number;
    bool whole;
};

/* Of two mounts on one point, the later covers the other. */
static void consider(const struct mount *mount, void *context)
{
    struct search *search = context;
    if (strcmp(mount->point, search->point) == 0)
        *search = (struct search){search->point, mount->number, strcmp(mount->root, "/") == 0};
}

struct superblock superblock_of(const struct device *device)
{
    struct search search = {device->mount_point, device->identity.st_dev};
    each_mount(consider, &search);
    return (struct superblock){major(search.number) << MINOR_BITS | minor(search.number),
                               search.whole};
}

static bool is_storage(const char *name)
{
    return !text_starts_with(name, "loop") && !text_starts_with(name, "zram") &&
           !text_starts_with(name, "ram") && !text_starts_with(name, "sr");
}

static void note_mount(const struct mount *mount, void *points_by_device)
{
    char name[NODE_NAME_BYTES];
    const dev_t device = mount_device(mount);
    if (device && block_device_name(device, name, sizeof name) && is_storage(name) &&
        !json_object_get(points_by_device, name))
        json_put(points_by_device, name, json_string_nocheck(mount->point));
}

json_t *list_storage(const struct graph *machine)
{
    json_t *points = json_object(), *paths = json_array();
    each_mount(note_mount, points);
    for (void *at = json_object_iter(points); at; at = json_object_iter_next(points, at))
        json_array_append(paths, json_object_iter_value(at));
    EACH_NODE (device, machine->devices)
        if (device->above.count == 0 && device->size_bytes > 0 && !device->hidden &&
            is_storage(device->name))
            json_push(paths, json_string_nocheck(device->path));
    json_decref(points);
    return paths;
}

uint64_t find_unit(const char *name)
{
    char point[PATH_MAX];
    return cgroups_find_mount(point) ? cgroup_named(point, name) : 0;
}
