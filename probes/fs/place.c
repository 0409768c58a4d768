#include "probes/fs/place.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "drivers/device.h"
#include "probes/fs/walk.h"

/* Some filesystems skip entries of a directory that shrinks while it is read. */
#define REMOVAL_PASSES 3

static bool find_described(const struct run *run, const struct stat *status, size_t *index)
{
    for (*index = 0; *index < run->subject_count; ++*index) {
        const struct stat *known = &run->subjects[*index].target->device->identity;
        if (known->st_dev == status->st_dev && known->st_ino == status->st_ino)
            return true;
    }
    return false;
}

bool place_describe(struct run *run, const char *path, struct place *place, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(error, errno, "cannot use the directory %s", path);
    if (!S_ISDIR(status.st_mode))
        return fail_usage(error, "%s is not a directory; name one on the filesystem to be measured",
                          path);
    *place = (struct place){.directory = -1};
    if (!find_described(run, &status, &place->target_index) && !run_describe(run, path, error))
        return false;
    place->target = run->subjects[place->target_index].target;
    return true;
}

bool place_check_room(const struct place *place, uint64_t bytes, struct error *error)
{
    const char *path = place->target->path;
    if (faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) != 0) {
        error_set_errno(error, errno, "cannot make files in %s", path);
        error_append(error, "; name a directory that you may write to");
        return false;
    }
    struct statvfs space;
    if (statvfs(path, &space) != 0 || space.f_blocks == 0)
        return true;
    const uint64_t free_bytes = (uint64_t)space.f_bavail * space.f_frsize;
    if (bytes <= free_bytes)
        return true;
    return fail(error, STATUS_FAILED, "no-space",
                "not enough space in %s: the files need %s, and %s is free; make room or ask for "
                "less",
                path, show_bytes(bytes).text, show_bytes(free_bytes).text);
}

bool place_in_memory(const struct place *place)
{
    static const char *const names[] = {"tmpfs", "ramfs", "devtmpfs", "rootfs", "mfs"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(place->target->device->filesystem, names[i]) == 0)
            return true;
    return false;
}

bool place_fail(const struct place *place, const char *action, struct error *error)
{
    error_set_errno(error, errno, "cannot %s in %s", action, place->target->path);
    if (strcmp(error->code, "no-space") == 0)
        error_append(error, "; make room or ask for less");
    return false;
}

static bool make_private(struct place *place, struct error *error)
{
    char path[PATH_MAX];
    const bool fits = text_format(path, sizeof path, "%s/strata-XXXXXX", place->target->path);
    errno = ENAMETOOLONG;
    if (!fits || !mkdtemp(path))
        return place_fail(place, "make a private directory", error);
    memcpy(place->private_path, path, sizeof path);
    return true;
}

static bool end_walk(struct walk *walk, const struct entry *entry)
{
    (void)walk;
    (void)entry;
    return false;
}

/* Whoever may write to the parent could swap the new directory for one that holds data. */
static bool is_empty(int directory, struct fs_worker *worker)
{
    struct walk walk = {.worker = worker, .to_the_end = true, .visit = end_walk};
    return walk_tree(&walk, directory);
}

bool place_open(struct place *place, struct fs_worker *worker, bool read_only, struct error *error)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    worker_begin(worker, "mkdir");
    if (!read_only && !make_private(place, error))
        return false;
    const int directory = read_only ? open(place->target->path, flags)
                                    : open(place->private_path, flags | O_NOFOLLOW);
    worker_leave(worker);
    if (directory < 0)
        return place_fail(place, "list the files", error);
    if (!read_only && !is_empty(directory, worker)) {
        close(directory);
        return fail(error, STATUS_REFUSED, "in-use",
                    "another program has put files into the new directory %s; name a directory "
                    "that nothing else works in",
                    place->private_path);
    }
    place->directory = directory;
    return true;
}

static bool is_our_name(const struct entry *entry)
{
    if (entry->is_directory && entry->name[0] != 's')
        return false;
    const char *digits = entry->name + entry->is_directory;
    return digits[0] && digits[strspn(digits, "0123456789")] == '\0';
}

static bool remove_entry(struct walk *walk, const struct entry *entry)
{
    if (is_our_name(entry))
        unlinkat(entry->directory, entry->name, entry->is_directory ? AT_REMOVEDIR : 0);
    worker_end(walk->worker, 0, 0);
    return true;
}

void place_close(struct place *place, struct fs_worker *worker)
{
    struct walk walk = {.worker = worker, .to_the_end = true, .visit = remove_entry};
    for (uint32_t pass = 0; place->private_path[0] && pass < REMOVAL_PASSES; pass++) {
        if (place->directory >= 0)
            walk_tree(&walk, place->directory);
        worker_begin(worker, "rmdir");
        const bool gone = rmdir(place->private_path) == 0 || errno == ENOENT;
        worker_leave(worker);
        if (gone)
            place->private_path[0] = '\0';
    }
    if (place->directory >= 0)
        close(place->directory);
    place->directory = -1;
}

/* By hand, since it is inside the timed loops, where snprintf would show. */
static char *put_decimal(char *out, uint32_t value)
{
    if (value >= 10)
        out = put_decimal(out, value / 10);
    *out = (char)('0' + value % 10);
    return out + 1;
}

struct file_name name_of_subdirectory(uint32_t subdirectory)
{
    struct file_name name = {"s"};
    put_decimal(name.text + 1, subdirectory);
    return name;
}

struct file_name name_of_file(uint32_t subdirectory, uint32_t number)
{
    struct file_name name = {""};
    char *out = name.text;
    if (subdirectory != NO_SUBDIRECTORY) {
        *out++ = 's';
        out = put_decimal(out, subdirectory);
        *out++ = '/';
    }
    put_decimal(out, number);
    return name;
}

bool read_fully(int descriptor, void *buffer, size_t length)
{
    for (size_t done = 0; done < length;) {
        const ssize_t moved = read(descriptor, (char *)buffer + done, length - done);
        if (moved == 0)
            errno = EIO;
        if (moved > 0)
            done += (size_t)moved;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool close_after(int descriptor, bool succeeded)
{
    const int number = errno;
    const bool closed = close(descriptor) == 0;
    if (!succeeded)
        errno = number;
    return succeeded && closed;
}
