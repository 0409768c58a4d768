#include "probes/fs/stream.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/engine/data.h"

#define FILE_NAME "1"

bool parse_megabytes(const char *text, uint64_t *bytes, struct error *error)
{
    char sized[64];
    const bool bare = text[strspn(text, "0123456789.")] == '\0';
    if (!text_format(sized, sizeof sized, "%s%s", text, bare ? "M" : "") ||
        !parse_size(sized, bytes) || *bytes == 0 || *bytes % MIB != 0)
        return fail_usage(error, "'%s' is no file size; give whole megabytes, such as 100 or 2G",
                          text);
    if (*bytes > STREAM_LIMIT_BYTES)
        return fail_limit(error, "the file can be %s at most, not %s; a bare number is megabytes",
                          show_bytes(STREAM_LIMIT_BYTES).text, show_bytes(*bytes).text);
    return true;
}

bool stream_prepare(struct stream *stream, const struct suite *suite, size_t record_bytes,
                    struct error *error)
{
    void *buffer = NULL;
    const int number = posix_memalign(&buffer, (size_t)sysconf(_SC_PAGESIZE), record_bytes);
    if (number != 0)
        return fail_errno(error, number, "cannot hold a record of %s",
                          show_bytes(record_bytes).text);
    stream->buffer =
        memset(arena_keep(&suite->run->arena, buffer), 1, record_bytes); /* faults it in */
    stream->suite = suite;
    stream->record_bytes = record_bytes;
    stream->key = derive_key(suite->run->seed, 0);
    return true;
}

int stream_open(const struct stream *stream, struct fs_worker *worker, int flags,
                struct error *error)
{
    const struct work_dir *dir = stream->suite->dirs;
    worker_begin(worker, "open");
    const int descriptor = openat(dir->directory, FILE_NAME, flags | O_CLOEXEC, 0600);
    worker_leave(worker);
    if (descriptor < 0)
        work_dir_fail(dir, "open a file", error);
    return descriptor;
}

const uint8_t *stream_data(struct stream *stream, uint64_t offset)
{
    data_fill(stream->buffer, stream->key, offset, stream->record_bytes);
    return stream->buffer;
}

bool stream_finish(const struct stream *stream, struct fs_worker *worker, int descriptor,
                   bool moved, bool writing, struct error *error)
{
    if (moved)
        return suite_finish_file(stream->suite, worker, descriptor, writing, error);
    work_dir_fail(stream->suite->dirs, writing ? "write a file" : "read a file", error);
    close(descriptor);
    return false;
}

static bool transfer(struct stream *stream, struct fs_worker *worker, bool writing,
                     struct error *error)
{
    const int descriptor = stream_open(stream, worker, writing ? STREAM_CREATE : O_RDONLY, error);
    if (descriptor < 0)
        return false;
    bool moved = true;
    for (uint64_t offset = 0; moved && offset < stream->file_bytes && !worker_stopping(worker);
         offset += stream->record_bytes) {
        const size_t length = (size_t)min_u64(stream->record_bytes, stream->file_bytes - offset);
        const uint8_t *data = writing ? stream_data(stream, offset) : NULL;
        worker_begin(worker, writing ? "write" : "read");
        moved = writing ? file_write_all(descriptor, data, length)
                        : read_fully(descriptor, stream->buffer, length);
        if (moved)
            worker_end_transfer(worker, writing, length);
    }
    return stream_finish(stream, worker, descriptor, moved, writing, error);
}

bool stream_write(struct stream *stream, struct fs_worker *worker, struct error *error)
{
    return transfer(stream, worker, true, error);
}

bool stream_read(struct stream *stream, struct fs_worker *worker, struct error *error)
{
    return transfer(stream, worker, false, error);
}

bool stream_remove(struct stream *stream, struct fs_worker *worker, struct error *error)
{
    const struct work_dir *dir = stream->suite->dirs;
    worker_begin(worker, "unlink");
    const bool removed = unlinkat(dir->directory, FILE_NAME, 0) == 0;
    worker_leave(worker);
    stream->key = mix64(stream->key + GOLDEN_GAMMA);
    return removed || work_dir_fail(dir, "remove a file", error);
}
