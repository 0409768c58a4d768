/* Loading the tracer's programs into the kernel, and attaching them. */
#ifndef STRATA_PROBES_WATCH_PROGRAMS_H
#define STRATA_PROBES_WATCH_PROGRAMS_H

#include <bpf/libbpf.h>

#include "probes/watch/tracer.h"
#include "probes/watch/with-libbpf/maps.h"

#define LINKS_LIMIT 96

struct programs {
    struct bpf_object *object;
    struct hooks *hooks; /* while it is loaded */
    size_t link_count;
    struct bpf_link *links[LINKS_LIMIT];
    uint32_t shards; /* copies of the iostats */
    bool preempts;   /* the kernel may preempt a program */
    bool calls;      /* any are traced */
    bool throttles;  /* likewise */
};

/* Start from {0}. What cannot be had of the calls is left out, and told in `missing`. */
bool programs_start(struct programs *programs, const struct trace_plan *plan, struct text *missing,
                    struct error *error);

/* Events that the kernel dropped, as their program was running already and has no twin. */
uint64_t programs_missed(const struct programs *programs);

void programs_stop(struct programs *programs);

#endif
