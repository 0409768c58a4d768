/* How much of a tree's data is in the page cache, and getting it out. */
#ifndef STRATA_PROBES_FS_CACHE_H
#define STRATA_PROBES_FS_CACHE_H

#include "probes/fs/worker.h"

struct residence {
    uint64_t bytes;       /* of the regular files that could be opened */
    uint64_t known_bytes; /* of those about which the system tells */
    uint64_t cached_bytes;
};

/* Adds the files under `root` to `residence`, with `evict` after dropping their clean pages. */
void cache_survey(struct fs_worker *worker, int root, bool evict, struct residence *residence);

/* NAN unless the system told about nearly all of the data. */
double residence_fraction(const struct residence *residence);

#endif
