/* Identity, attachment and shape: three ways to know a device again. */
#include "drivers/graph/identity.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "drivers/map/dm_query.h"
#include "drivers/os/sysfs.h"

#define FACT_BYTES 256

/* Firmware that has no number to give gives zeros. */
static bool is_number(const char *text)
{
    return text[strspn(text, "0-: ")] != '\0';
}

/* A USB bridge gives its own serial number, whichever disk is in it. */
static const char *disk_identity(const struct node *disk, struct arena *arena)
{
    char wwid[FACT_BYTES];
    if (!sysfs_text(disk->sysfs, "wwid", wwid, sizeof wwid))
        sysfs_text(disk->sysfs, "device/wwid", wwid, sizeof wwid);
    const char *dot = strchr(wwid, '.');
    const bool has_wwid = is_number(dot ? dot + 1 : wwid) && !text_starts_with(wwid, "t10.");
    if (strstr(disk->sysfs + strlen(system_root()), "/usb") ||
        !(has_wwid || is_number(disk->serial)))
        return "";
    return arena_format(arena, "serial %s%s%s", disk->serial, has_wwid ? ", " : "",
                        has_wwid ? wwid : "");
}

typedef const char *describer(const struct node *node, struct arena *arena);

static uint64_t digest_add(uint64_t digest, const char *text)
{
    do
        digest = mix64(digest + GOLDEN_GAMMA + (uint8_t)*text);
    while (*text++);
    return digest;
}

/* Other tables may hold a key, or change while the volume stays the same. */
static bool has_plain_table(const struct dm_lines *status)
{
    static const char *const plain[] = {"linear", "striped", "thin", "snapshot", "delay",
                                        "flakey", "error",   "zero", NULL};
    for (size_t i = 0; i < status->count; i++)
        if (!text_is_among(status->at[i].type, plain))
            return false;
    return true;
}

/* Which part of which device it maps. The devices' numbers move, and so are left out. */
static uint64_t table_digest(const struct node *volume, describer *of_lower, struct arena *arena)
{
    struct dm_lines lines;
    uint64_t digest = digest_add(0, volume->type);
    const bool plain = dm_query(volume->sysfs, DM_STATUS, &lines) && has_plain_table(&lines);
    dm_lines_free(&lines);
    if (!plain || !dm_query(volume->sysfs, DM_TABLE, &lines))
        return digest;
    for (const struct dm_line *line = lines.at; line < lines.at + lines.count; line++) {
        char *rest = arena_copy(arena, line->parameters);
        digest = digest_add(digest + line->sectors, line->type);
        for (const char *word; (word = strsep(&rest, " "));) {
            const struct edge *edge = edge_numbered(volume, word);
            digest = digest_add(digest, edge ? of_lower(edge->lower, arena) : word);
        }
    }
    dm_lines_free(&lines);
    return digest;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* In an order that their names have no part in. "" unless each of them is known. */
static const char *list_lowers(const struct node *volume, describer *of_lower, struct arena *arena)
{
    const char **lowers = arena_allocate(arena, volume->below.count + 1, sizeof *lowers);
    struct text *list = arena_text(arena);
    EACH_EDGE (edge, volume->below)
        if (!*(lowers[edge_index] = of_lower(edge->lower, arena)))
            return "";
    qsort((void *)lowers, volume->below.count, sizeof *lowers, by_text);
    for (size_t i = 0; i < volume->below.count; i++)
        text_add_item(list, "%s", lowers[i]);
    return text_string(list);
}

/* A volume that is named by hand may be on another disk the next time, or another part of it. */
static const char *by_what_is_under(const struct node *volume, describer *of_lower,
                                    struct arena *arena)
{
    const char *lowers = list_lowers(volume, of_lower, arena);
    return *lowers ? arena_format(arena, "%s (table %016" PRIx64 ") on %s", volume->label,
                                  table_digest(volume, of_lower, arena), lowers)
                   : "";
}

static bool read_lasting_uuid(const struct node *volume, char uuid[FACT_BYTES])
{
    sysfs_text(volume->sysfs, "dm/uuid", uuid, FACT_BYTES);
    return text_starts_with(uuid, "LVM-") || text_starts_with(uuid, "mpath-") ||
           text_starts_with(uuid, "CRYPT-LUKS");
}

static const char *mapped_identity(const struct node *volume, struct arena *arena)
{
    char uuid[FACT_BYTES];
    return read_lasting_uuid(volume, uuid) ? arena_copy(arena, uuid)
                                           : by_what_is_under(volume, node_identity, arena);
}

static const char *of_part(const struct node *node, const char *whole, struct arena *arena)
{
    return *whole && node != node->whole
               ? arena_format(arena, "%s, from byte %" PRIu64, whole, node->start_bytes)
               : whole;
}

const char *node_identity(const struct node *node, struct arena *arena)
{
    const struct node *whole = node->whole;
    const char *identity = "";
    char uuid[FACT_BYTES];
    if (whole->kind == NODE_DISK && *whole->sysfs)
        identity = disk_identity(whole, arena);
    else if (whole->kind == NODE_DM)
        identity = mapped_identity(whole, arena);
    else if (whole->kind == NODE_MD && sysfs_text(whole->sysfs, "md/uuid", uuid, sizeof uuid) &&
             is_number(uuid))
        identity = arena_format(arena, "md %s", uuid);
    return of_part(node, identity, arena);
}

bool node_identity_is_shared(const struct node *node)
{
    const struct node *whole = node->whole;
    char uuid[FACT_BYTES];
    bool shared = whole->other_path_count > 0;
    if (whole->kind == NODE_DM && !read_lasting_uuid(whole, uuid))
        EACH_EDGE (edge, whole->below)
            shared |= node_identity_is_shared(edge->lower);
    return shared;
}

/* These can be given another medium without the kernel's counting a new disk. Else "". */
static const char *changeable_kind(const struct node *disk)
{
    static const char *const kinds[] = {"nbd", "zram", "drbd"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_starts_with(disk->name, kinds[i]))
            return kinds[i];
    return sysfs_number(disk->sysfs, "removable", 0) ? "removable" : "";
}

/* "" if it is over a device, whose name proves nothing, or over a file that is gone. */
static const char *loop_file(const struct node *loop, struct arena *arena)
{
    char file[PATH_MAX];
    struct stat status;
    return sysfs_text(loop->sysfs, "loop/backing_file", file, sizeof file) &&
                   stat(file, &status) == 0 && S_ISREG(status.st_mode)
               ? arena_copy(arena, file)
               : "";
}

const char *file_attachment(const char *path, struct arena *arena)
{
    struct stat status;
    struct statvfs filesystem;
    if (stat(path, &status) != 0 || statvfs(path, &filesystem) != 0)
        return "";
    return arena_format(arena, "inode %ju of filesystem %jx", (uintmax_t)status.st_ino,
                        (uintmax_t)filesystem.f_fsid);
}

static const char *disk_attachment(const struct node *disk, struct arena *arena)
{
    char random[PATH_MAX], boot[FACT_BYTES];
    text_format(random, sizeof random, "%s/proc/sys/kernel/random", system_root());
    const uint64_t sequence = sysfs_number(disk->sysfs, "diskseq", 0);
    if (sequence == 0 || *changeable_kind(disk) ||
        !sysfs_text(random, "boot_id", boot, sizeof boot))
        return "";
    return arena_format(arena, "disk %" PRIu64 " of boot %s", sequence, boot);
}

static const char *loop_attachment(const struct node *loop, struct arena *arena)
{
    const char *file = loop_file(loop, arena);
    const char *under = *file ? file_attachment(file, arena) : disk_attachment(loop, arena);
    return *under
               ? arena_format(arena, "%s, %s, from byte %" PRIu64, under, file, loop->start_bytes)
               : "";
}

/* An array that is stopped may leave its device, for the next to be built in. */
static const char *array_attachment(const struct node *array, struct arena *arena)
{
    const char *members = list_lowers(array, node_attachment, arena);
    return *members ? arena_format(arena, "%s on %s", array->type, members) : "";
}

const char *node_attachment(const struct node *node, struct arena *arena)
{
    const struct node *whole = node->whole;
    return of_part(node,
                   whole->kind == NODE_DM     ? by_what_is_under(whole, node_attachment, arena)
                   : whole->kind == NODE_MD   ? array_attachment(whole, arena)
                   : whole->kind == NODE_LOOP ? loop_attachment(whole, arena)
                                              : disk_attachment(whole, arena),
                   arena);
}

static const char *whole_shape(const struct node *whole, struct arena *arena)
{
    if (whole->kind == NODE_DM)
        return by_what_is_under(whole, node_shape, arena);
    if (whole->kind == NODE_LOOP)
        return arena_format(arena, "loop [%s] at %" PRIu64, loop_file(whole, arena),
                            whole->start_bytes);
    if (*whole->type)
        return arena_format(arena, "%s on %s", whole->type, list_lowers(whole, node_shape, arena));
    return arena_format(arena, "disk [%s] [%s] [%s]", changeable_kind(whole), whole->model,
                        node_identity(whole, arena));
}

const char *node_shape(const struct node *node, struct arena *arena)
{
    return of_part(node, whole_shape(node->whole, arena), arena);
}

const char *target_identity(const struct target *target, struct arena *arena)
{
    const struct node *block = target_graph(target)->block;
    return target->kind == TARGET_DISK && block ? node_identity(block, arena) : "";
}
