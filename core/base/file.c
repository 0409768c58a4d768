#include "core/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/interrupt.h"
#include "core/base/units.h"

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

/* /dev/stdout may lead to a regular file, which the shell has open and must keep. */
static bool is_standard_stream(const struct stat *status)
{
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        struct stat stream;
        if (fstat(descriptor, &stream) == 0 && file_same(&stream, status))
            return true;
    }
    return false;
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

static bool write_and_rename(const char *path, const struct stat *old, const char *bytes,
                             size_t length)
{
    const char *slash = strrchr(path, '/');
    char temporary[PATH_MAX];
    text_format(temporary, sizeof temporary, "%.*s.strata-%ld.new",
                slash ? (int)(slash - path) + 1 : 0, path, (long)getpid());
    const int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return false;
    if (old)
        fchmod(descriptor, old->st_mode & 0777);
    if (write_and_close(descriptor, bytes, length, true) && rename(temporary, path) == 0)
        return true;
    const int number = errno;
    unlink(temporary);
    errno = number;
    return false;
}

bool file_replace(const char *path, const char *bytes, size_t length, struct error *error)
{
    struct stat old;
    const bool exists = stat(path, &old) == 0;
    char resolved[PATH_MAX]; /* a symbolic link stays, and its file is replaced */
    bool ok;
    if (exists && S_ISBLK(old.st_mode))
        return fail(error, STATUS_REFUSED, "output", "%s is a disk, not a place for output", path);
    if (exists && (!S_ISREG(old.st_mode) || is_standard_stream(&old)))
        ok = write_and_close(open(path, O_WRONLY | O_APPEND | O_CLOEXEC), bytes, length, false);
    else
        ok = write_and_rename(exists && realpath(path, resolved) ? resolved : path,
                              exists ? &old : NULL, bytes, length);
    return ok || fail_errno(error, errno, "cannot write %s", path);
}
