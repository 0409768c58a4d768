/* Changing settings, noticing the changes of others, and putting all back. Allocates nothing. */
#include "drivers/tuning/logbook.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "core/base/file.h"
#include "drivers/graph/builder.h"
#include "drivers/os/sysfs.h"

static void copy(char to[SETTING_BYTES], const char *from)
{
    text_format(to, SETTING_BYTES, "%s", from);
}

/* "" if it is not there, as under another scheduler. */
static void read_value(const struct logbook_entry *entry, char value[SETTING_BYTES])
{
    char offer[WORD_BYTES];
    sysfs_text(entry->directory, entry->place, offer, sizeof offer);
    copy(value, cut_to_choice(offer));
}

bool logbook_add(struct logbook *logbook, const struct node *node,
                 const struct node_setting *setting, size_t family, enum entry_habit habit)
{
    if (logbook->count == LOGBOOK_LIMIT)
        return false;
    struct logbook_entry *entry = &logbook->entries[logbook->count];
    *entry = (struct logbook_entry){.family = family, .habit = habit};
    copy(entry->device, node->name);
    copy(entry->place, setting->path + strlen(node->sysfs) + 1);
    if (!text_format(entry->directory, sizeof entry->directory, "%s", node->sysfs))
        return false;
    read_value(entry, entry->was);
    copy(entry->ours, entry->was);
    logbook->count++;
    return true;
}

static size_t family_end(const struct logbook *logbook, size_t index)
{
    const size_t family = logbook->entries[index].family;
    while (index < logbook->count && logbook->entries[index].family == family)
        index++;
    return index;
}

bool logbook_is_pinned(const struct logbook *logbook, size_t index)
{
    const size_t end = family_end(logbook, index);
    for (size_t i = logbook->entries[index].family; i < end; i++)
        if (logbook->entries[i].foreign)
            return true;
    return false;
}

/* The kernel lowers a queue_depth that the disk answers with TASK SET FULL, and counts errors. */
static bool kernel_corrected(const struct logbook_entry *entry)
{
    return entry->written && text_starts_with(entry->place, "device/") &&
           sysfs_disk_errors(entry->directory) != entry->errors;
}

/* Returns whether someone else has changed it since the last look. */
static bool look_at(struct logbook_entry *entry)
{
    char now[SETTING_BYTES];
    read_value(entry, now);
    if (!*now || strcmp(now, entry->ours) == 0)
        return false;
    const bool foreign = !kernel_corrected(entry);
    if (foreign) {
        entry->foreign = true;
        copy(entry->was, now);
    }
    copy(entry->ours, now);
    return foreign;
}

static bool look_at_range(struct logbook *logbook, size_t first, size_t end)
{
    bool changed = false;
    for (size_t i = first; i < end; i++)
        changed |= look_at(&logbook->entries[i]);
    return changed;
}

static void read_back(struct logbook *logbook, size_t index)
{
    const size_t end = family_end(logbook, index);
    for (size_t i = index; i < end; i++)
        read_value(&logbook->entries[i], logbook->entries[i].ours);
    logbook->writing = 0;
}

static bool write_value(struct logbook *logbook, size_t index, const char *value)
{
    struct logbook_entry *entry = &logbook->entries[index];
    char path[PATH_MAX], line[SETTING_BYTES + 1];
    text_format(path, sizeof path, "%s/%s", entry->directory, entry->place);
    text_format(line, sizeof line, "%s\n", value);
    entry->errors = sysfs_disk_errors(entry->directory);
    logbook->writing = index + 1;
    const int descriptor = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    const bool ok = descriptor >= 0 && file_write_all(descriptor, line, strlen(line));
    if (descriptor >= 0)
        close(descriptor);
    read_back(logbook, index);
    logbook->writes++;
    return ok;
}

bool logbook_is_astray(const struct logbook_entry *entry)
{
    return *entry->ours && *entry->was && strcmp(entry->ours, entry->was) != 0;
}

static void put_back(struct logbook *logbook, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        struct logbook_entry *entry = &logbook->entries[i];
        if (logbook_is_astray(entry))
            write_value(logbook, i, entry->was);
        entry->written = false;
        *entry->asked = '\0';
    }
}

static bool is_as_asked(const struct logbook *logbook, size_t first, size_t end,
                        const char *const *wanted)
{
    for (size_t i = first; i < end; i++)
        if (strcmp(logbook->entries[i].asked, wanted[i] ? wanted[i] : "") != 0)
            return false;
    return true;
}

/* Always from the start, so that the writes are those that the user would make. */
static enum logbook_answer apply_family(struct logbook *logbook, size_t first, size_t end,
                                        const char *const *wanted)
{
    if (look_at_range(logbook, first, end))
        return LOGBOOK_DISTURBED;
    if (is_as_asked(logbook, first, end, wanted)) {
        if (logbook->entries[first].habit == HABIT_FADES)
            write_value(logbook, first, logbook->entries[first].ours);
        return LOGBOOK_APPLIED;
    }
    put_back(logbook, first, end);
    for (size_t i = first; i < end; i++) {
        struct logbook_entry *entry = &logbook->entries[i];
        const char *value = wanted[i] ? wanted[i] : entry->habit == HABIT_HELD ? entry->was : NULL;
        entry->written = value && strcmp(entry->ours, value) != 0;
        if (entry->written && !write_value(logbook, i, value)) {
            put_back(logbook, first, end);
            return LOGBOOK_REFUSED;
        }
        copy(entry->asked, wanted[i] ? wanted[i] : "");
    }
    return LOGBOOK_APPLIED;
}

enum logbook_answer logbook_apply(struct logbook *logbook, const char *const *wanted)
{
    logbook->applying = true; /* before the look at `closing`: the closer does the reverse */
    enum logbook_answer answer = LOGBOOK_APPLIED;
    for (size_t i = 0; i < logbook->count && answer == LOGBOOK_APPLIED; i = family_end(logbook, i))
        answer = logbook->closing ? LOGBOOK_CLOSED
                                  : apply_family(logbook, i, family_end(logbook, i), wanted);
    logbook->applying = false;
    return answer;
}

void logbook_close(struct logbook *logbook)
{
    if (logbook->writing > 0)
        read_back(logbook, logbook->writing - 1);
    for (size_t i = 0; i < logbook->count; i = family_end(logbook, i)) {
        look_at_range(logbook, i, family_end(logbook, i));
        put_back(logbook, i, family_end(logbook, i));
    }
    logbook->closed = true;
}
