#include "drivers/os/linux/overlay.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/os/linux/mounts.h"

/* Where the value of the next option with this name starts, or NULL. */
static const char *find_option(const char *options, const char *name)
{
    const char *at = strstr(options, name);
    return at ? at + strlen(name) : NULL;
}

/* Copies one directory of a value, and returns the next; NULL after the last. */
static const char *take_directory(const char *value, const char *ends, char directory[PATH_MAX])
{
    size_t length = 0;
    for (; *value && !strchr(ends, *value) && length + 1 < PATH_MAX; value++) {
        value += value[0] == '\\' && value[1];
        directory[length++] = *value;
    }
    directory[length] = '\0';
    return *value == ':' ? value + 1 : NULL;
}

/* An overlay answers statfs with its upper filesystem's figures, and at times an id of its own. */
static bool same_filesystem(const char *overlay, const char *path)
{
    for (int tries = 0; tries < 3; tries++) { /* free space may change between the two */
        struct statfs a, b;
        if (statfs(overlay, &a) != 0 || statfs(path, &b) != 0 || a.f_blocks != b.f_blocks ||
            a.f_type == b.f_type)
            return false;
        if (memcmp(&a.f_fsid, &b.f_fsid, sizeof a.f_fsid) == 0 ||
            (a.f_bfree == b.f_bfree && a.f_ffree == b.f_ffree))
            return true;
    }
    return false;
}

struct upper_search {
    const char *overlay;
    char *found;
};

static void consider_mount(const struct mount *mount, void *context)
{
    const struct upper_search *search = context;
    if (!*search->found && mount_device(mount) && same_filesystem(search->overlay, mount->point))
        text_format(search->found, PATH_MAX, "%s", mount->point);
}

/* A container hides the directory, but often has a file of that filesystem, such as /etc/hosts. */
bool overlay_find_upper(const char *mount_point, const char *options, char found[PATH_MAX])
{
    const char *value = find_option(options, ",upperdir=");
    if (!value)
        return false;
    take_directory(value, ",", found);
    if (*found == '/' && same_filesystem(mount_point, found))
        return true;
    found[0] = '\0';
    each_mount(consider_mount, &(struct upper_search){mount_point, found});
    return *found;
}

/* A layer that cannot be seen ends the search, as the file may be in it. */
bool overlay_find_file(const char *options, const char *relative, char found[PATH_MAX])
{
    static const struct {
        const char *name, *ends;
    } layers[] = {{",upperdir=", ","}, {",lowerdir=", ",:"}, {",lowerdir+=", ","}};
    char directory[PATH_MAX];
    struct stat identity;
    for (size_t i = 0; i < COUNT_OF(layers); i++) {
        for (const char *value = find_option(options, layers[i].name); value;) {
            const char *next = take_directory(value, layers[i].ends, directory);
            if (*directory != '/' || stat(directory, &identity) != 0)
                return false;
            if (text_format(found, PATH_MAX, "%s/%s", directory, relative) &&
                stat(found, &identity) == 0)
                return true;
            value = next ? next : find_option(value, layers[i].name);
        }
    }
    return false;
}
