/* Small whole files, and telling which file a path leads to. */
#include "core/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/file_use.h"
#include "core/base/interrupt.h"
#include "core/base/units.h"

#define NAME_PART_BYTES 100
#define LINKS_FOLLOWED 40

static void add_code_point(struct text *text, uint32_t point)
{
    static const uint8_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    const uint32_t more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    char bytes[4] = {(char)(lead[more] | point >> 6 * more)};
    for (uint32_t i = 1; i <= more; i++)
        bytes[i] = (char)(0x80 | (point >> 6 * (more - i) & 0x3f));
    text_add_bytes(text, bytes, more + 1);
}

/* What PowerShell's > and Notepad's "Unicode" write. iconv is absent from static builds. */
static void add_utf16(struct text *text, const uint8_t *bytes, size_t length, size_t high_byte)
{
    uint32_t pending = 0;
    for (size_t i = 0; i + 1 < length; i += 2) {
        const uint32_t unit = (uint32_t)bytes[i + high_byte] << 8 | bytes[i + 1 - high_byte];
        const bool leads = (unit & 0xfc00) == 0xd800, trails = (unit & 0xfc00) == 0xdc00;
        if (pending && trails)
            add_code_point(text, 0x10000 + ((pending & 0x3ff) << 10 | (unit & 0x3ff)));
        else if (!leads)
            add_code_point(text, unit);
        pending = leads ? unit : 0;
    }
}

static void add_decoded(struct text *content, const struct text *raw)
{
    const char *bytes = text_string(raw);
    const bool little = text_starts_with(bytes, "\xff\xfe");
    const size_t mark = text_starts_with(bytes, "\xef\xbb\xbf") ? 3 : 0;
    if (little || text_starts_with(bytes, "\xfe\xff"))
        add_utf16(content, (const uint8_t *)bytes + 2, raw->length - 2, little);
    else
        text_add_bytes(content, bytes + mark, raw->length - mark);
}

static bool too_large(const char *path, uint64_t limit_bytes, struct error *error)
{
    return fail_limit(error, "%s is larger than the limit of %s", path,
                      show_bytes(limit_bytes).text);
}

static bool read_all(int descriptor, const char *path, uint64_t limit_bytes, struct text *raw,
                     struct error *error)
{
    char block[16384];
    for (;;) {
        const ssize_t got = read(descriptor, block, sizeof block);
        if (got == 0)
            return true;
        if (got < 0 && (errno != EINTR || interrupt_signal()))
            return fail_errno(error, errno, "cannot read %s", path);
        if (got > 0)
            text_add_bytes(raw, block, (size_t)got);
        if (raw->length > limit_bytes)
            return too_large(path, limit_bytes, error);
    }
}

static int open_readable(const char *path, uint64_t limit_bytes, struct error *error)
{
    struct stat status;
    int descriptor = -1;
    if (stat(path, &status) != 0)
        error_set_errno(error, errno, "cannot read %s", path);
    else if (!S_ISREG(status.st_mode) && !S_ISFIFO(status.st_mode))
        error_set(error, STATUS_INVALID, "path", "%s is a %s, not a file", path,
                  S_ISDIR(status.st_mode) ? "directory" : "device");
    else if ((uint64_t)status.st_size > limit_bytes)
        too_large(path, limit_bytes, error);
    else if ((descriptor = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        error_set_errno(error, errno, "cannot open %s", path);
    return descriptor;
}

bool file_read(const char *path, uint64_t limit_bytes, struct text *content, struct error *error)
{
    return file_use_as_input(path, NULL, error) && file_read_own(path, limit_bytes, content, error);
}

bool file_read_own(const char *path, uint64_t limit_bytes, struct text *content,
                   struct error *error)
{
    const bool standard = strcmp(path, "-") == 0;
    const int descriptor = standard ? STDIN_FILENO : open_readable(path, limit_bytes, error);
    if (descriptor < 0)
        return false;
    struct text raw = {0};
    const bool ok = read_all(descriptor, path, limit_bytes, &raw, error);
    if (ok)
        add_decoded(content, &raw);
    text_free(&raw);
    if (!standard)
        close(descriptor);
    return ok;
}

bool file_write_all(int descriptor, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        const ssize_t wrote = write(descriptor, (const char *)bytes + done, length - done);
        if (wrote < 0 && errno != EINTR)
            return false;
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return true;
}

int file_standard_stream(const char *path)
{
    struct stat named, stream;
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (stat(path, &named) == 0 && fstat(descriptor, &stream) == 0 &&
            file_same(&stream, &named))
            return descriptor;
    return -1;
}

const char *file_split_path(const char *path, char directory[PATH_MAX])
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    text_format(directory, PATH_MAX, "%.*s.", (int)(name - path), path);
    return name;
}

void file_follow_links(const char *path, char end[PATH_MAX])
{
    char link[PATH_MAX];
    ssize_t length;
    text_format(end, PATH_MAX, "%s", path);
    for (int i = 0; i < LINKS_FOLLOWED && (length = readlink(end, link, sizeof link)) > 0; i++) {
        const char *slash = link[0] == '/' ? NULL : strrchr(end, '/');
        const size_t kept = slash ? (size_t)(slash - end) + 1 : 0;
        text_format(end + kept, PATH_MAX - kept, "%.*s", (int)length, link);
    }
}

bool file_same(const struct stat *a, const struct stat *b)
{
    if ((S_ISBLK(a->st_mode) && S_ISBLK(b->st_mode)) ||
        (S_ISCHR(a->st_mode) && S_ISCHR(b->st_mode)))
        return a->st_rdev == b->st_rdev;
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool write_and_close(int descriptor, const char *bytes, size_t length, bool flush)
{
    if (descriptor < 0)
        return false;
    const bool ok = file_write_all(descriptor, bytes, length) && (!flush || fsync(descriptor) == 0);
    const int number = errno;
    if (close(descriptor) != 0 && ok)
        return false;
    errno = number;
    return ok;
}

/* Or a power cut could bring the old content back. Not every filesystem can do it. */
static void flush_directory_of(const char *path)
{
    char directory[PATH_MAX];
    file_split_path(path, directory);
    write_and_close(open(directory, O_RDONLY | O_CLOEXEC), "", 0, true);
}

/* A process that is killed while it saves leaves its file, under a number that is now nobody's. */
static void remove_leftovers(const char *directory, const char *prefix)
{
    DIR *list = opendir(directory);
    if (!list)
        return;
    for (const struct dirent *entry; (entry = readdir(list));) {
        if (!text_starts_with(entry->d_name, prefix) || !text_ends_with(entry->d_name, ".new"))
            continue;
        const pid_t writer = (pid_t)strtol(entry->d_name + strlen(prefix), NULL, 10);
        if (writer > 0 && kill(writer, 0) != 0 && errno == ESRCH)
            unlinkat(dirfd(list), entry->d_name, 0);
    }
    closedir(list);
}

/* It has the output's name in it, since other hosts may be saving theirs to the same directory. */
static void choose_temporary(const char *path, char temporary[PATH_MAX])
{
    char directory[PATH_MAX], prefix[128];
    const char *name = file_split_path(path, directory);
    int length = (int)strnlen(name, NAME_PART_BYTES);
    while (length > 0 && (name[length] & 0xc0) == 0x80) /* some filesystems take only UTF-8 */
        length--;
    text_format(prefix, sizeof prefix, ".%.*s.strata-", length, name);
    remove_leftovers(directory, prefix);
    text_format(temporary, PATH_MAX, "%.*s%s%ld.new", (int)(name - path), path, prefix,
                (long)getpid());
    unlink(temporary); /* left by a crash, before the reboot that gave this process its number */
}

static bool write_and_rename(const char *path, const struct stat *old, const char *bytes,
                             size_t length)
{
    char temporary[PATH_MAX];
    choose_temporary(path, temporary);
    const int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return false;
    /* The owner too, where that is allowed: or a run as root could lock the user out. */
    if (old) {
        fchmod(descriptor, old->st_mode & 0777);
        (void)!fchown(descriptor, old->st_uid, old->st_gid);
    }
    if (write_and_close(descriptor, bytes, length, true) && rename(temporary, path) == 0) {
        flush_directory_of(path);
        return true;
    }
    const int number = errno;
    unlink(temporary);
    errno = number;
    return false;
}

bool file_replace(const char *path, const char *bytes, size_t length, struct error *error)
{
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    const int stream = file_standard_stream(path); /* the shell has it open, and must keep it */
    char end[PATH_MAX]; /* a symbolic link stays, and its file is replaced */
    file_follow_links(path, end);
    bool ok;
    if (exists && S_ISBLK(old.st_mode))
        return fail(error, STATUS_REFUSED, "output", "%s is a disk, not a place for output", path);
    if (stream >= 0)
        ok = file_write_all(stream, bytes, length);
    else if (exists && !S_ISREG(old.st_mode))
        ok = write_and_close(open(path, O_WRONLY | O_APPEND | O_CLOEXEC), bytes, length, false);
    else
        ok = write_and_rename(end, exists ? &old : NULL, bytes, length);
    return ok || fail_errno(error, errno, "cannot write %s", path);
}
