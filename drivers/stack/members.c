/* How the members of an array and the paths of a disk are faring. */
#include "drivers/stack/walk.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "drivers/map/dm_query.h"

#define WORDS_LIMIT 600 /* dm-raid has up to 253 members, of two devices each */

struct words {
    char *text;
    size_t count;
    const char *at[WORDS_LIMIT];
};

static void split_words(const char *line, struct words *words)
{
    char *rest = NULL;
    words->text = must_copy(line);
    words->count = 0;
    for (const char *word = strtok_r(words->text, " ", &rest); word && words->count < WORDS_LIMIT;
         word = strtok_r(NULL, " ", &rest))
        words->at[words->count++] = word;
}

static const char *word_at(const struct words *words, size_t index)
{
    return index < words->count ? words->at[index] : "";
}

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
    char numbers[PATH_MAX], directory[PATH_MAX];
    text_format(numbers, sizeof numbers, "%s/sys/dev/block", system_root());
    return strchr(number, ':') && sysfs_resolve(numbers, number, directory)
               ? member_named(walk, volume_index, sysfs_name(directory))
               : NULL;
}

static void set_state(json_t *member, const char *state)
{
    if (!member)
        return;
    json_put(member, "member_state", json_text(state));
    if (strcmp(state, "active") != 0)
        entry_say(member, "%s", strcmp(state, "failed") == 0 ? "FAILED" : state);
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

static void describe_md_member(const struct walk *walk, json_t *member, const char *directory)
{
    char state[WORD_BYTES];
    sysfs_text(directory, "state", state, sizeof state);
    const bool has_slot = sysfs_number(directory, "slot", UINT64_MAX) != UINT64_MAX;
    set_state(member, strstr(state, "faulty")    ? "failed"
                      : strstr(state, "journal") ? "journal"
                      : !strstr(state, "spare")  ? "active"
                      : has_slot                 ? "rebuilding"
                                                 : "spare");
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
            describe_md_member(walk, member_named(walk, index, name + strlen("dev-")),
                               entries.paths[i]);
    }
    sysfs_list_free(&entries);
    sysfs_text(directory, "md/array_state", state, sizeof state);
    if (strcmp(state, "broken") == 0 ||
        is_past_redundancy(json_get_text(array, "level"), entry_count(array, "members"),
                           entry_count(array, "degraded")))
        mark_failed(walk, array);
}

/* Each path is "8:16 A 0": its number, active or failed, and how often it has failed. */
static void describe_paths(struct walk *walk, size_t index, const struct words *status)
{
    for (size_t i = 0; i + 2 < status->count; i++) {
        json_t *path = member_numbered(walk, index, status->at[i]);
        set_state(path, strcmp(status->at[i + 1], "F") == 0 ? "failed" : "active");
        if (path)
            json_put(path, "is_path", json_true());
        if (path && walk->counting)
            json_put(path, "path_failures", json_count(strtoull(status->at[i + 2], NULL, 10)));
    }
}

/* `health` has a letter for each member: A if it is in step, a if it is catching up. */
static uint64_t describe_health(struct walk *walk, size_t index, const char *health,
                                const struct words *devices, size_t first, size_t step)
{
    uint64_t missing = 0;
    for (size_t i = 0; health[i]; i++) {
        const bool failed = health[i] != 'A' && health[i] != 'a';
        missing += failed;
        set_state(member_numbered(walk, index, word_at(devices, first + i * step)),
                  failed ? "failed" : "active");
    }
    json_t *volume = json_array_get(walk->stack, index);
    json_put(volume, "degraded", json_count(missing));
    if (missing)
        entry_say(volume, "degraded");
    return missing;
}

/* The status is "LEVEL COUNT HEALTH ..."; the table ends in each member's metadata and data. */
static void describe_dm_raid(struct walk *walk, size_t index, const char *directory,
                             const struct words *status)
{
    const char *health = word_at(status, 2);
    struct dm_lines lines;
    struct words table;
    split_words(dm_query(directory, DM_TABLE, &lines) && lines.count ? lines.at->parameters : "",
                &table);
    const size_t first = table.count - (size_t)min_u64(table.count, 2 * strlen(health)) + 1;
    const uint64_t missing = describe_health(walk, index, health, &table, first, 2);
    if (is_past_redundancy(word_at(status, 0), strlen(health), missing))
        mark_failed(walk, json_array_get(walk->stack, index));
    free(table.text);
    dm_lines_free(&lines);
}

/* That needs root. Only a volume of one line can be any of these. */
void describe_dm_members(struct walk *walk, size_t index, const char *directory)
{
    struct dm_lines lines;
    if (!dm_query(directory, DM_STATUS, &lines))
        return;
    const char *type = lines.count == 1 ? lines.at->type : "";
    struct words status;
    split_words(*type ? lines.at->parameters : "", &status);
    if (strcmp(type, "multipath") == 0)
        describe_paths(walk, index, &status);
    else if (strcmp(type, "raid") == 0)
        describe_dm_raid(walk, index, directory, &status);
    else if (strcmp(type, "mirror") == 0) /* "COUNT DEVICE... RATIO 1 HEALTH" */
        describe_health(walk, index, word_at(&status, strtoul(word_at(&status, 0), NULL, 10) + 3),
                        &status, 1, 1);
    free(status.text);
    dm_lines_free(&lines);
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
