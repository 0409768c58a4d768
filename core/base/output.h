/* A file that is written as the run goes. An older one stays until there is something to write. */
#ifndef STRATA_CORE_BASE_OUTPUT_H
#define STRATA_CORE_BASE_OUTPUT_H

#include <stddef.h>

#include "core/base/error.h"

struct output {
    const char *path; /* NULL: not open */
    int descriptor;   /* -1 while an older file is spared */
    int error_number; /* of the first failure, after which nothing more is written */
};

bool output_open(struct output *output, const char *path, struct error *error);
void output_write(struct output *output, const void *bytes, size_t length);

/* False if anything was not written. Takes one that is not open. */
bool output_close(struct output *output, struct error *error);

/* For a caller that has the first bytes at hand: empties the file now. -1 on failure. */
int output_create(const char *path, struct error *error);

/* Whether writing there would replace something: a file with content, and no stream of ours. */
bool output_would_replace(const char *path);

/* The start of what writing there would replace, with a NUL after it. Returns its length. */
size_t output_peek(const char *path, char *head, size_t size);

/*
 * For an option whose slip is easily made: refuses an existing file that does not begin with
 * `start`, as being no `kind` ("journal").
 */
bool output_check_kind(const char *path, const char *start, const char *kind, struct error *error);

#endif
