/* What passes between the escort and its child. */
#ifndef STRATA_CLI_ESCORT_SHARED_H
#define STRATA_CLI_ESCORT_SHARED_H

#include <limits.h>
#include <sys/types.h>

#include "cli/escort/escort.h"
#include "core/base/blocking.h"

#define FLUSHED_DISKS_LIMIT 8

/* Memory of both. The child writes it, but for the stage, which they may race to change. */
struct escort_page {
    atomic_int stage, exit_code;
    atomic_bool abandoned; /* a thread is stuck, so the child cannot end */
    atomic_bool out_of_memory;
    struct blocking_note note;
    char flushed_disks[FLUSHED_DISKS_LIMIT][512]; /* in sysfs: those under files and directories */
};

struct escort {
    struct escort_page *page;
    pid_t child;
    int updates;  /* a JSON object on each line, to be merged into the result */
    int lifeline; /* the child kills itself when this is closed */
    uint64_t timeout_ns;
};

/* parent.c: watches the child until it ends or hangs. Returns the exit code. */
int escort_watch(const struct escort *escort, struct run *run);

/* stand_in.c: the result of a child that gave none. */
struct ending {
    enum stage stage;
    uint64_t stuck_ns; /* how long its main thread has been blocked; 0 if it has died */
    int status;        /* as from waitpid; -1 if that cannot be had */
};
int escort_stand_in(const struct escort *escort, const struct ending *ending, const char *updates,
                    struct run *run);

#endif
