/* Small whole files: reading with a bound, and replacing atomically. */
#ifndef STRATA_CORE_BASE_FILE_H
#define STRATA_CORE_BASE_FILE_H

#include <sys/stat.h>

#include "core/base/text.h"

/*
 * Appends a regular file or a pipe ("-" is standard input) to `content`, less a UTF-8 byte order
 * mark; UTF-16 with a mark is converted. Devices, and files past `limit_bytes`, are refused.
 */
bool file_read(const char *path, uint64_t limit_bytes, struct text *content, struct error *error);

/* Leaves the old content or the new, never a part. Pipes and terminals are written in place. */
bool file_replace(const char *path, const char *bytes, size_t length, struct error *error);

/* Writes everything, or returns false with errno set. */
bool file_write_all(int descriptor, const void *bytes, size_t length);

/* Whether two names lead to one file or one device. */
bool file_same(const struct stat *a, const struct stat *b);

#endif
