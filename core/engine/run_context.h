/* What all timed work of one run shares: the clock, the hang limit, and who is watching. */
#ifndef STRATA_CORE_ENGINE_RUN_CONTEXT_H
#define STRATA_CORE_ENGINE_RUN_CONTEXT_H

#include <stdatomic.h>

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/engine/machine.h"

struct result;
struct json_t;

struct progress {
    const char *activity; /* "seek 4 KiB", "checking"; NULL says that the probe itself begins */
    uint64_t elapsed_ns;  /* of this activity, like the counts */
    uint64_t ios;
    uint64_t bytes;
    double fraction; /* of the whole run; NAN lets the planned duration speak */

    /* Optional. */
    const struct result *live;    /* the last moment, to draw in place of the line */
    const struct json_t *details; /* further keys for --stream */
};

struct request_log;
struct event_sink;

struct run_context {
    const struct clock *clock;
    uint64_t timeout_ns;
    uint64_t origin_ns; /* when the run began: events and measurements are dated from then */
    struct machine_rest rest;

    /* Each of these may be NULL. */
    struct request_log *log;
    struct event_sink *events;
    _Atomic(const char *) *fallback; /* a backend points it at words on what it did without */
    bool (*check_memory)(uint64_t bytes, struct error *error);
    const struct machine_readers *machine;
    int64_t (*prepare_thread)(void); /* called first in each worker thread; gives its id */
    bool (*thread_is_runnable)(int64_t id);
    void (*isolate_thread)(void); /* in a worker that will share no new descriptor with others */
    void (*observe)(void *observer, const struct progress *progress);
    void *observer;
};

/* Feeds the progress line and --stream. Cheap, but for the main thread only; thread groups call it.
 */
static inline void report_progress(const struct run_context *context,
                                   const struct progress *progress)
{
    if (context->observe)
        context->observe(context->observer, progress);
}

#endif
