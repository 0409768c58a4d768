/* Small whole files: reading with a bound, and replacing atomically. */
#ifndef STRATA_CORE_BASE_FILE_H
#define STRATA_CORE_BASE_FILE_H

#include <limits.h>
#include <sys/stat.h>

#include "core/base/text.h"

/*
 * Appends a regular file or a pipe ("-" is standard input) to `content`, less a UTF-8 byte order
 * mark; UTF-16 with a mark is converted. Devices, and files past `limit_bytes`, are refused,
 * and so is one of this run's outputs.
 */
bool file_read(const char *path, uint64_t limit_bytes, struct text *content, struct error *error);

/* The same for a file that this run may go on to replace. */
bool file_read_own(const char *path, uint64_t limit_bytes, struct text *content,
                   struct error *error);

/* Leaves the old content or the new, never a part. Pipes and terminals are written in place. */
bool file_replace(const char *path, const char *bytes, size_t length, struct error *error);

/* Writes everything, or returns false with errno set. */
bool file_write_all(int descriptor, const void *bytes, size_t length);

/* Whether two names lead to one file or one device. */
bool file_same(const struct stat *a, const struct stat *b);

/* STDOUT_FILENO or STDERR_FILENO, if the path leads where that does; else -1. */
int file_standard_stream(const char *path);

/* Where symbolic links lead in the end, whether or not a file is there. */
void file_follow_links(const char *path, char end[PATH_MAX]);

/* Returns the last name of a path, and gives a path of its directory. */
const char *file_split_path(const char *path, char directory[PATH_MAX]);

#endif
