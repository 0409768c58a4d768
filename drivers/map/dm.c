/* The map of a device-mapper volume, from the lines of its table. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/map/volume.h"
#include "drivers/sysfs.h"

#define LEGS_LIMIT 4096
#define LEAST_STAND_IN_BYTES (256 * MIB) /* a scratch file has yet to take its share of a pool */

/* One line being read. `table` and `status` are the words that are left. */
struct parser {
    struct volume *volume;
    uint64_t start_bytes, length_bytes;
    char *table, *status;
};

static bool take_number(char **words, uint64_t *number)
{
    const char *word = strsep(words, " /");
    return word && parse_count(word, number);
}

static void skip_words(char **words, uint64_t count)
{
    while (count-- > 0 && *words)
        strsep(words, " ");
}

/* "2 a b" */
static bool skip_list(char **words)
{
    uint64_t count = 0;
    const bool ok = take_number(words, &count);
    skip_words(words, count);
    return ok;
}

/* "8:16" */
static struct volume *take_device(struct volume *volume, char **words)
{
    char sysfs[PATH_MAX];
    const char *device = strsep(words, " ");
    return device && sysfs_of_block(device, sysfs) ? volume_member(volume, sysfs) : NULL;
}

/* "8:16 2048" */
static bool take_leg(struct parser *line, struct leg *leg)
{
    uint64_t sector;
    leg->member = take_device(line->volume, &line->table);
    if (!leg->member || !take_number(&line->table, &sector))
        return false;
    leg->start_bytes = sector * SYSFS_SECTOR_BYTES;
    return true;
}

/* "12/400" of the member's size */
static uint64_t take_used_bytes(char **words, const struct volume *member)
{
    uint64_t used, all;
    return take_number(words, &used) && take_number(words, &all) && used <= all && all > 0
               ? (uint64_t)((double)volume_size_bytes(member) * (double)used / (double)all)
               : 0;
}

/* Space is handed out from the start; past that, a drive may answer without reading anything. */
static struct leg stand_in(struct volume *member, uint64_t used_bytes)
{
    const uint64_t bytes =
        min_u64(max_u64(used_bytes, LEAST_STAND_IN_BYTES), volume_size_bytes(member));
    return (struct leg){member, 0, max_u64(round_down(bytes, MIB), 1)};
}

static bool add_copies(struct parser *line, const struct leg *legs, uint32_t count)
{
    const struct layout layout = {.kind = LAYOUT_MIRROR, .legs = count};
    if (count == 0 || !legs[0].member)
        return false;
    memcpy(volume_add_segment(line->volume, line->start_bytes, line->length_bytes, &layout), legs,
           count * sizeof *legs);
    return true;
}

static bool map_linear(struct parser *line)
{
    struct leg leg = {0};
    return take_leg(line, &leg) && add_copies(line, &leg, 1);
}

/* "2 128", for two legs and chunks of 128 sectors, and then the legs */
static bool map_striped(struct parser *line)
{
    uint64_t count, chunk_sectors;
    struct layout layout;
    if (!take_number(&line->table, &count) || count > LEGS_LIMIT ||
        !take_number(&line->table, &chunk_sectors) ||
        !layout_of_md("raid0", 0, (uint32_t)count, chunk_sectors * SYSFS_SECTOR_BYTES, &layout))
        return false;
    struct leg *legs =
        volume_add_segment(line->volume, line->start_bytes, line->length_bytes, &layout);
    for (uint32_t i = 0; i < layout.legs; i++)
        if (!take_leg(line, &legs[i]))
            return false;
    return true;
}

static bool map_origin(struct parser *line)
{
    const struct leg leg = {take_device(line->volume, &line->table), line->start_bytes};
    return add_copies(line, &leg, 1);
}

/* The table is never asked for, since it may hold the key. LUKS keeps its header in front. */
static bool map_crypt(struct parser *line)
{
    if (line->volume->member_count != 1)
        return false;
    struct volume *member = line->volume->members[0];
    const uint64_t size_bytes = volume_size_bytes(member);
    const struct leg leg = {member, round_down(size_bytes - line->length_bytes, MIB),
                            line->length_bytes};
    return size_bytes >= line->length_bytes && add_copies(line, &leg, 1);
}

/* "METADATA DATA ...", and the status "TRANSACTION USED/METADATA USED/DATA ..." */
static bool map_thin_pool(struct parser *line)
{
    struct volume *metadata = take_device(line->volume, &line->table);
    const struct leg leg = {take_device(line->volume, &line->table)};
    if (!metadata || !leg.member || metadata == leg.member || line->volume->segment_count > 0)
        return false;
    volume_drop_member(line->volume, metadata); /* waiting for it is part of the pool's work */
    skip_words(&line->status, 2);
    line->volume->used_bytes = take_used_bytes(&line->status, leg.member);
    return add_copies(line, &leg, 1);
}

static bool map_thin(struct parser *line)
{
    struct volume *pool = take_device(line->volume, &line->table);
    const struct leg leg = pool ? stand_in(pool, pool->used_bytes) : (struct leg){0};
    return add_copies(line, &leg, 1);
}

/* "ORIGIN CHANGES ...": a read goes to one or the other, as it does among mirrors. */
static bool map_snapshot(struct parser *line)
{
    struct volume *origin = take_device(line->volume, &line->table);
    struct volume *changes = take_device(line->volume, &line->table);
    if (!origin || !changes)
        return false;
    const struct leg legs[] = {{origin, 0, line->length_bytes},
                               stand_in(changes, take_used_bytes(&line->status, changes))};
    return add_copies(line, legs, COUNT_OF(legs));
}

/* "STATE LIST PATHS N", then for each path "8:16 A FAILURES" and N words. Keeps the live ones. */
static bool take_path_group(struct parser *line, struct leg *legs, uint32_t *count)
{
    uint64_t paths, words;
    skip_words(&line->status, 1);
    if (!skip_list(&line->status) || !take_number(&line->status, &paths) || paths > LEGS_LIMIT ||
        !take_number(&line->status, &words))
        return false;
    for (*count = 0; paths > 0; paths--) {
        legs[*count].member = take_device(line->volume, &line->status);
        if (!legs[*count].member || !line->status)
            return false;
        *count += line->status[0] == 'A';
        skip_words(&line->status, 2 + words);
    }
    return true;
}

/* Only the group in use: a read on a standby path can make an array move the disk over to it. */
static bool map_multipath(struct parser *line)
{
    uint64_t groups, current = 0;
    uint32_t count = 0;
    struct leg *legs = must_allocate(LEGS_LIMIT, sizeof *legs);
    const bool has_features = skip_list(&line->status);
    bool ok = has_features && skip_list(&line->status) && take_number(&line->status, &groups) &&
              take_number(&line->status, &current) && current <= groups;
    for (uint64_t group = 1; ok && group <= current; group++)
        ok = take_path_group(line, legs, &count);
    ok = ok && add_copies(line, legs, count);
    free(legs);
    return ok;
}

static const struct target_type {
    const char *name;
    bool (*map)(struct parser *line);
    bool needs_table;
} types[] = {
    {"linear", map_linear, true},          {"delay", map_linear, true},
    {"flakey", map_linear, true},          {"striped", map_striped, true},
    {"snapshot-origin", map_origin, true}, {"snapshot", map_snapshot, true},
    {"thin-pool", map_thin_pool, true},    {"thin", map_thin, true},
    {"multipath", map_multipath, false},   {"crypt", map_crypt, false},
};

static const struct target_type *find_type(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(types[i].name, name) == 0)
            return &types[i];
    return NULL;
}

bool dm_add_line(struct volume *volume, const struct dm_line *line, const char *status)
{
    char *table_copy = must_copy(line->parameters), *status_copy = must_copy(status);
    struct parser parser = {volume, line->start_sector * SYSFS_SECTOR_BYTES,
                            line->sectors * SYSFS_SECTOR_BYTES, table_copy, status_copy};
    const struct target_type *type = find_type(line->type);
    const bool understood = type && type->map(&parser);
    if (!understood)
        volume_unmap(volume, "strata cannot map the addresses of dm-%s", line->type);
    free(table_copy);
    free(status_copy);
    return understood;
}

/* Without root, the tools that make volumes still sign their UUIDs. */
static void guess_kind(struct volume *volume)
{
    static const char *const makers[][2] = {
        {"CRYPT-LUKS", "crypt"}, {"CRYPT-PLAIN", "crypt"}, {"mpath-", "multipath"}, {"", "dm"}};
    char uuid[160];
    size_t maker = 0;
    sysfs_text(volume->sysfs, "dm/uuid", uuid, sizeof uuid);
    while (!text_starts_with(uuid, makers[maker][0]))
        maker++;
    text_format(volume->kind, sizeof volume->kind, "%s", makers[maker][1]);
}

/* The status comes first: it names the types, and only tables that hold no key are asked for. */
void dm_describe(struct volume *volume)
{
    struct dm_lines status, table = {0};
    bool ok = dm_query(volume->sysfs, DM_STATUS, &status), needs_table = true;
    guess_kind(volume);
    for (size_t i = 0; i < status.count; i++) {
        const struct target_type *type = find_type(status.at[i].type);
        needs_table &= type && type->needs_table;
        if (i == 0 || strcmp(volume->kind, "linear") == 0)
            text_format(volume->kind, sizeof volume->kind, "%s", status.at[i].type);
    }
    ok = ok && (!needs_table || dm_query(volume->sysfs, DM_TABLE, &table));
    if (!ok || status.count == 0)
        volume_unmap(volume, "its table cannot be read (%s)",
                     ok                ? "it has none"
                     : errno == EACCES ? "that needs root"
                                       : strerror(errno));
    for (size_t i = 0; ok && i < status.count; i++) {
        struct dm_line line = status.at[i];
        line.parameters = i < table.count ? table.at[i].parameters : "";
        ok = dm_add_line(volume, &line, status.at[i].parameters);
    }
    dm_lines_free(&table);
    dm_lines_free(&status);
}
