#include "probes/watch/files.h"

#include <stdlib.h>
#include <string.h>

static int by_time(const void *left, const void *right)
{
    const struct watched_file *a = left, *b = right;
    return (a->ns < b->ns) - (a->ns > b->ns);
}

void files_sort(struct files *files)
{
    qsort(files->at, files->count, sizeof *files->at, by_time);
}

void files_add(struct files *files, const struct watched_file *more)
{
    for (struct watched_file *known = files->at; known < files->at + files->count; known++)
        if (known->root == more->root && strcmp(known->name, more->name) == 0) {
            known->ios += more->ios;
            known->bytes += more->bytes;
            known->syncs += more->syncs;
            known->ns += more->ns;
            return;
        }
    if (files->count == FILES_LIMIT) {
        files_sort(files);
        files->count /= 2;
    }
    files->at[files->count++] = *more;
}
