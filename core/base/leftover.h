/* Temporary files that need a name, and must still be gone after any ending that can be caught. */
#ifndef STRATA_CORE_BASE_LEFTOVER_H
#define STRATA_CORE_BASE_LEFTOVER_H

#include <stddef.h>

/* Makes DIRECTORY/strata-scratch-safe-to-delete-XXXXXX, and returns it open; or -1 and errno. */
int leftover_create(const char *directory, char *path, size_t size);

/* Removes the file that leftover_create opened as `descriptor`, if it did. */
void leftover_remove(int descriptor);

/* For every way out that skips exit(). Safe in a signal handler. */
void leftovers_remove(void);

#endif
