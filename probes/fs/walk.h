/* Walking a tree by descriptors: it follows no symlink and enters no other filesystem. */
#ifndef STRATA_PROBES_FS_WALK_H
#define STRATA_PROBES_FS_WALK_H

#include <sys/stat.h>

#include "core/base/text.h"
#include "probes/fs/worker.h"

#define WALK_DEPTH_LIMIT 500 /* each level holds a descriptor */

struct entry {
    int directory;
    const char *name;
    bool is_directory;
};

struct tree_walk {
    struct fs_worker *worker;
    void *context;
    bool to_the_end; /* whether or not the thread group is stopping */

    /*
     * Called for each entry, a directory after its content, within an operation that began with
     * the entry's lookup; worker_end counts it. False ends the walk.
     */
    bool (*visit)(struct tree_walk *walk, const struct entry *entry);

    /* Optional: a directory was left out. EXDEV is a mount point, ELOOP the depth limit. */
    void (*skip)(struct tree_walk *walk, const char *name, int number);

    struct text path; /* of the directory in hand, from the root: "" or "a/b/" */
    dev_t filesystem;
};

/* False if a visit ended it. */
bool walk_tree(struct tree_walk *walk, int root);

/* Opens an entry for reading if it is a regular file. Else -1, with errno 0 for other kinds. */
int walk_open_regular(const struct entry *entry, struct stat *status);

#endif
