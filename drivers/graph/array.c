/* Reads the state of an array and of its members: md's from sysfs, dm's from its status. */
#include "drivers/graph/array.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/graph/array_action.h"

#define LINE_BYTES 128

const char *member_state_name(enum member_state state)
{
    static const char *const names[] = {"active", "rebuilding", "failed", "spare", "journal"};
    return names[state];
}

bool array_has_parity(const struct array_condition *array)
{
    return text_starts_with(array->level, "raid") && array->level[4] >= '4' &&
           array->level[4] <= '6';
}

double share_done(const char *completed)
{
    const char *slash = strchr(completed, '/');
    return slash ? strtod(completed, NULL) / strtod(slash + 1, NULL) : NAN;
}

void array_set_action(struct array_condition *condition, const char *action, const char *completed)
{
    static const char *const words[][2] = {
        {"recover", "rebuilding"},  {"resync", "resynchronising"}, {"reshape", "reshaping"},
        {"check", "being checked"}, {"repair", "being repaired"},
    };
    text_format(condition->sync_action, sizeof condition->sync_action, "%s", action);
    condition->progress = share_done(completed);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(action, words[i][0]) == 0)
            condition->activity = words[i][1];
}

bool md_array_read(const char *directory, struct array_condition *condition)
{
    *condition = (struct array_condition){0};
    if (!sysfs_has(directory, "md"))
        return false;
    char action[LINE_BYTES], completed[LINE_BYTES];
    condition->slots = (uint32_t)sysfs_number(directory, "md/raid_disks", 0);
    condition->degraded = (uint32_t)sysfs_number(directory, "md/degraded", 0);
    condition->chunk_bytes = sysfs_number(directory, "md/chunk_size", 0);
    condition->layout = sysfs_number(directory, "md/layout", 0);
    condition->stripe_cache_entries = sysfs_number(directory, "md/stripe_cache_size", 0);
    sysfs_text(directory, "md/level", condition->level, sizeof condition->level);
    sysfs_text(directory, "md/sync_action", action, sizeof action);
    sysfs_text(directory, "md/sync_completed", completed, sizeof completed);
    array_set_action(condition, action, completed);
    /* A resync or a repair counts mismatches too, but mends them. */
    sysfs_text(directory, "md/last_sync_action", action, sizeof action);
    condition->checked = strcmp(action, "check") == 0;
    if (condition->checked)
        condition->mismatched_sectors = sysfs_number(directory, "md/mismatch_cnt", 0);
    return true;
}

struct array_action array_read_action(const struct node *array)
{
    struct array_condition now = {0};
    if (array->kind == NODE_DM) {
        struct dm_words status;
        struct dm_members members;
        dm_words_read(array->sysfs, DM_STATUS, &status);
        dm_array_read(array->sysfs, &status, &now, &members);
        dm_words_free(&status);
    } else {
        char action[LINE_BYTES];
        sysfs_text(array->sysfs, "md/sync_action", action, sizeof action);
        array_set_action(&now, action, "");
    }
    struct array_action action;
    text_format(action.word, sizeof action.word, "%s", now.activity ? now.sync_action : "");
    return action;
}

/* The number after `skip` words; 0 if there is none. */
static double number_after(const char *line, size_t skip)
{
    for (; skip > 0 && strchr(line, ' '); skip--)
        line = strchr(line, ' ') + 1;
    return strtod(line, NULL);
}

/* schedstat is exact, but not every kernel has it; stat counts in ticks. */
static double thread_ns(const char *thread)
{
    char line[8 * LINE_BYTES];
    if (sysfs_text(thread, "schedstat", line, sizeof line))
        return number_after(line, 0);
    if (!sysfs_text(thread, "stat", line, sizeof line))
        return NAN;
    return (number_after(line, 13) + number_after(line, 14)) * 1e9 / (double)sysconf(_SC_CLK_TCK);
}

double md_read_thread_ns(const struct node *array)
{
    char root[PATH_MAX], wanted[LINE_BYTES], name[LINE_BYTES];
    struct sysfs_list processes = {0};
    double ns = NAN;
    text_format(root, sizeof root, "%s/", system_root());
    text_format(wanted, sizeof wanted, "%s_%s", array->name, array->array.level);
    sysfs_list(root, "proc", &processes);
    for (size_t i = 0; i < processes.count; i++)
        if (sysfs_text(processes.paths[i], "comm", name, sizeof name) && strcmp(name, wanted) == 0)
            ns = thread_ns(processes.paths[i]);
    sysfs_list_free(&processes);
    return ns;
}

int md_member_slot(const char *member)
{
    char text[LINE_BYTES];
    sysfs_text(member, "slot", text, sizeof text);
    return isdigit((uint8_t)*text) ? (int)strtol(text, NULL, 10) : -1;
}

bool md_member_is_journal(const char *member)
{
    char state[LINE_BYTES];
    sysfs_text(member, "state", state, sizeof state);
    return strstr(state, "journal") != NULL;
}

/* Each line is a first sector and a count. */
uint64_t md_member_bad_bytes(const char *member)
{
    char path[PATH_MAX], line[LINE_BYTES];
    uint64_t sectors = 0;
    text_format(path, sizeof path, "%s/bad_blocks", member);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    while (fgets(line, sizeof line, file))
        sectors += strchr(line, ' ') ? strtoull(strchr(line, ' '), NULL, 10) : 0;
    fclose(file);
    return sectors * SYSFS_SECTOR_BYTES;
}

enum member_state md_member_state(const char *member)
{
    char state[LINE_BYTES];
    sysfs_text(member, "state", state, sizeof state);
    if (strstr(state, "faulty"))
        return MEMBER_FAILED;
    if (strstr(state, "journal"))
        return MEMBER_JOURNAL;
    if (!strstr(state, "spare"))
        return MEMBER_ACTIVE;
    return md_member_slot(member) < 0 ? MEMBER_SPARE : MEMBER_REBUILDING;
}

/* A letter for each slot: A if it is in step, a if not yet. In a resync all have a. */
static void read_health(const char *health, struct array_condition *condition,
                        struct dm_members *members)
{
    const bool rebuilding = strcmp(condition->sync_action, "recover") == 0 && strchr(health, 'A');
    condition->slots = (uint32_t)strnlen(health, DM_MEMBERS_LIMIT);
    for (uint32_t i = 0; i < condition->slots; i++) {
        const enum member_state state = !strchr("Aa", health[i])         ? MEMBER_FAILED
                                        : health[i] == 'a' && rebuilding ? MEMBER_REBUILDING
                                                                         : MEMBER_ACTIVE;
        members->at[i].state = state;
        condition->degraded += state != MEMBER_ACTIVE;
    }
}

static void read_numbers(const struct dm_words *words, size_t first, size_t step, uint32_t slots,
                         struct dm_members *members)
{
    for (uint32_t i = 0; i < slots; i++)
        text_format(members->at[i].number, sizeof members->at[i].number, "%s",
                    dm_word(words, first + i * step));
}

/*
 * "LEVEL COUNT HEALTH DONE/TOTAL ACTION MISMATCHES", the last being 0 unless a check found some.
 * The table ends in each member's metadata and data.
 */
static void read_raid(const char *directory, const struct dm_words *status,
                      struct array_condition *condition, struct dm_members *members)
{
    text_format(condition->level, sizeof condition->level, "%s", dm_word(status, 0));
    array_set_action(condition, dm_word(status, 4), dm_word(status, 3));
    read_health(dm_word(status, 2), condition, members);
    condition->mismatched_sectors = strtoull(dm_word(status, 5), NULL, 10);
    condition->checked = condition->mismatched_sectors > 0;
    struct dm_words table;
    dm_words_read(directory, DM_TABLE, &table);
    const size_t devices = (size_t)min_u64(table.count, 2 * (uint64_t)condition->slots);
    read_numbers(&table, table.count - devices + 1, 2, condition->slots, members);
    dm_words_free(&table);
}

/* "COUNT DEVICE... DONE/TOTAL 1 HEALTH". With a failed leg it stays behind, and copies nothing. */
static void read_mirror(const struct dm_words *status, struct array_condition *condition,
                        struct dm_members *members)
{
    const size_t count = strtoul(dm_word(status, 0), NULL, 10);
    const char *completed = dm_word(status, count + 1);
    read_health(dm_word(status, count + 3), condition, members);
    array_set_action(condition,
                     !condition->degraded && share_done(completed) < 1 ? "resync" : "idle",
                     completed);
    read_numbers(status, 1, 1, condition->slots, members);
}

bool dm_array_read(const char *directory, const struct dm_words *status,
                   struct array_condition *condition, struct dm_members *members)
{
    *condition = (struct array_condition){0};
    if (strcmp(status->type, "raid") == 0)
        read_raid(directory, status, condition, members);
    else if (strcmp(status->type, "mirror") == 0)
        read_mirror(status, condition, members);
    return condition->slots > 0;
}
