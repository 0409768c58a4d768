#include "drivers/os/linux/cgroups.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/os/linux/mounts.h"
#include "drivers/os/sysfs.h"

#define FILEID_KERNFS 0xfe /* a handle that is a cgroup's id */
#define DEPTH_LIMIT 8

static void consider(const struct mount *mount, void *point)
{
    if (strcmp(mount->type, "cgroup2") == 0 && !*(char *)point)
        text_format(point, PATH_MAX, "%s", mount->point);
}

bool cgroups_find_mount(char point[PATH_MAX])
{
    *point = '\0';
    each_mount(consider, point);
    return *point;
}

bool cgroup_path_of(const char *mount_point, uint64_t id, char path[PATH_MAX])
{
    struct file_handle *handle = must_allocate(1, sizeof *handle + sizeof id);
    *handle = (struct file_handle){.handle_bytes = sizeof id, .handle_type = FILEID_KERNFS};
    memcpy(handle->f_handle, &id, sizeof id);
    const int root = open(mount_point, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const int group = open_by_handle_at(root, handle, O_PATH | O_CLOEXEC);
    char link[64], directory[PATH_MAX];
    text_format(link, sizeof link, "/proc/self/fd/%d", group);
    const bool found = group >= 0 && realpath(link, directory) &&
                       text_starts_with(directory, mount_point) &&
                       text_format(path, PATH_MAX, "%s", directory + strlen(mount_point));
    if (group >= 0)
        close(group);
    if (root >= 0)
        close(root);
    free(handle);
    return found;
}

void cgroup_of_self(char path[PATH_MAX])
{
    char line[PATH_MAX];
    sysfs_text("/proc/self", "cgroup", line, sizeof line);
    text_format(path, PATH_MAX, "%s", text_starts_with(line, "0::") ? line + strlen("0::") : "");
}

/* The instances of a template, such as postgresql@15-main, share a slice that is named after it. */
static uint64_t child_named(const char *directory, const char *name)
{
    static const char *const forms[][2] = {
        {"", ""}, {"", ".service"}, {"", ".scope"}, {"", ".slice"}, {"system-", ".slice"}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        char path[PATH_MAX];
        struct stat found;
        text_format(path, sizeof path, "%s/%s%s%s", directory, forms[i][0], name, forms[i][1]);
        if (stat(path, &found) == 0 && S_ISDIR(found.st_mode))
            return found.st_ino;
    }
    return 0;
}

uint64_t cgroup_named(const char *mount_point, const char *name)
{
    if (text_starts_with(name, mount_point))
        name += strlen(mount_point);
    if (!*name || strstr(name, ".."))
        return 0;
    uint64_t id = 0;
    struct text pattern = {0};
    text_add(&pattern, "%s/", mount_point);
    for (uint32_t depth = 0; !id && depth < (*name == '/' ? 1 : DEPTH_LIMIT); depth++) {
        glob_t parents = {0};
        glob(text_string(&pattern), GLOB_ONLYDIR, NULL, &parents);
        for (size_t i = 0; !id && i < parents.gl_pathc; i++)
            id = child_named(parents.gl_pathv[i], name);
        globfree(&parents);
        text_add(&pattern, "*/");
    }
    text_free(&pattern);
    return id;
}
