/* Stalls, as the kernel's counters confirm them. The trace alone makes none, and hides none. */
#ifndef STRATA_PROBES_WATCH_STALLS_H
#define STRATA_PROBES_WATCH_STALLS_H

#include "probes/watch/sample.h"

/* Start from {0}, with `ended` set. */
struct stall_watch {
    /* Is told of each, at the lowest level that had it. It ended `ago_ns` before the last step did.
     */
    void (*ended)(void *listener, size_t level, uint64_t duration_ns, uint64_t ago_ns);
    void *listener;

    struct level_stall {
        bool was_in_flight;
        bool unseen; /* as in struct stall, of the open one */
        uint64_t suspended_ns;
        uint64_t silent_ns; /* for so long, requests were in flight and none ended */
        uint64_t open_ns;   /* the length of its stall so far, or 0 */
    } levels[NOWHERE];
};

/* The step has its uses, and as `stalls` what the tracer found. It is left with the true ones. */
void stalls_judge(struct stall_watch *watch, struct sample *step);

void stalls_finish(struct stall_watch *watch); /* ends those that are open */

/* A volume's request may take several turns at a disk, as for a bitmap and then for the data. */
bool is_behind_backlog(const struct sample *step, size_t disk, uint64_t wait_ns);

#endif
