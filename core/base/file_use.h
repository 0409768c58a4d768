/*
 * The files that this process reads and writes, by identity and not by name, so that no output
 * lands on an input or on another output. file_read notes its own; outputs come by way of the
 * guard.
 */
#ifndef STRATA_CORE_BASE_FILE_USE_H
#define STRATA_CORE_BASE_FILE_USE_H

#include "core/base/error.h"

/*
 * Notes a file, which need not exist yet, and refuses it if that clashes with an earlier use. Uses
 * with one `purpose` ("--log") may share a file. An input's may be NULL, and "-" is standard input.
 */
bool file_use_as_input(const char *path, const char *purpose, struct error *error);
bool file_use_as_output(const char *path, const char *purpose, struct error *error);

/* After files were made: where letter case is ignored, only then are two names seen to be one. */
bool file_uses_recheck(struct error *error);

/* Whether the descriptor leads to a file that is only to be read. */
bool file_is_input(int descriptor);

#endif
