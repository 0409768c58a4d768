/* Attributes, links and listings of sysfs, under a root that tests can swap. */
#include "drivers/os/sysfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/os/os.h"

static char root[PATH_MAX];

const char *system_root(void)
{
    return root;
}

void system_root_set(const char *directory)
{
    if (!*directory || !realpath(directory, root))
        root[0] = '\0';
}

/* An empty directory name stands for "none", and must not turn into the root. */
static bool join(char path[PATH_MAX], const char *directory, const char *name)
{
    return *directory && text_format(path, PATH_MAX, "%s/%s", directory, name);
}

bool sysfs_text(const char *directory, const char *name, char *text, size_t size)
{
    char path[PATH_MAX];
    text[0] = '\0';
    const int descriptor = join(path, directory, name) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return false;
    const ssize_t length = read(descriptor, text, size - 1);
    close(descriptor);
    text[length > 0 ? length : 0] = '\0';
    text[strcspn(text, "\n")] = '\0';
    const char *trimmed = text_trim(text);
    memmove(text, trimmed, strlen(trimmed) + 1);
    return length >= 0;
}

/* Only the first word counts: during a reshape md writes "new (old)". */
uint64_t sysfs_number(const char *directory, const char *name, uint64_t otherwise)
{
    char text[64];
    uint64_t number;
    sysfs_text(directory, name, text, sizeof text);
    text[strcspn(text, " ")] = '\0';
    return parse_count(text, &number) ? number : otherwise;
}

uint64_t sysfs_disk_errors(const char *directory)
{
    char text[32];
    sysfs_text(directory, "device/ioerr_cnt", text, sizeof text);
    return strtoull(text, NULL, 0);
}

bool sysfs_stat(const char *directory, uint64_t fields[STAT_FIELDS])
{
    char text[512], *rest = text;
    const bool known = sysfs_text(directory, "stat", text, sizeof text) && *text;
    for (size_t i = 0; i < STAT_FIELDS; i++)
        fields[i] = strtoull(rest, &rest, 10);
    return known;
}

bool sysfs_has(const char *directory, const char *name)
{
    char path[PATH_MAX];
    return join(path, directory, name) && access(path, F_OK) == 0;
}

bool sysfs_resolve(const char *directory, const char *name, char resolved[PATH_MAX])
{
    char path[PATH_MAX];
    if (join(path, directory, name) && realpath(path, resolved))
        return true;
    resolved[0] = '\0';
    return false;
}

bool sysfs_of_number(const char *class_name, dev_t number, char resolved[PATH_MAX])
{
    char directory[PATH_MAX], name[32];
    text_format(directory, sizeof directory, "%s/sys/dev/%s", root, class_name);
    os_name_number(number, name, sizeof name);
    return sysfs_resolve(directory, name, resolved);
}

void sysfs_whole_disk(const char *directory, char disk[PATH_MAX])
{
    const size_t length = sysfs_has(directory, "partition")
                              ? (size_t)(sysfs_name(directory) - directory) - 1
                              : strlen(directory);
    memmove(disk, directory, length);
    disk[length] = '\0';
}

/* sysfs writes the slash of a name such as cciss/c0d0 as "!". */
bool sysfs_node(const char *directory, char node[PATH_MAX])
{
    if (!*directory || !text_format(node, PATH_MAX, "%s/dev/%s", root, sysfs_name(directory)))
        return false;
    for (char *mark = strchr(node + strlen(root), '!'); mark; mark = strchr(mark, '!'))
        *mark = '/';
    return true;
}

const char *sysfs_name(const char *directory)
{
    const char *slash = strrchr(directory, '/');
    return slash ? slash + 1 : directory;
}

static int natural_order(const void *left, const void *right)
{
    const char *a = sysfs_name(*(char *const *)left), *b = sysfs_name(*(char *const *)right);
    for (; *a && *b; a++, b++) {
        const size_t a_digits = strspn(a, "0123456789"), b_digits = strspn(b, "0123456789");
        if (a_digits && b_digits && a_digits != b_digits)
            return a_digits < b_digits ? -1 : 1;
        if (*a != *b)
            break;
    }
    return (uint8_t)*a - (uint8_t)*b;
}

bool sysfs_list(const char *directory, const char *name, struct sysfs_list *list)
{
    char path[PATH_MAX], resolved[PATH_MAX];
    *list = (struct sysfs_list){0};
    DIR *stream = join(path, directory, name) ? opendir(path) : NULL;
    if (!stream)
        return false;
    for (const struct dirent *entry = readdir(stream); entry; entry = readdir(stream)) {
        if (entry->d_name[0] == '.' || !sysfs_resolve(path, entry->d_name, resolved))
            continue;
        list->paths = must_resize(list->paths, list->count + 1, sizeof *list->paths);
        list->paths[list->count++] = must_copy(resolved);
    }
    closedir(stream);
    if (list->count > 1)
        qsort(list->paths, list->count, sizeof *list->paths, natural_order);
    return true;
}

void sysfs_list_free(struct sysfs_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->paths[i]);
    free(list->paths);
    *list = (struct sysfs_list){0};
}
