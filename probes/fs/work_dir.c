/* The private directory that a workload runs in: making, checking and removing it. */
#include "probes/fs/work_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "drivers/target/device.h"
#include "probes/fs/janitor.h"
#include "probes/fs/walk.h"

#define NAME_MASK UINT64_C(0xffffffffffff)

static bool find_described(const struct run *run, const struct stat *status, size_t *index)
{
    for (*index = 0; *index < run->subject_count; ++*index) {
        const struct stat *known = &run->subjects[*index].target->device->identity;
        if (known->st_dev == status->st_dev && known->st_ino == status->st_ino)
            return true;
    }
    return false;
}

bool work_dir_describe(struct run *run, const char *path, bool reuse, struct work_dir *dir,
                       struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_errno(error, errno, "cannot use the directory %s", path);
    if (!S_ISDIR(status.st_mode))
        return fail_usage(error, "%s is not a directory; name one on the filesystem to be measured",
                          path);
    *dir = (struct work_dir){.directory = -1};
    if (!reuse || !find_described(run, &status, &dir->target_index)) {
        dir->target_index = run->subject_count;
        if (!run_describe(run, path, error))
            return false;
    }
    dir->target = run->subjects[dir->target_index].target;
    return true;
}

bool work_dir_check_room(const struct work_dir *dir, uint64_t bytes, struct error *error)
{
    const char *path = dir->target->path;
    if (faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) != 0) {
        if (errno == EROFS && text_starts_with(dir->target->device->mount_options, "rw"))
            return work_dir_fail(dir, "make files", error);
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

bool work_dir_in_memory(const struct work_dir *dir)
{
    static const char *const names[] = {"tmpfs", "ramfs", "devtmpfs", "rootfs", "mfs"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(dir->target->device->filesystem, names[i]) == 0)
            return true;
    return false;
}

/*
 * The directory is on a filesystem that was mounted for writing. If that is read-only now, or has
 * lost one of our files, it has failed: neither is a matter of rights or of a mistyped path.
 */
bool work_dir_fail(const struct work_dir *dir, const char *action, struct error *error)
{
    const int number = errno;
    error_set_errno(error, number, "cannot %s in %s", action, dir->target->path);
    if (number == EROFS)
        return fail(error, STATUS_FAILED, "io",
                    "%s; the filesystem has turned read-only, as it does when its disk fails. See "
                    "the kernel's log",
                    error->message);
    if (number == ENOENT)
        return fail(error, STATUS_FAILED, "io",
                    "%s; the filesystem has lost it, or another program removed it",
                    error->message);
    if (strcmp(error->code, "no-space") == 0)
        error_append(error, "; make room or ask for less");
    return false;
}

bool work_dir_check_disk(const struct work_dir *dir, struct error *error)
{
    const char *gone = dir->target->how_gone(dir->target);
    if (gone && error->status == STATUS_OK)
        return fail(error, STATUS_FAILED, "vanished", "%s: %s", dir->target->path, gone);
    if (gone && strcmp(error->code, "hang") != 0)
        return fail(error, STATUS_FAILED, "vanished", "%s; %s", error->message, gone);
    return !gone;
}

/* Not by mkdtemp: should the call hang, the name must already be known. */
static bool make_private(struct work_dir *dir, size_t index, struct fs_worker *worker,
                         struct error *error)
{
    const bool fits =
        text_format(dir->private_path, sizeof dir->private_path, "%s/strata-%012" PRIx64,
                    dir->target->path, random_fresh_seed() & NAME_MASK);
    janitor_note(index, fits ? dir->private_path : "", -1);
    errno = ENAMETOOLONG;
    dir->making = true;
    worker_begin(worker, "mkdir");
    const bool made = fits && mkdir(dir->private_path, 0700) == 0;
    worker_leave(worker);
    dir->making = false;
    if (!made)
        dir->private_path[0] = '\0';
    return made || work_dir_fail(dir, "make a private directory", error);
}

static bool end_walk(struct tree_walk *walk, const struct entry *entry)
{
    (void)walk;
    (void)entry;
    return false;
}

/* Whoever may write to the parent could swap the new directory for one that holds data. */
static bool is_empty(int directory, struct fs_worker *worker)
{
    struct tree_walk walk = {.worker = worker, .to_the_end = true, .visit = end_walk};
    return walk_tree(&walk, directory);
}

bool work_dir_open(struct work_dir *dir, size_t index, struct fs_worker *worker, bool read_only,
                   struct error *error)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    if (!read_only && !make_private(dir, index, worker, error))
        return false;
    worker_begin(worker, "open");
    const int directory =
        read_only ? open(dir->target->path, flags) : open(dir->private_path, flags | O_NOFOLLOW);
    worker_leave(worker);
    if (directory < 0)
        return work_dir_fail(dir, "list the files", error);
    if (!read_only && !is_empty(directory, worker)) {
        close(directory);
        return fail(error, STATUS_REFUSED, "in-use",
                    "another program has put files into the new directory %s; name a directory "
                    "that nothing else works in",
                    dir->private_path);
    }
    if (!read_only)
        janitor_note(index, dir->private_path, directory);
    dir->directory = directory;
    return true;
}

bool is_work_name(const char *name, bool of_subdirectory)
{
    if (of_subdirectory && name[0] != 's')
        return false;
    const char *digits = name + of_subdirectory;
    return digits[0] && digits[strspn(digits, "0123456789")] == '\0';
}

static bool remove_entry(struct tree_walk *walk, const struct entry *entry)
{
    if (is_work_name(entry->name, entry->is_directory))
        unlinkat(entry->directory, entry->name, entry->is_directory ? AT_REMOVEDIR : 0);
    worker_end(walk->worker, 0, 0);
    return true;
}

void work_dir_close(struct work_dir *dir, struct fs_worker *worker)
{
    struct tree_walk walk = {.worker = worker, .to_the_end = true, .visit = remove_entry};
    for (uint32_t pass = 0; dir->private_path[0] && !dir->making && pass < REMOVAL_PASSES; pass++) {
        if (dir->directory >= 0)
            walk_tree(&walk, dir->directory);
        worker_begin(worker, "rmdir");
        const bool gone = rmdir(dir->private_path) == 0 || errno == ENOENT;
        worker_leave(worker);
        if (gone)
            dir->private_path[0] = '\0';
    }
    if (dir->directory >= 0)
        close(dir->directory);
    dir->directory = -1;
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
