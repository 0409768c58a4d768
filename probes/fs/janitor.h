/* A process that outlives a killed run, and removes the private directories that it left. */
#ifndef STRATA_PROBES_FS_JANITOR_H
#define STRATA_PROBES_FS_JANITOR_H

#include <stddef.h>

/* For so many directories. Should the system refuse, the run goes without. */
void janitor_start(size_t count);

/*
 * The private directory in one of them. Until it is open as `directory`, which is
 * else -1, it is removed only if empty.
 */
void janitor_note(size_t index, const char *path, int directory);

void janitor_dismiss(void);

#endif
