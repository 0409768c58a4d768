/* The watchdog's rounds of a group's threads, sorted by target for core/engine/stall.h. */
#ifndef STRATA_CORE_ENGINE_STALL_SEARCH_H
#define STRATA_CORE_ENGINE_STALL_SEARCH_H

#include "core/engine/thread_group.h"

/* Start from {context, looked_ns}. */
struct stall_search {
    const struct run_context *context;
    uint64_t looked_ns;
    size_t count, latest;
    struct watched_target *targets;
};

/* A round, under the group's lock: look at each thread, then conclude. */
void stall_search_look(struct stall_search *search, struct io_thread *thread);
void stall_search_conclude(struct stall_search *search);

/* Reports the stalls that still last, and frees. */
void stall_search_end(struct stall_search *search);

#endif
