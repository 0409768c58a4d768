/* Running another program, which is sought on PATH. No shell is involved. */
#ifndef STRATA_CORE_BASE_PROGRAM_H
#define STRATA_CORE_BASE_PROGRAM_H

#include <sys/types.h>

#include "core/base/text.h"

struct program {
    pid_t pid;
    bool ended;
    int status; /* as a shell gives it: the exit code, or 128 and the signal */
};

/* It prints to `output`; if `quiet` it has no stdin or stderr. Returns 0 or an errno value. */
int program_start(struct program *program, const char *const *words, int output, bool quiet);

bool program_has_ended(struct program *program);
bool program_ends_within(struct program *program, uint64_t ns);

/*
 * Appends the standard output of words[0]. Returns 0 or an errno value:
 * ENOENT if it is not installed; and ETIMEDOUT, EFBIG or EINTR (an interrupt) after killing it.
 */
int program_capture(const char *const *words, uint64_t timeout_ns, size_t limit_bytes,
                    struct text *output);

/*
 * Forks a process to clean up after this one: in a session of its own, with all signals blocked and
 * no terminal. Each side gets its end of a pipe as `leash`, so the child sees this process end.
 */
pid_t program_fork_survivor(int *leash);

#endif
