/* Finding the block devices under a target, and the volumes beside it. */
#include "drivers/lower.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/map/dm_query.h"

#define DEPTH_LIMIT 16
#define NAME_BYTES 160
#define SHALLOW_REQUESTS 32
#define FLUSH_FIELDS 17 /* of stat, since Linux 5.5 */

static struct lower_device *find_level(const struct lower_devices *lower, const char *sysfs)
{
    for (size_t i = 0; i < lower->count; i++)
        if (strcmp(lower->at[i].sysfs, sysfs) == 0)
            return &lower->at[i];
    return NULL;
}

/* The number ("253:4") of the volume's metadata device, which these tables name first; or "". */
static void find_metadata_device(const char *volume, char number[NAME_BYTES])
{
    static const char *const types[] = {"thin-pool", "cache", "era", "clone"};
    struct dm_lines status = {0}, table = {0};
    number[0] = '\0';
    if (sysfs_has(volume, "dm"))
        dm_query(volume, DM_STATUS, &status);
    for (size_t i = 0; status.count > 0 && i < COUNT_OF(types); i++)
        if (strcmp(status.at->type, types[i]) == 0 && dm_query(volume, DM_TABLE, &table) &&
            table.count > 0)
            text_format(number, NAME_BYTES, "%.*s", (int)strcspn(table.at->parameters, " "),
                        table.at->parameters);
    dm_lines_free(&table);
    dm_lines_free(&status);
}

/* LVM's marks serve where the table cannot be read. */
static bool holds_metadata(const char *member, const char *metadata_number)
{
    char text[NAME_BYTES];
    if (*metadata_number)
        return sysfs_text(member, "dev", text, sizeof text) && strcmp(text, metadata_number) == 0;
    sysfs_text(member, "dm/uuid", text, sizeof text);
    const char *suffix = text_starts_with(text, "LVM-") ? strrchr(text, '-') : "";
    return strcmp(suffix, "-tmeta") == 0 || strcmp(suffix, "-cmeta") == 0;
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

static void list_members(const char *disk, struct sysfs_list *members)
{
    if (!strstr(disk, "/nvme-subsystem/") || !text_starts_with(sysfs_name(disk), "nvme")) {
        sysfs_list(disk, "slaves", members);
        return;
    }
    char sys[PATH_MAX];
    text_format(sys, sizeof sys, "%s/sys", system_root());
    sysfs_list(sys, "block", members);
    size_t kept = 0;
    for (size_t i = 0; i < members->count; i++) {
        if (is_nvme_path(sysfs_name(members->paths[i]), sysfs_name(disk)))
            members->paths[kept++] = members->paths[i];
        else
            free(members->paths[i]);
    }
    members->count = kept;
}

static void add_level(struct lower_devices *lower, const char *sysfs, uint32_t depth, bool metadata)
{
    struct lower_device *level = find_level(lower, sysfs);
    /* LVM often keeps a pool's data and metadata on one disk, which then counts as data. */
    if (depth > DEPTH_LIMIT || (level && (metadata || !level->metadata)))
        return;
    char disk[PATH_MAX], metadata_number[NAME_BYTES];
    sysfs_whole_disk(sysfs, disk);
    struct sysfs_list members = {0};
    list_members(disk, &members);
    if (!level) {
        lower->at = must_resize(lower->at, lower->count + 1, sizeof *lower->at);
        level = &lower->at[lower->count++];
        *level =
            (struct lower_device){must_copy(sysfs), must_copy(disk), depth, members.count == 0};
    }
    level->metadata = metadata;
    find_metadata_device(disk, metadata_number);
    for (size_t i = 0; i < members.count; i++)
        add_level(lower, members.paths[i], depth + 1,
                  metadata || holds_metadata(members.paths[i], metadata_number));
    sysfs_list_free(&members);
}

static bool is_known(const struct lower_devices *lower, const char *sysfs)
{
    for (size_t i = 0; i < lower->count; i++)
        if (strcmp(lower->at[i].disk_sysfs, sysfs) == 0)
            return true;
    for (size_t i = 0; i < lower->neighbour_count; i++)
        if (strcmp(lower->neighbours[i], sysfs) == 0)
            return true;
    return false;
}

/* Only the topmost count: what a snapshot's own volumes move may be the target's doing. */
static size_t add_neighbours_above(struct lower_devices *lower, const char *sysfs, uint32_t height)
{
    struct sysfs_list holders = {0};
    sysfs_list(sysfs, "holders", &holders);
    const size_t count = holders.count;
    for (size_t i = 0; i < count && height < DEPTH_LIMIT; i++) {
        const char *holder = holders.paths[i];
        if (is_known(lower, holder) || add_neighbours_above(lower, holder, height + 1) > 0)
            continue;
        lower->neighbours =
            must_resize(lower->neighbours, lower->neighbour_count + 1, sizeof *lower->neighbours);
        lower->neighbours[lower->neighbour_count++] = must_copy(holder);
    }
    sysfs_list_free(&holders);
    return count;
}

static void forget_neighbours(struct lower_devices *lower)
{
    while (lower->neighbour_count > 0)
        free(lower->neighbours[--lower->neighbour_count]);
}

void lower_devices_add(struct lower_devices *lower, const char *sysfs)
{
    add_level(lower, sysfs, 0, false);
    forget_neighbours(lower);
    for (size_t i = 0; i < lower->count; i++)
        if (lower->at[i].depth > 0 && !lower->at[i].metadata)
            add_neighbours_above(lower, lower->at[i].sysfs, 0);
}

void lower_devices_free(struct lower_devices *lower)
{
    for (size_t i = 0; i < lower->count; i++) {
        free(lower->at[i].sysfs);
        free(lower->at[i].disk_sysfs);
    }
    forget_neighbours(lower);
    free(lower->neighbours);
    free(lower->at);
    *lower = (struct lower_devices){0};
}

/* Only a device with a queue of requests counts the flushes that it gets. */
static bool counts_flushes(const char *disk)
{
    char cache[NAME_BYTES], stat[2 * NAME_BYTES];
    sysfs_text(disk, "queue/write_cache", cache, sizeof cache);
    sysfs_text(disk, "stat", stat, sizeof stat);
    size_t fields = 0;
    for (const char *at = stat; *at; at += strspn(at, " "), fields++)
        at += strcspn(at, " ");
    return strcmp(cache, "write back") == 0 && sysfs_has(disk, "mq") && fields >= FLUSH_FIELDS;
}

/* A parity array that lacks a member passes on no request itself: its own thread does that. */
static bool is_degraded_parity(const char *disk)
{
    return sysfs_has(disk, "md/stripe_cache_size") && sysfs_number(disk, "md/degraded", 0) > 0;
}

void lower_devices_describe(const struct lower_devices *lower, struct target *target)
{
    bool degraded_parity = false;
    target->write_back = lower->count > 0;
    for (const struct lower_device *at = lower->at; at < lower->at + lower->count; at++) {
        const char *disk = at->disk_sysfs;
        const bool mapped = sysfs_has(disk, "dm");
        target->on_volume = target->on_volume || mapped || sysfs_has(disk, "md");
        target->thin = target->thin || at->metadata;
        degraded_parity = degraded_parity || is_degraded_parity(disk);
        if (at->bottom && !at->metadata && !degraded_parity &&
            sysfs_number(disk, "queue/nr_requests", SHALLOW_REQUESTS) < SHALLOW_REQUESTS)
            target->shallow = true;
        /* Multipath makes flushes of its own, which its paths then count as writes. */
        if (at->bottom ? !at->metadata && !counts_flushes(disk) : mapped && sysfs_has(disk, "mq"))
            target->write_back = false;
    }
}

bool btrfs_members(const char *member, struct sysfs_list *members)
{
    char sys[PATH_MAX], link[NAME_BYTES];
    text_format(sys, sizeof sys, "%s/sys", system_root());
    text_format(link, sizeof link, "devices/%s", sysfs_name(member));
    struct sysfs_list filesystems = {0};
    sysfs_list(sys, "fs/btrfs", &filesystems);
    *members = (struct sysfs_list){0};
    for (size_t i = 0; i < filesystems.count && members->count == 0; i++)
        if (sysfs_has(filesystems.paths[i], link))
            sysfs_list(filesystems.paths[i], "devices", members);
    sysfs_list_free(&filesystems);
    return members->count > 0;
}
