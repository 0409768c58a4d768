/*
 * Tracing with BPF. Nothing is pinned and no shared setting is touched, so the kernel removes all
 * of it when the process ends, however it ends.
 */
#ifndef STRATA_PROBES_WATCH_TRACER_H
#define STRATA_PROBES_WATCH_TRACER_H

#include "core/base/text.h"
#include "core/engine/request_log.h"
#include "probes/watch/sample.h"
#include "probes/watch/users.h"

struct trace_plan {
    const struct topology *topology;
    bool calls;           /* also the level above the block layer */
    uint32_t pid;         /* time only its calls, and its descendants'; 0: all */
    uint64_t cgroup;      /* likewise, by its id */
    struct log_page *log; /* gets the requests of recorded_level; may be NULL */
    size_t recorded_level;
};

struct tracer;

/* NULL if there can be no tracing. Otherwise `missing` gets a sentence for each part left out. */
struct tracer *tracer_open(const struct trace_plan *plan, struct text *missing,
                           struct error *error);

/* Adds what happened since the last call, or since tracer_open, to an empty sample. */
void tracer_read(struct tracer *tracer, struct sample *sample, struct users *users);

/* Passes recorded requests on to the log. To be called many times a second. */
void tracer_drain(struct tracer *tracer);

void tracer_close(struct tracer *tracer); /* takes NULL */

#endif
