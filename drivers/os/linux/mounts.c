#include "drivers/os/linux/mounts.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "core/base/text.h"
#include "drivers/os/sysfs.h"

/* The next word, with the kernel's octal escapes (\040 for a space) undone. */
static const char *next_word(char **line)
{
    char *word = strsep(line, " \t\n");
    if (!word)
        return "";
    char *to = word;
    for (const char *from = word; *from; from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return word;
}

static struct mount parse_mount(char *line)
{
    struct mount mount;
    next_word(&line); /* its id */
    next_word(&line); /* its parent's */
    char *rest;
    const uint32_t major_number = (uint32_t)strtoul(next_word(&line), &rest, 10);
    mount.number = makedev(major_number, (uint32_t)strtoul(rest + (*rest == ':'), NULL, 10));
    mount.root = next_word(&line);
    mount.point = next_word(&line);
    mount.options = next_word(&line);
    while (line && strcmp(next_word(&line), "-") != 0)
        continue;
    mount.type = next_word(&line);
    mount.source = next_word(&line);
    mount.super_options = next_word(&line);
    return mount;
}

static FILE *open_table(const char *name)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s/proc/%s", system_root(), name);
    return fopen(path, "re");
}

static bool close_table(FILE *table, char *line)
{
    const bool whole = !ferror(table);
    free(line);
    fclose(table);
    return whole;
}

bool each_mount(void (*visit)(const struct mount *mount, void *context), void *context)
{
    FILE *table = open_table("self/mountinfo");
    if (!table)
        return false;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, table) > 0;) {
        const struct mount mount = parse_mount(line);
        visit(&mount, context);
    }
    return close_table(table, line);
}

bool each_swap(void (*visit)(const char *path, void *context), void *context)
{
    FILE *table = open_table("swaps");
    if (!table) { /* a kernel built without swap has no table, but has the rest of /proc */
        const bool absent = errno == ENOENT;
        table = open_table("self/mountinfo");
        return table && close_table(table, NULL) && absent;
    }
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, table) > 0;) {
        char *rest = line;
        if (*line == '/')
            visit(next_word(&rest), context);
    }
    return close_table(table, line);
}

dev_t mount_device(const struct mount *mount)
{
    struct stat source;
    if (major(mount->number) != 0)
        return mount->number;
    const bool on_disk = text_starts_with(mount->source, "/dev/") &&
                         stat(mount->source, &source) == 0 && S_ISBLK(source.st_mode);
    return on_disk ? source.st_rdev : 0;
}
