#include "drivers/graph/paths.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/graph/names.h"

struct path_identity {
    char wwid[256], serial[128], model[128];
    uint64_t sectors, namespace_id;
    bool on_fabric;
};

/* Firmware that has no number to give gives zeros. */
static void drop_placeholder(char *text, const char *number)
{
    if (number[strspn(number, "0- ")] == '\0')
        *text = '\0';
}

/* False if it cannot have a second path. USB has none, and its bridges share serial numbers. */
static bool read_identity(const char *disk, struct path_identity *identity)
{
    *identity = (struct path_identity){0};
    const char *route = disk + strlen(system_root());
    if (strstr(route, "/usb") || !sysfs_has(disk, "device") || sysfs_number(disk, "hidden", 0))
        return false;
    if (!sysfs_text(disk, "wwid", identity->wwid, sizeof identity->wwid))
        sysfs_text(disk, "device/wwid", identity->wwid, sizeof identity->wwid);
    disk_read_serial(disk, identity->serial, sizeof identity->serial);
    const char *dot = strchr(identity->wwid, '.');
    drop_placeholder(identity->wwid, dot ? dot + 1 : identity->wwid);
    drop_placeholder(identity->serial, identity->serial);
    sysfs_text(disk, "device/model", identity->model, sizeof identity->model);
    identity->sectors = sysfs_number(disk, "size", 0);
    identity->namespace_id = sysfs_number(disk, "nsid", 0);
    identity->on_fabric =
        strstr(route, "/rport-") || strstr(route, "/session") || strstr(route, "/nvme-fabrics/");
    return *identity->wwid || *identity->serial;
}

static bool differ(const char *a, const char *b)
{
    return *a && *b && strcmp(a, b) != 0;
}

/*
 * Cheap controllers give many disks one identifier, so all else must agree too. Not on a fabric:
 * there a pair of arrays may serve one volume, and a path may not have seen it grow yet.
 */
static bool same_medium(const struct path_identity *a, const struct path_identity *b)
{
    const bool same_wwid = *a->wwid && strcmp(a->wwid, b->wwid) == 0;
    const bool same_serial = *a->serial && strcmp(a->serial, b->serial) == 0;
    if (same_wwid && a->on_fabric && b->on_fabric)
        return true;
    return (same_wwid || same_serial) && !differ(a->wwid, b->wwid) &&
           !differ(a->serial, b->serial) && !differ(a->model, b->model) &&
           a->sectors == b->sectors && a->namespace_id == b->namespace_id;
}

static void read_table(struct path_table *table)
{
    char sys[PATH_MAX];
    text_format(sys, sizeof sys, "%s/sys", system_root());
    sysfs_list(sys, "block", &table->disks);
    table->identities = must_allocate(table->disks.count, sizeof *table->identities);
    for (size_t i = 0; i < table->disks.count; i++)
        read_identity(table->disks.paths[i], &table->identities[i]);
    table->read = true;
}

void paths_find_others(struct path_table *table, const char *disk, struct sysfs_list *others)
{
    struct path_identity own;
    *others = (struct sysfs_list){0};
    if (!*disk || !read_identity(disk, &own))
        return;
    if (!table->read)
        read_table(table);
    for (size_t i = 0; i < table->disks.count; i++) {
        if (strcmp(table->disks.paths[i], disk) == 0 || !same_medium(&own, &table->identities[i]))
            continue;
        others->paths = must_resize(others->paths, others->count + 1, sizeof *others->paths);
        others->paths[others->count++] = must_copy(table->disks.paths[i]);
    }
}

void paths_free(struct path_table *table)
{
    sysfs_list_free(&table->disks);
    free(table->identities);
    *table = (struct path_table){0};
}
