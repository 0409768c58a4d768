/* Building the entries of a stack, and moving about in sysfs. */
#include "drivers/stack/walk.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define SENTENCE_BYTES 512

json_t *entry_add(struct walk *walk, uint32_t depth, const char *kind, const char *name)
{
    json_t *entry = json_push(walk->stack, json_object());
    json_put(entry, "depth", json_count(depth));
    json_put(entry, "kind", json_text(kind));
    json_put(entry, "name", json_text(name));
    json_put(entry, "summary", json_text(""));
    return entry;
}

void entry_say(json_t *entry, const char *format, ...)
{
    char clause[SENTENCE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(clause, sizeof clause, format, arguments);
    va_end(arguments);

    const char *before = json_get_text(entry, "summary");
    if (*clause)
        json_put(entry, "summary", json_textf("%s%s%s", before, *before ? ", " : "", clause));
}

const char *entry_copy_text(json_t *entry, const char *key, const char *directory, const char *name)
{
    char text[PATH_MAX];
    if (sysfs_text(directory, name, text, sizeof text) && *text)
        json_put(entry, key, json_text(text));
    return json_get_text(entry, key);
}

uint64_t entry_copy_number(json_t *entry, const char *key, const char *directory, const char *name,
                           uint64_t scale)
{
    const uint64_t number = sysfs_number(directory, name, UINT64_MAX);
    if (number > INT64_MAX / scale)
        return 0;
    json_put(entry, key, json_count(number * scale));
    return number * scale;
}

uint64_t entry_count(const json_t *entry, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(entry, key));
}

const char *entry_name(const json_t *entry)
{
    return json_get_text(entry, "name");
}

/* The members of an array often share a controller, whose faults are worth telling once. */
void note_slowdown(struct walk *walk, const char *format, ...)
{
    char sentence[SENTENCE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);

    json_t *added = json_text(sentence);
    for (size_t i = 0; i < json_array_size(walk->slowdowns); i++) {
        if (json_equal(json_array_get(walk->slowdowns, i), added)) {
            json_decref(added);
            return;
        }
    }
    json_push(walk->slowdowns, added);
}

bool climb(char directory[PATH_MAX])
{
    char *slash = strrchr(directory, '/');
    if (!slash || slash == directory)
        return false;
    *slash = '\0';
    return strcmp(sysfs_name(directory), "devices") != 0;
}

bool find_ancestor(const char *directory, const char *prefix, char found[PATH_MAX])
{
    text_format(found, PATH_MAX, "%s", directory);
    do {
        const char *name = sysfs_name(found);
        if (text_starts_with(name, prefix) && isdigit((unsigned char)name[strlen(prefix)]))
            return true;
    } while (climb(found));
    return false;
}
