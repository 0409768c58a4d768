/* What users call a device, and what tells one disk from its neighbours on a shelf. */
#include "drivers/graph/builder.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "drivers/graph/names.h"

#define PAGE_HEADER_BYTES 4

static void read_links(json_t *links, const char *directory)
{
    char path[PATH_MAX], device[PATH_MAX];
    struct dirent **entries;
    text_format(path, sizeof path, "%s%s", system_root(), directory);
    const int count = scandir(path, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        text_format(path, sizeof path, "%s%s/%s", system_root(), directory, entries[i]->d_name);
        free(entries[i]);
        const ssize_t length = readlink(path, device, sizeof device - 1);
        if (length <= 0)
            continue;
        device[length] = '\0';
        if (!json_object_get(links, sysfs_name(device)))
            json_object_set_new_nocheck(links, sysfs_name(device), json_array());
        json_push(json_object_get(links, sysfs_name(device)),
                  json_text(path + strlen(system_root())));
    }
    if (count >= 0)
        free(entries);
}

/* LVM joins group, volume and layer with hyphens, and doubles the hyphens within each. */
static void name_lvm_volume(char *out, const char *mapped)
{
    bool in_group = true;
    for (const char *at = mapped; *at; at++) {
        const bool joint = *at == '-' && at[1] != '-';
        *out++ = (char)(joint && in_group ? '/' : *at);
        in_group = in_group && !joint;
        at += *at == '-' && !joint;
    }
    *out = '\0';
}

/* LVM adds a layer's name to the UUID of most such volumes, and reserves these parts of names. */
static bool is_lvm_internal(const char *uuid, const char *label)
{
    static const char *const marks[] = {"_rimage_", "_rmeta_", "_mimage_", "_mlog",   "_tdata",
                                        "_tmeta",   "_cdata",  "_cmeta",   "_corig",  "_wcorig",
                                        "_vdata",   "_imeta",  "_iorig",   "_pmspare"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(strchr(label, '/') ? strchr(label, '/') : "", marks[i]))
            return true;
    return strchr(uuid + strlen("LVM-"), '-') != NULL;
}

bool mapped_name(const char *sysfs, char name[LABEL_BYTES])
{
    char mapped[LABEL_BYTES], uuid[2 * WORD_BYTES];
    sysfs_text(sysfs, "dm/name", mapped, sizeof mapped);
    sysfs_text(sysfs, "dm/uuid", uuid, sizeof uuid);
    if (text_starts_with(uuid, "LVM-"))
        name_lvm_volume(name, mapped);
    else
        text_format(name, LABEL_BYTES, "%s", mapped);
    return *name;
}

static void name_mapped(struct node *node)
{
    char name[LABEL_BYTES], uuid[2 * WORD_BYTES];
    if (mapped_name(node->sysfs, name))
        text_format(node->label, sizeof node->label, "%s", name);
    sysfs_text(node->sysfs, "dm/uuid", uuid, sizeof uuid);
    node->internal = text_starts_with(uuid, "LVM-") && is_lvm_internal(uuid, node->label);
}

void describe_names(struct builder *builder, struct node *node)
{
    if (!builder->links) {
        builder->links = json_object();
        read_links(builder->links, "/dev/md");
        read_links(builder->links, "/dev/disk/by-id");
    }
    json_t *links = json_object_get(builder->links, node->name), *names = json_array();
    const char *first = json_as_text(json_array_get(links, 0));
    if (text_starts_with(first, "/dev/md/"))
        text_format(node->label, sizeof node->label, "%s", first + strlen("/dev/"));
    if (node->kind == NODE_DM)
        name_mapped(node);
    if (strcmp(node->label, node->name) != 0)
        json_push(names, json_text(node->label));
    for (size_t i = json_array_size(links); i-- > 0;)
        if (text_starts_with(json_as_text(json_array_get(links, i)), "/dev/disk/"))
            text_format(node->by_id, sizeof node->by_id, "%s",
                        json_as_text(json_array_get(links, i)));
    json_array_extend(names, links);
    json_put(node->facts, "names", names);
}

/* The kernel's copy of SCSI's "unit serial number" page, which ATA disks have too. */
static void read_serial_page(const char *disk, char *serial, size_t size)
{
    char path[PATH_MAX], page[PAGE_HEADER_BYTES + SERIAL_BYTES] = "";
    text_format(path, sizeof path, "%s/device/vpd_pg80", disk);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return;
    if (fread(page, 1, sizeof page - 1, file) > PAGE_HEADER_BYTES)
        text_format(serial, size, "%s", text_trim(page + PAGE_HEADER_BYTES));
    fclose(file);
}

void disk_read_serial(const char *disk, char *serial, size_t size)
{
    if (!sysfs_text(disk, "device/serial", serial, size))
        read_serial_page(disk, serial, size);
}

/* The kernel must ask a virtio disk. */
void describe_serial(struct builder *builder, struct node *node)
{
    struct sysfs_list entries;
    disk_read_serial(node->sysfs, node->serial, sizeof node->serial);
    if (!*node->serial && builder->graph->detail != GRAPH_SNAPSHOT)
        sysfs_text(node->sysfs, "serial", node->serial, sizeof node->serial);
    sysfs_list(node->sysfs, "device", &entries);
    for (size_t i = 0; i < entries.count; i++)
        if (strstr(entries.paths[i], "/enclosure/"))
            text_format(node->bay, sizeof node->bay, "%s", sysfs_name(entries.paths[i]));
    sysfs_list_free(&entries);
    if (*node->serial)
        json_put(node->facts, "serial", json_text(node->serial));
    if (*node->bay)
        json_put(node->facts, "bay", json_text(node->bay));
}
