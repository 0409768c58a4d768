/*
 * Says which access to a target the main thread is making, for the process that watches it.
 * Worker threads have a watchdog of their own (core/engine/thread_group.h).
 */
#ifndef STRATA_CORE_BASE_BLOCKING_H
#define STRATA_CORE_BASE_BLOCKING_H

#include <stdatomic.h>

#include "core/base/error.h"

struct blocking_note {
    atomic_uint serial;    /* odd during an access */
    atomic_uint allowed_s; /* 0, or a longer timeout than the watcher began with */
    char access[500];
};

/* Where the note is kept: memory that the watcher shares. Until then none is kept. */
void blocking_note_at(struct blocking_note *note);

/* For the main thread, and not nested. The words are the subject of "has had no answer". */
void blocking_begin(const char *format, ...) PRINTF_LIKE(1, 2);
void blocking_end(void);

void blocking_allow(uint64_t timeout_ns);

#endif
