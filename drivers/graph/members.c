/* What part each member of a volume plays, and how the members and the volume are faring. */
#include "drivers/graph/builder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "drivers/graph/array.h"

static void set_state(struct edge *edge, int slot, enum member_state state)
{
    if (!edge)
        return;
    edge->stated = true;
    edge->slot = slot;
    edge->state = state;
}

static void set_role(struct edge *edge, enum edge_role role)
{
    if (edge)
        edge->role = role;
}

/* How many members a level can always do without; RAID10 may survive more, by luck. */
static bool is_past_redundancy(const char *level, uint64_t members, uint64_t missing)
{
    if (strcmp(level, "raid4") == 0 || text_starts_with(level, "raid5"))
        return missing > 1;
    if (text_starts_with(level, "raid6"))
        return missing > 2;
    return missing > 0 && missing >= members;
}

static void describe_condition(struct builder *builder, struct node *node)
{
    struct array_condition *array = &node->array;
    json_t *entry = node->facts;
    note_cost(builder, COST_ARRAY, COST_CLEAR);
    if (*array->sync_action) { /* a level with no redundancy has neither */
        json_put(entry, "degraded", json_count(array->degraded));
        json_put(entry, "sync_action", json_text(array->sync_action));
    }
    if (array->degraded)
        entry_say(entry, "degraded");
    if (array->activity) {
        entry_say(entry, "%s", array->activity);
        if (isfinite(array->progress)) {
            json_put(entry, "sync_progress", json_decimal(array->progress));
            entry_say(entry, "%.0f%% done", floor(100 * array->progress));
        }
        note_slowdown(builder, COST_ARRAY, "%s is %s, which competes with every request.",
                      node->label, array->activity);
    }
    array->failed |= is_past_redundancy(array->level, array->slots, array->degraded);
    if (array->failed) {
        json_put(entry, "failed", json_true());
        entry_say(entry, "FAILED");
    }
}

void describe_md_members(struct builder *builder, struct node *array)
{
    char member[PATH_MAX], state[WORD_BYTES];
    for (size_t i = 0; i < array->below.count; i++) {
        struct edge *edge = array->below.at[i];
        text_format(member, sizeof member, "%s/md/dev-%s", array->sysfs, edge->lower->name);
        if (!sysfs_has(member, "."))
            continue;
        set_state(edge, md_member_slot(member), md_member_state(member));
        edge->errors = sysfs_number(member, "errors", 0);
        edge->bad_bytes = edge->state == MEMBER_FAILED ? 0 : md_member_bad_bytes(member);
        edge->role = md_member_is_journal(member) ? ROLE_JOURNAL : ROLE_DATA;
    }
    sysfs_text(array->sysfs, "md/array_state", state, sizeof state);
    array->array.failed = strcmp(state, "broken") == 0;
    describe_condition(builder, array);
}

/* Each path is "8:16 A 0": its number, active or failed, and how often it has failed. */
static void describe_paths(struct builder *builder, struct node *volume,
                           const struct dm_words *status)
{
    note_cost(builder, COST_PATHS, COST_CLEAR);
    for (size_t i = 0; i + 2 < status->count; i++) {
        struct edge *path = edge_numbered(volume, status->at[i]);
        set_state(path, -1, strcmp(status->at[i + 1], "F") == 0 ? MEMBER_FAILED : MEMBER_ACTIVE);
        set_role(path, ROLE_PATH);
        if (path)
            path->errors = strtoull(status->at[i + 2], NULL, 10);
    }
}

static void describe_dm_array(struct builder *builder, struct node *volume,
                              const struct dm_words *status)
{
    struct dm_members members;
    if (!dm_array_read(volume->sysfs, status, &volume->array, &members))
        return;
    for (uint32_t i = 0; i < volume->array.slots; i++)
        set_state(edge_numbered(volume, members.at[i].number), (int)i, members.at[i].state);
    const char *level = *volume->array.level ? volume->array.level : volume->type;
    json_put(volume->facts, "level", json_text(level));
    json_put(volume->facts, "members", json_count(volume->array.slots));
    entry_say(volume->facts, "%s of %s", level, show_count(volume->array.slots).text);
    describe_condition(builder, volume);
}

/* These tables name their metadata device first. LVM's marks serve where none can be read. */
static void find_metadata(struct node *volume)
{
    static const char *const types[] = {"thin-pool", "cache", "era", "clone"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(volume->type, types[i]) != 0)
            continue;
        struct dm_words table;
        dm_words_read(volume->sysfs, DM_TABLE, &table);
        set_role(edge_numbered(volume, dm_word(&table, 0)), ROLE_METADATA);
        dm_words_free(&table);
    }
    for (size_t i = 0; i < volume->below.count; i++) {
        char uuid[2 * WORD_BYTES];
        sysfs_text(volume->below.at[i]->lower->sysfs, "dm/uuid", uuid, sizeof uuid);
        const char *suffix = text_starts_with(uuid, "LVM-") ? strrchr(uuid, '-') : "";
        if (strcmp(suffix, "-tmeta") == 0 || strcmp(suffix, "-cmeta") == 0)
            volume->below.at[i]->role = ROLE_METADATA;
    }
}

/* LVM moves the origin's data to NAME-real, and keeps a snapshot's changes in NAME-cow. */
static void describe_snapshot(struct node *volume)
{
    const struct node *origin = NULL;
    bool has_changes = false;
    EACH_EDGE (edge, volume->below) {
        const struct node *member = edge->lower;
        has_changes |= member->internal && text_ends_with(member->label, "-cow");
        origin = member->internal && text_ends_with(member->label, "-real") ? member : origin;
    }
    if (!origin && strcmp(volume->type, "snapshot") == 0) {
        struct dm_words table;
        dm_words_read(volume->sysfs, DM_TABLE, &table);
        const struct edge *first = edge_numbered(volume, dm_word(&table, 0));
        origin = first ? first->lower : NULL;
        dm_words_free(&table);
    } else if (!has_changes) {
        return;
    }
    if (!origin)
        return;
    const size_t length =
        strlen(origin->label) - (text_ends_with(origin->label, "-real") ? strlen("-real") : 0);
    json_put(volume->facts, "snapshot_of", json_textf("%.*s", (int)length, origin->label));
    entry_say(volume->facts, "snapshot of %.*s", (int)length, origin->label);
}

void describe_dm_members(struct builder *builder, struct node *volume)
{
    struct dm_words status;
    dm_words_read(volume->sysfs, DM_STATUS, &status);
    if (strcmp(status.type, "multipath") == 0)
        describe_paths(builder, volume, &status);
    else
        describe_dm_array(builder, volume, &status);
    find_metadata(volume);
    describe_snapshot(volume);
    describe_space(builder, volume, &status);
    dm_words_free(&status);
}

/* The kernel hides the paths of a namespace behind one node, whose subsystem lists controllers. */
void describe_nvme_paths(json_t *entry, const char *device)
{
    struct sysfs_list entries = {0};
    uint64_t paths = 0, live = 0;
    if (text_starts_with(sysfs_name(device), "nvme-subsys"))
        sysfs_list(device, ".", &entries);
    for (size_t i = 0; i < entries.count; i++) {
        char state[WORD_BYTES];
        if (!sysfs_has(entries.paths[i], "transport"))
            continue;
        paths++;
        sysfs_text(entries.paths[i], "state", state, sizeof state);
        live += strcmp(state, "live") == 0;
    }
    sysfs_list_free(&entries);
    if (paths > 0)
        json_put(entry, "live_paths", json_count(live));
    if (paths > 1)
        entry_say(entry, "%s of %s paths live", show_count(live).text, show_count(paths).text);
}
