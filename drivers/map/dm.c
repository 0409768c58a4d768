/* The map of a device-mapper volume, from the lines of its table. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/units.h"
#include "drivers/map/address_map.h"
#include "drivers/os/sysfs.h"

#define LEGS_LIMIT 4096
#define LEAST_STAND_IN_BYTES (256 * MIB) /* a scratch file has yet to take its share of a pool */

/* One line being read. `table` and `status` are the words that are left. */
struct table_line {
    struct address_map *map;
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
static const struct node *take_device(const struct address_map *map, char **words)
{
    const char *number = strsep(words, " ");
    const struct edge *edge = number ? edge_numbered(map->node->whole, number) : NULL;
    return edge ? edge->lower : NULL;
}

/* "8:16 2048" */
static bool take_leg(struct table_line *line, struct leg *leg)
{
    uint64_t sector;
    leg->member = take_device(line->map, &line->table);
    if (!leg->member || !take_number(&line->table, &sector))
        return false;
    leg->start_bytes = sector * SYSFS_SECTOR_BYTES;
    return true;
}

/* "12/400" of the member's size */
static uint64_t take_used_bytes(char **words, const struct node *member)
{
    uint64_t used, all;
    return take_number(words, &used) && take_number(words, &all) && used <= all && all > 0
               ? (uint64_t)((double)member->size_bytes * (double)used / (double)all)
               : 0;
}

/* Space is handed out from the start; past that, a drive may answer without reading anything. */
static struct leg stand_in(const struct node *member, uint64_t used_bytes)
{
    const uint64_t bytes = min_u64(max_u64(used_bytes, LEAST_STAND_IN_BYTES), member->size_bytes);
    return (struct leg){member, 0, max_u64(round_down(bytes, MIB), 1)};
}

static bool add_copies(struct table_line *line, const struct leg *legs, uint32_t count)
{
    const struct stripe_layout layout = {.kind = LAYOUT_MIRROR, .legs = count};
    if (count == 0 || !legs[0].member)
        return false;
    memcpy(map_add_segment(line->map, line->start_bytes, line->length_bytes, &layout), legs,
           count * sizeof *legs);
    return true;
}

static bool map_linear(struct table_line *line)
{
    struct leg leg = {0};
    return take_leg(line, &leg) && add_copies(line, &leg, 1);
}

/* "2 128", for two legs and chunks of 128 sectors, and then the legs */
static bool map_striped(struct table_line *line)
{
    uint64_t count, chunk_sectors;
    struct stripe_layout layout;
    if (!take_number(&line->table, &count) || count > LEGS_LIMIT ||
        !take_number(&line->table, &chunk_sectors) ||
        !layout_of_md("raid0", 0, (uint32_t)count, chunk_sectors * SYSFS_SECTOR_BYTES, &layout))
        return false;
    struct leg *legs = map_add_segment(line->map, line->start_bytes, line->length_bytes, &layout);
    for (uint32_t i = 0; i < layout.legs; i++)
        if (!take_leg(line, &legs[i]))
            return false;
    return true;
}

static bool map_origin(struct table_line *line)
{
    const struct leg leg = {take_device(line->map, &line->table), line->start_bytes};
    return add_copies(line, &leg, 1);
}

/* The table is never asked for, since it may hold the key. LUKS keeps its header in front. */
static bool map_crypt(struct table_line *line)
{
    const struct edges *below = &line->map->node->whole->below;
    if (below->count != 1)
        return false;
    const struct node *member = below->at[0]->lower;
    const uint64_t size_bytes = member->size_bytes;
    const struct leg leg = {member, round_down(size_bytes - line->length_bytes, MIB),
                            line->length_bytes};
    return size_bytes >= line->length_bytes && add_copies(line, &leg, 1);
}

/* "METADATA DATA ...", and the status "TRANSACTION USED/METADATA USED/DATA ..." */
static bool map_thin_pool(struct table_line *line)
{
    const struct node *metadata = take_device(line->map, &line->table);
    const struct leg leg = {take_device(line->map, &line->table)};
    if (!metadata || !leg.member || metadata == leg.member || line->map->segment_count > 0)
        return false;
    skip_words(&line->status, 2);
    line->map->used_bytes = take_used_bytes(&line->status, leg.member);
    return add_copies(line, &leg, 1);
}

static bool map_thin(struct table_line *line)
{
    const struct node *pool = take_device(line->map, &line->table);
    if (!pool)
        return false;
    struct address_map pool_map = map_read(pool);
    const struct leg leg = stand_in(pool, pool_map.used_bytes);
    map_free(&pool_map);
    return add_copies(line, &leg, 1);
}

/* "ORIGIN CHANGES ...": a read goes to one or the other, as it does among mirrors. */
static bool map_snapshot(struct table_line *line)
{
    const struct node *origin = take_device(line->map, &line->table);
    const struct node *changes = take_device(line->map, &line->table);
    if (!origin || !changes)
        return false;
    const struct leg legs[] = {{origin, 0, line->length_bytes},
                               stand_in(changes, take_used_bytes(&line->status, changes))};
    return add_copies(line, legs, COUNT_OF(legs));
}

/* "STATE LIST PATHS N", then for each path "8:16 A FAILURES" and N words. Keeps the live ones. */
static bool take_path_group(struct table_line *line, struct leg *legs, uint32_t *count)
{
    uint64_t paths, words;
    skip_words(&line->status, 1);
    if (!skip_list(&line->status) || !take_number(&line->status, &paths) || paths > LEGS_LIMIT ||
        !take_number(&line->status, &words))
        return false;
    for (*count = 0; paths > 0; paths--) {
        legs[*count].member = take_device(line->map, &line->status);
        if (!legs[*count].member || !line->status)
            return false;
        *count += line->status[0] == 'A';
        skip_words(&line->status, 2 + words);
    }
    return true;
}

/* Only the group in use: a read on a standby path can make an array move the disk over to it. */
static bool map_multipath(struct table_line *line)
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
    bool (*map)(struct table_line *line);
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

bool map_add_dm_line(struct address_map *map, const struct dm_line *line, const char *status)
{
    char *table_copy = must_copy(line->parameters), *status_copy = must_copy(status);
    struct table_line parser = {map, line->start_sector * SYSFS_SECTOR_BYTES,
                                line->sectors * SYSFS_SECTOR_BYTES, table_copy, status_copy};
    const struct target_type *type = find_type(line->type);
    const bool understood = type && type->map(&parser);
    if (!understood)
        map_drop(map, "strata cannot map the addresses of dm-%s", line->type);
    free(table_copy);
    free(status_copy);
    return understood;
}

/* The status comes first: it names the types, and only tables that hold no key are asked for. */
void map_read_dm(struct address_map *map)
{
    struct dm_lines status, table = {0};
    bool ok = dm_query(map->node->whole->sysfs, DM_STATUS, &status), needs_table = true;
    for (size_t i = 0; i < status.count; i++) {
        const struct target_type *type = find_type(status.at[i].type);
        needs_table &= type && type->needs_table;
    }
    ok = ok && (!needs_table || dm_query(map->node->whole->sysfs, DM_TABLE, &table));
    if (!ok || status.count == 0)
        map_drop(map, "its table cannot be read (%s)",
                 ok                ? "it has none"
                 : errno == EACCES ? "that needs root"
                                   : strerror(errno));
    for (size_t i = 0; ok && i < status.count; i++) {
        struct dm_line line = status.at[i];
        line.parameters = i < table.count ? table.at[i].parameters : "";
        ok = map_add_dm_line(map, &line, status.at[i].parameters);
    }
    dm_lines_free(&table);
    dm_lines_free(&status);
}
