/* What passes between the supervisor and its child. */
#ifndef STRATA_CLI_SUPERVISOR_SHARED_H
#define STRATA_CLI_SUPERVISOR_SHARED_H

#include <limits.h>
#include <sys/types.h>

#include "cli/supervisor/supervisor.h"
#include "core/base/blocking.h"

#define FLUSHED_DISKS_LIMIT 8
#define EVIDENCE_BYTES (1024 * 1024)

/* A list that changes in place, as JSON. One copy is complete whenever the child dies. */
struct evidence {
    atomic_size_t complete;
    char copies[2][EVIDENCE_BYTES];
};

/* Memory of both. The child writes it, but for the state, which they may race to change. */
struct supervisor_page {
    atomic_int state, exit_code;
    atomic_bool abandoned; /* a thread is stuck, so the child cannot end */
    atomic_bool out_of_memory;
    atomic_bool checkpointed; /* -o holds what the run needs to go on */
    struct blocking_note note;
    char flushed_disks[FLUSHED_DISKS_LIMIT][512]; /* in sysfs: those under files and directories */
    atomic_int judging;
    struct evidence checks, events;
};

struct supervisor {
    struct supervisor_page *page;
    pid_t child;
    int updates;  /* a JSON object on each line, to be merged into the result */
    int lifeline; /* the child kills itself when this is closed */
    uint64_t timeout_ns;
};

/* parent.c: watches the child until it ends or hangs. Returns the exit code. */
int supervisor_watch(const struct supervisor *supervisor, struct run *run);

/* takeover.c: the result of a child that gave none. */
struct ending {
    enum child_state state;
    uint64_t stuck_ns; /* how long its main thread has been blocked; 0 if it has died */
    int status;        /* as from waitpid; -1 if that cannot be had */
};
int supervisor_take_over(const struct supervisor *supervisor, const struct ending *ending,
                         const char *updates, struct run *run);

#endif
