/* The one large file of Bonnie and IOzone, written and read from end to end. */
#ifndef STRATA_PROBES_FS_STREAM_H
#define STRATA_PROBES_FS_STREAM_H

#include <fcntl.h>

#include "probes/fs/suite.h"

#define STREAM_LIMIT_BYTES (1024 * TIB)
#define STREAM_CREATE (O_WRONLY | O_CREAT | O_EXCL)

struct stream {
    const struct suite *suite;
    uint64_t file_bytes;
    size_t record_bytes; /* a last, partial record is moved short */
    uint64_t key;        /* of the data; each new file has another */
    uint8_t *buffer;
};

/* A size as these two take it: bare numbers are megabytes. */
bool parse_megabytes(const char *text, uint64_t *bytes, struct error *error);

/* Sets record_bytes, which may be lowered afterwards. */
bool stream_prepare(struct stream *stream, const struct suite *suite, size_t record_bytes,
                    struct error *error);

bool stream_write(struct stream *stream, struct fs_worker *worker, struct error *error);
bool stream_read(struct stream *stream, struct fs_worker *worker, struct error *error);
bool stream_remove(struct stream *stream, struct fs_worker *worker, struct error *error);

/* For other passes over the file. stream_finish explains errno unless all was `moved`. */
int stream_open(const struct stream *stream, struct fs_worker *worker, int flags,
                struct error *error);
const uint8_t *stream_data(struct stream *stream, uint64_t offset);
bool stream_finish(const struct stream *stream, struct fs_worker *worker, int descriptor,
                   bool moved, bool writing, struct error *error);

#endif
