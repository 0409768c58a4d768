/* Sampling every processor's call chain in the kernel, and timing a controller's interrupts. */
#ifndef STRATA_DRIVERS_SAMPLING_SAMPLER_H
#define STRATA_DRIVERS_SAMPLING_SAMPLER_H

#include "core/base/error.h"
#include "core/engine/machine.h"

#define SAMPLE_PERIOD_NS 484675 /* on average */
#define CHAIN_LIMIT 128

struct chain {
    bool own;                        /* this process was running */
    size_t count;                    /* 0: outside the kernel */
    uint64_t addresses[CHAIN_LIMIT]; /* the innermost first */
};

struct sampling {
    bool handlers_timed;
    double handler_ns; /* which no sample can see */
    uint64_t records, lost;
};

/* `see` is called by a thread of the sampler's own. NULL, with a clause in `error`, on failure. */
struct sampler *sampler_start(const struct interrupt_lines *lines,
                              void (*see)(void *context, const struct chain *chain), void *context,
                              struct error *error);
struct sampling sampler_stop(struct sampler *sampler);

#endif
