/* The disks of a BSD. */
#include "drivers/target/inventory.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/os/bsd/system.h"

static json_t *users_of(const struct volumes *volumes, const struct volume *disk)
{
    json_t *users = json_array();
    for (size_t i = 0; i < volumes->count; i++) {
        const struct volume *volume = volumes->all[i];
        if (*volume->user && volumes_overlap(volumes, disk, volume))
            inventory_add_user(users, volume->name, json_text(volume->user));
    }
    return users;
}

static void visit_disk(const struct volumes *volumes, const struct volume *disk,
                       disk_visitor *visit, void *context)
{
    struct device *device = must_allocate(1, sizeof *device);
    struct target target = {.path = device->node, .kind = TARGET_DISK, .device = device};
    text_format(device->node, sizeof device->node, "/dev/%s%s", system_raw_prefix, disk->name);
    bsd_place_target(&target, volumes, disk);
    const struct inventory_entry entry = {&target, NULL, users_of(volumes, disk), json_array()};
    visit(context, &entry);
    json_decref(entry.users);
    json_decref(entry.holds);
    json_decref(device->facts);
    free(device);
}

bool os_visit_disks(disk_visitor *visit, void *context, struct error *error)
{
    struct volumes volumes = {0};
    const bool listed = bsd_list_volumes(&volumes, error);
    for (size_t i = 0; listed && i < volumes.count; i++)
        if (!*volumes.all[i]->parent)
            visit_disk(&volumes, volumes.all[i], visit, context);
    volumes_free(&volumes);
    return listed;
}
