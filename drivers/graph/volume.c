/* The layers between a filesystem and a disk: partitions, device-mapper, md and loop. */
#include "drivers/graph/builder.h"

#include <string.h>

#include "drivers/graph/array.h"

#define FLASH_PAGE_BYTES 4096

static void say_size(json_t *entry)
{
    entry_say(entry, "%s", show_bytes(entry_count(entry, "size_bytes")).text);
}

/* Flash has pages of 4 KiB or more, whatever it admits to; an array's minimum is its chunk. */
static uint64_t alignment_wanted_bytes(const char *disk)
{
    const uint64_t physical = sysfs_number(disk, "queue/physical_block_size", 0);
    const uint64_t stated = max_u64(physical, sysfs_number(disk, "queue/minimum_io_size", 0));
    const bool flash = sysfs_number(disk, "queue/rotational", 1) == 0;
    return max_u64(stated, flash ? FLASH_PAGE_BYTES : 1);
}

void describe_partition(struct builder *builder, struct node *node)
{
    json_t *entry = node->facts;
    const char *directory = node->sysfs;
    char disk[PATH_MAX];
    sysfs_whole_disk(directory, disk);
    const uint64_t start =
        entry_copy_number(entry, "start_bytes", directory, "start", SYSFS_SECTOR_BYTES);
    node->start_bytes = start;
    const uint64_t wanted = alignment_wanted_bytes(disk);
    const bool aligned = start % wanted == sysfs_number(disk, "alignment_offset", 0) % wanted;

    note_cost(builder, COST_ALIGNMENT, COST_CLEAR);
    json_put(entry, "aligned", json_boolean(aligned));
    entry_say(entry, "partition of %s at %s", show_bytes(entry_count(entry, "size_bytes")).text,
              show_bytes(start).text);
    if (aligned)
        return;
    entry_say(entry, "misaligned");
    note_slowdown(builder, COST_ALIGNMENT,
                  "%s is misaligned: it starts at byte %s, off the %s boundaries of %s, so "
                  "requests straddle them and writes may have to read first.",
                  node->label, show_count(start).text, show_bytes(wanted).text, sysfs_name(disk));
}

/* The table itself takes root and an ioctl; the tools that make volumes sign the UUID. */
static const char *dm_purpose(const char *directory)
{
    static const struct {
        const char *prefix, *purpose;
    } makers[] = {
        {"LVM-", "LVM volume"},
        {"CRYPT-VERITY", "verity volume"},
        {"CRYPT-INTEGRITY", "integrity volume"},
        {"CRYPT-", "encrypted volume"},
        {"mpath-", "multipath volume"},
        {"part", "mapped partition"},
    };
    char uuid[2 * WORD_BYTES];
    sysfs_text(directory, "dm/uuid", uuid, sizeof uuid);
    for (size_t i = 0; i < COUNT_OF(makers); i++)
        if (text_starts_with(uuid, makers[i].prefix))
            return makers[i].purpose;
    return "mapped volume";
}

/* Of a table with several types, the first that is not linear. */
static void find_dm_type(struct builder *builder, struct node *node)
{
    static const char *const makers[][2] = {
        {"CRYPT-LUKS", "crypt"}, {"CRYPT-PLAIN", "crypt"}, {"mpath-", "multipath"}, {"", "dm"}};
    char uuid[2 * WORD_BYTES];
    size_t maker = 0;
    sysfs_text(node->sysfs, "dm/uuid", uuid, sizeof uuid);
    while (!text_starts_with(uuid, makers[maker][0]))
        maker++;
    struct dm_lines status;
    if (!dm_query(node->sysfs, DM_STATUS, &status))
        note_cost(builder, COST_ARRAY, COST_UNKNOWN);
    const char *type = makers[maker][1];
    for (size_t i = 0; i < status.count; i++)
        if (i == 0 || strcmp(type, "linear") == 0)
            type = status.at[i].type;
    text_format(node->type, sizeof node->type, "%s", type);
    if (status.count > 0)
        json_put(node->facts, "type", json_text(type));
    dm_lines_free(&status);
}

void describe_dm(struct builder *builder, struct node *node)
{
    json_t *entry = node->facts;
    const char *directory = node->sysfs;
    const char *purpose = dm_purpose(directory);
    find_dm_type(builder, node);
    json_put(entry, "purpose", json_text(purpose));
    entry_copy_text(entry, "volume", directory, "dm/name");
    entry_say(entry, "%s %s", purpose, node->label);
    say_size(entry);
    note_cost(builder, COST_SUSPENDED, COST_CLEAR);
    if (sysfs_number(directory, "dm/suspended", 0)) {
        json_put(entry, "suspended", json_true());
        entry_say(entry, "suspended");
        note_slowdown(builder, COST_SUSPENDED,
                      "%s is suspended: every request waits for dmsetup resume.", node->label);
    }
}

void describe_md(struct node *node)
{
    json_t *entry = node->facts;
    const char *directory = node->sysfs;
    const char *level = entry_copy_text(entry, "level", directory, "md/level");
    const uint64_t members = entry_copy_number(entry, "members", directory, "md/raid_disks", 1);
    const uint64_t chunk_bytes =
        entry_copy_number(entry, "chunk_bytes", directory, "md/chunk_size", 1);
    entry_copy_number(entry, "stripe_cache_entries", directory, "md/stripe_cache_size", 1);
    entry_copy_text(entry, "consistency_policy", directory, "md/consistency_policy");
    md_array_read(directory, &node->array);
    text_format(node->type, sizeof node->type, "%s", *level ? level : "md");

    entry_say(entry, "%s", strcmp(node->label, node->name) != 0 ? node->label : "");
    if (*level)
        entry_say(entry, "%s of %s", level, show_count(members).text);
    else
        entry_say(entry, "inactive array");
    if (chunk_bytes)
        entry_say(entry, "%s chunks", show_bytes(chunk_bytes).text);
    say_size(entry);
}

void describe_loop(struct node *node)
{
    json_t *entry = node->facts;
    const char *directory = node->sysfs;
    const bool direct = sysfs_number(directory, "loop/dio", 0) != 0;
    const char *file = entry_copy_text(entry, "backing_file", directory, "loop/backing_file");
    node->start_bytes = entry_copy_number(entry, "start_bytes", directory, "loop/offset", 1);
    node->buffered = !direct;
    text_format(node->type, sizeof node->type, "loop");
    json_put(entry, "direct_io", json_boolean(direct));
    entry_say(entry, "%s loop over %s", direct ? "direct" : "cached", sysfs_name(file));
    say_size(entry);
}
