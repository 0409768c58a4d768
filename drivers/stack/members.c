/* How the members of an array and the paths of a disk are faring. */
#include "drivers/stack/walk.h"

#include <stdlib.h>
#include <string.h>

#include "drivers/array.h"
#include "drivers/map/dm_words.h"

/* The entry of the member named `name`, among those that follow the volume's. */
static json_t *member_named(const struct walk *walk, size_t volume_index, const char *name)
{
    const uint64_t depth = entry_count(json_array_get(walk->stack, volume_index), "depth") + 1;
    for (size_t i = volume_index + 1; i < json_array_size(walk->stack); i++) {
        json_t *entry = json_array_get(walk->stack, i);
        if (entry_count(entry, "depth") == depth && strcmp(entry_name(entry), name) == 0)
            return entry;
    }
    return NULL;
}

static json_t *member_numbered(const struct walk *walk, size_t volume_index, const char *number)
{
    char directory[PATH_MAX];
    return sysfs_of_block(number, directory)
               ? member_named(walk, volume_index, sysfs_name(directory))
               : NULL;
}

static void set_state(json_t *member, enum member_state state)
{
    if (!member)
        return;
    json_put(member, "member_state", json_text(member_state_name(state)));
    if (state != MEMBER_ACTIVE)
        entry_say(member, "%s", state == MEMBER_FAILED ? "FAILED" : member_state_name(state));
}

static void mark_failed(struct walk *walk, json_t *array)
{
    json_put(array, "failed", json_true());
    entry_say(array, "FAILED");
    note_slowdown(walk, "%s has failed: it has lost too many members to give back all its data.",
                  entry_name(array));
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

static void describe_condition(struct walk *walk, json_t *array,
                               const struct array_condition *condition, bool broken)
{
    if (*condition->sync_action) { /* a level with no redundancy has neither */
        json_put(array, "degraded", json_count(condition->degraded));
        json_put(array, "sync_action", json_text(condition->sync_action));
    }
    if (condition->degraded) {
        entry_say(array, "degraded");
        note_slowdown(walk,
                      "%s is degraded: it lacks %s of its %s members, whose work falls on "
                      "the others.",
                      entry_name(array), show_count(condition->degraded).text,
                      show_count(condition->slots).text);
    }
    if (condition->activity) {
        entry_say(array, "%s", condition->activity);
        note_slowdown(walk, "%s is %s, which competes with every request.", entry_name(array),
                      condition->activity);
    }
    if (broken || is_past_redundancy(condition->level, condition->slots, condition->degraded))
        mark_failed(walk, array);
}

static void describe_md_member(struct walk *walk, const json_t *array, json_t *member,
                               const char *directory)
{
    const enum member_state state = md_member_state(directory);
    set_state(member, state);
    if (state == MEMBER_FAILED && md_member_is_journal(directory))
        note_slowdown(walk, "%s can take no writes: its journal has failed.", entry_name(array));
    if (walk->counting && member)
        entry_copy_number(member, "corrected_reads", directory, "errors", 1);
}

void describe_md_members(struct walk *walk, size_t index, const char *directory)
{
    json_t *array = json_array_get(walk->stack, index);
    char state[WORD_BYTES];
    struct sysfs_list entries;
    sysfs_list(directory, "md", &entries);
    for (size_t i = 0; i < entries.count; i++) {
        const char *name = sysfs_name(entries.paths[i]);
        if (text_starts_with(name, "dev-") &&
            !json_object_get(member_named(walk, index, name + strlen("dev-")), "member_state"))
            describe_md_member(walk, array, member_named(walk, index, name + strlen("dev-")),
                               entries.paths[i]);
    }
    sysfs_list_free(&entries);
    sysfs_text(directory, "md/array_state", state, sizeof state);
    struct array_condition condition;
    md_array_read(directory, &condition);
    describe_condition(walk, array, &condition, strcmp(state, "broken") == 0);
}

/* Each path is "8:16 A 0": its number, active or failed, and how often it has failed. */
static void describe_paths(struct walk *walk, size_t index, const struct dm_words *status)
{
    for (size_t i = 0; i + 2 < status->count; i++) {
        json_t *path = member_numbered(walk, index, status->at[i]);
        set_state(path, strcmp(status->at[i + 1], "F") == 0 ? MEMBER_FAILED : MEMBER_ACTIVE);
        if (path)
            json_put(path, "is_path", json_true());
        if (path && walk->counting)
            json_put(path, "path_failures", json_count(strtoull(status->at[i + 2], NULL, 10)));
    }
}

static void describe_dm_array(struct walk *walk, size_t index, const char *directory,
                              const struct dm_words *status)
{
    struct array_condition condition;
    struct dm_members members;
    if (!dm_array_read(directory, status, &condition, &members))
        return;
    for (uint32_t i = 0; i < condition.slots; i++)
        set_state(member_numbered(walk, index, members.at[i].number), members.at[i].state);
    describe_condition(walk, json_array_get(walk->stack, index), &condition, false);
}

/* That needs root. */
void describe_dm_members(struct walk *walk, size_t index, const char *directory)
{
    struct dm_words status;
    dm_words_read(directory, DM_STATUS, &status);
    if (strcmp(status.type, "multipath") == 0)
        describe_paths(walk, index, &status);
    else
        describe_dm_array(walk, index, directory, &status);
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
