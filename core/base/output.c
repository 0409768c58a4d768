#include "core/base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "core/base/file.h"

static int create(const char *path)
{
    const int stream = file_standard_stream(path);
    return stream >= 0 ? fcntl(stream, F_DUPFD_CLOEXEC, 0)
                       : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666);
}

int output_create(const char *path, struct error *error)
{
    const int descriptor = create(path);
    if (descriptor < 0)
        error_set_errno(error, errno, "cannot write %s", path);
    return descriptor;
}

bool output_would_replace(const char *path)
{
    struct stat old;
    return stat(path, &old) == 0 && S_ISREG(old.st_mode) && old.st_size > 0 &&
           file_standard_stream(path) < 0;
}

bool output_open(struct output *output, const char *path, struct error *error)
{
    int descriptor = -1;
    if (!output_would_replace(path) && (descriptor = output_create(path, error)) < 0)
        return false;
    *output = (struct output){.path = path, .descriptor = descriptor};
    return true;
}

void output_write(struct output *output, const void *bytes, size_t length)
{
    if (output->error_number || length == 0)
        return;
    if (output->descriptor < 0)
        output->descriptor = create(output->path);
    if (output->descriptor < 0 || !file_write_all(output->descriptor, bytes, length))
        output->error_number = errno;
}

bool output_close(struct output *output, struct error *error)
{
    struct output was = *output;
    *output = (struct output){0};
    if (was.path && was.descriptor >= 0 && close(was.descriptor) != 0 && !was.error_number)
        was.error_number = errno;
    return !was.error_number || fail_errno(error, was.error_number, "%s is incomplete", was.path);
}

size_t output_peek(const char *path, char *head, size_t size)
{
    const int descriptor = output_would_replace(path) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    const ssize_t got = descriptor < 0 ? 0 : read(descriptor, head, size - 1);
    const size_t length = got > 0 ? (size_t)got : 0;
    if (descriptor >= 0)
        close(descriptor);
    head[length] = '\0';
    return length;
}

bool output_check_kind(const char *path, const char *start, const char *kind, struct error *error)
{
    char head[128];
    output_peek(path, head, sizeof head);
    return !output_would_replace(path) || text_starts_with(head, start) ||
           fail(error, STATUS_REFUSED, "output",
                "%s exists and is no %s. Nothing was written; name another file", path, kind);
}
