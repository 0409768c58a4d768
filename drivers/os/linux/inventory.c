/* The disks in /sys/block, and who uses each. No device is opened. */
#include "drivers/target/inventory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arena.h"
#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/units.h"
#include "drivers/os/linux/uses.h"
#include "drivers/os/sysfs.h"

#define RECORD_LIMIT_BYTES MIB

/* All uses are first gathered as an object: the name of a block device to an array of its users. */
static void note_use(const struct use *use, void *uses)
{
    char directory[PATH_MAX];
    if (use->kind == USE_READER || !S_ISBLK(use->identity.st_mode) ||
        !sysfs_of_number("block", use->identity.st_rdev, directory))
        return;
    json_t *users = json_object_get(uses, sysfs_name(directory));
    const char *last = json_get_text(json_array_get(users, json_array_size(users) - 1), "use");
    if (users && (use->kind == USE_GENERAL || strcmp(last, use->label) == 0))
        return;
    json_t *user =
        inventory_add_user(users ? users : json_put(uses, sysfs_name(directory), json_array()),
                           sysfs_name(directory), json_text(use->label));
    if (use->kind == USE_MEMBER && sysfs_has(use->by, "dm"))
        json_put(user, "mapped", json_true());
}

static bool is_disk(const struct stat *identity, void *uses)
{
    (void)uses;
    return S_ISBLK(identity->st_mode);
}

/* A property from udev's record of a device, in which it is the line "E:NAME=VALUE"; or "". */
static const char *property(const struct text *record, const char *name, struct arena *arena)
{
    const char *mark = arena_format(arena, "\nE:%s=", name),
               *at = strstr(text_string(record), mark);
    at = at ? at + strlen(mark) : "";
    return arena_format(arena, "%.*s", (int)strcspn(at, "\n"), at);
}

static const char *record_path(const char *directory, struct arena *arena)
{
    char number[32];
    sysfs_text(directory, "dev", number, sizeof number);
    return arena_format(arena, "%s/run/udev/data/b%s", system_root(), number);
}

/* udev read the device when it appeared, and again whenever a writer closed it. */
static json_t *content_of(const char *directory, struct arena *arena)
{
    struct error ignored;
    struct text *record = arena_text(arena);
    text_add(record, "\n");
    file_read(record_path(directory, arena), RECORD_LIMIT_BYTES, record, &ignored);
    const char *type = property(record, "ID_FS_TYPE", arena),
               *label = property(record, "ID_FS_LABEL", arena);
    const char *group = property(record, "LVM_VG_NAME_COMPLETE", arena);
    group = *group ? group : property(record, "LVM_VG_NAME_INCOMPLETE", arena);
    if (strcmp(type, "LVM2_member") == 0)
        return json_textf("an LVM physical volume%s%s", *group ? " of the group " : "", group);
    if (strcmp(type, "linux_raid_member") == 0)
        return json_textf("a member of a stopped array%s%s", *label ? ", " : "", label);
    if (!*type)
        return NULL;
    return json_textf("%s%s%s", strcmp(type, "crypto_LUKS") == 0 ? "a closed LUKS volume" : type,
                      *label ? ", labelled " : "", label);
}

static void add_part(const struct inventory_entry *entry, const json_t *uses, const char *directory,
                     bool own)
{
    const char *name = sysfs_name(directory);
    json_t *users = json_object_get(uses, name);
    json_array_extend(entry->users, users);
    struct arena arena = {0};
    json_t *content = own && !users ? content_of(directory, &arena) : NULL;
    if (content)
        json_push(entry->holds,
                  json_pack("{so so}", "device", json_text(name), "content", content));
    arena_free(&arena);
}

static void add_parts(const struct inventory_entry *entry, const json_t *uses, const char *disk,
                      bool own)
{
    struct sysfs_list entries;
    add_part(entry, uses, disk, own);
    sysfs_list(disk, ".", &entries);
    for (size_t i = 0; i < entries.count; i++)
        if (sysfs_has(entries.paths[i], "partition"))
            add_part(entry, uses, entries.paths[i], own);
    sysfs_list_free(&entries);
}

static void visit_disk(const struct node *disk, const json_t *uses, disk_visitor *visit,
                       void *context)
{
    struct device *device = must_allocate(1, sizeof *device);
    struct target target = {
        .path = disk->path, .kind = TARGET_DISK, .size_bytes = disk->size_bytes, .device = device};
    text_format(device->sysfs, sizeof device->sysfs, "%s", disk->sysfs);
    text_format(device->disk_sysfs, sizeof device->disk_sysfs, "%s", disk->sysfs);
    device_take_names(device, disk);

    struct arena arena = {0};
    const struct inventory_entry entry = {&target, disk, json_array(), json_array(),
                                          access(record_path(disk->sysfs, &arena), R_OK) == 0};
    arena_free(&arena);
    add_parts(&entry, uses, disk->sysfs, true);
    const size_t own_users = json_array_size(entry.users);
    for (size_t i = 0; i < disk->other_path_count; i++) /* a path's use is the disk's */
        add_parts(&entry, uses, disk->other_paths[i], false);
    if (json_array_size(entry.users) > own_users)
        json_array_clear(entry.holds);
    visit(context, &entry);
    json_decref(entry.users);
    json_decref(entry.holds);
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
    struct graph *machine = graph_of_machine(GRAPH_BRIEF);
    for (size_t i = 0; i < disks.count; i++) {
        const struct node *disk = graph_find(machine, sysfs_name(disks.paths[i]));
        if (disk && !disk->hidden)
            visit_disk(disk, uses, visit, context);
    }
    graph_free(machine);
    sysfs_list_free(&disks);
    json_decref(uses);
    return listed;
}
