/* The calls on each file under the paths. Memory is bounded: those with the least time are dropped.
 */
#ifndef STRATA_PROBES_WATCH_FILES_H
#define STRATA_PROBES_WATCH_FILES_H

#include <stddef.h>
#include <stdint.h>

#define FILES_LIMIT 1024

struct watched_file {
    uint8_t root;
    char name[272]; /* within its root, or "" if it is that; it starts with "..." if it was cut */
    uint64_t ios, bytes, syncs, ns;
};

struct files {
    size_t count;
    struct watched_file at[FILES_LIMIT];
};

void files_add(struct files *files, const struct watched_file *more);
void files_sort(struct files *files); /* by time, the most first */

#endif
