#include "probes/fs/walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "probes/fs/system.h"

#define READ_FLAGS (O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

/* The directory's own type field will not do: a device may be mounted over a regular file. */
int walk_open_regular(const struct entry *entry, struct stat *status)
{
    if (fstatat(entry->directory, entry->name, status, AT_SYMLINK_NOFOLLOW) != 0)
        return -1;
    if (S_ISREG(status->st_mode))
        return system_open_unnoticed(entry->directory, entry->name, status, READ_FLAGS);
    errno = 0;
    return -1;
}

static DIR *open_directory(const struct tree_walk *walk, int parent, const char *name,
                           uint32_t depth)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return NULL;
    if (status.st_dev != walk->filesystem || depth > WALK_DEPTH_LIMIT) {
        errno = depth > WALK_DEPTH_LIMIT ? ELOOP : EXDEV;
        return NULL;
    }
    const int descriptor = system_open_unnoticed(parent, name, &status, READ_FLAGS | O_DIRECTORY);
    DIR *directory = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!directory && descriptor >= 0)
        close(descriptor);
    return directory;
}

static bool is_directory(int directory, const struct dirent *found)
{
    struct stat status;
    if (found->d_type != DT_UNKNOWN)
        return found->d_type == DT_DIR;
    return fstatat(directory, found->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode);
}

/* NULL at the end, with errno 0 unless the directory could not be read. */
static const struct dirent *next_entry(DIR *directory)
{
    const struct dirent *found;
    do {
        errno = 0;
        found = readdir(directory);
    } while (found && (strcmp(found->d_name, ".") == 0 || strcmp(found->d_name, "..") == 0));
    return found;
}

static bool walk_directory(struct tree_walk *walk, int parent, const char *name, uint32_t depth);

/* Gives the reason in `number` if the directory could not be read to its end. */
static bool walk_entries(struct tree_walk *walk, DIR *directory, uint32_t depth, int *number)
{
    while (walk->to_the_end || !worker_stopping(walk->worker)) {
        worker_begin(walk->worker, "directory walk");
        const struct dirent *found = next_entry(directory);
        if (!found) {
            *number = errno;
            break;
        }
        const int descriptor = dirfd(directory);
        const struct entry entry = {descriptor, found->d_name, is_directory(descriptor, found)};
        if (entry.is_directory) {
            if (!walk_directory(walk, descriptor, entry.name, depth + 1))
                return false;
            worker_begin(walk->worker, "directory walk");
        }
        if (!walk->visit(walk, &entry))
            return false;
        worker_leave(walk->worker);
    }
    return true;
}

static bool walk_directory(struct tree_walk *walk, int parent, const char *name, uint32_t depth)
{
    DIR *directory = open_directory(walk, parent, name, depth);
    int number = directory ? 0 : errno;
    bool going = true;
    if (directory) {
        const size_t parent_length = walk->path.length;
        text_add(&walk->path, "%s%s", depth ? name : "", depth ? "/" : "");
        going = walk_entries(walk, directory, depth, &number);
        closedir(directory);
        walk->path.length = parent_length;
        if (walk->path.bytes)
            walk->path.bytes[parent_length] = '\0';
    }
    worker_leave(walk->worker);
    if (number && walk->skip)
        walk->skip(walk, name, number);
    return going;
}

bool walk_tree(struct tree_walk *walk, int root)
{
    struct stat status = {0};
    worker_begin(walk->worker, "directory walk");
    fstat(root, &status); /* should it fail, so does opening the root, which is reported */
    walk->filesystem = status.st_dev;
    const bool going = walk_directory(walk, root, ".", 0);
    text_free(&walk->path);
    return going;
}
