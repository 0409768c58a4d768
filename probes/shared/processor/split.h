/*
 * Processor time by layer and kernel module. The work is done once more while the kernel is
 * sampled, so that sampling changes no measured figure.
 */
#ifndef STRATA_PROBES_SHARED_PROCESSOR_SPLIT_H
#define STRATA_PROBES_SHARED_PROCESSOR_SPLIT_H

#include "core/engine/workload.h"
#include "core/result/result.h"
#include "probes/shared/processor/owner.h"

#define CPU_PARTS_LIMIT 48
#define SPLIT_MOST_NS NS_PER_S /* that a command adds to a workload */

struct cpu_split {
    double ns_per_io; /* of all parts */
    double samples;
    size_t count; /* 0: it was not split */
    struct cpu_part {
        enum cpu_layer layer;
        char name[NODE_NAME_BYTES];
        double share;
    } parts[CPU_PARTS_LIMIT]; /* by layer, and the larger first */

    bool refused;     /* the system allows no sampling */
    char remark[200]; /* a clause: why there are no parts, or what they lack; or "" */
};

struct sampled_work {
    const struct target *target;
    const struct measurement *measured; /* the same work, done without sampling */
    uint64_t most_ns;

    /* Does it for about so long, and counts the requests. */
    bool (*run)(void *context, uint64_t duration_ns, uint64_t *ios, struct error *error);
    void *context;
};

/* False only if the work fails. What uses the processor too little to be sampled is not run. */
bool split_work(const struct sampled_work *work, struct cpu_split *split, struct error *error);

/* The same for a job, whose stop rule is replaced. */
bool split_job(const struct run_context *context, const struct job *job,
               const struct measurement *measured, uint64_t most_ns, struct cpu_split *split,
               struct error *error);

/* Adds `share` to a part, which is made if it is new. */
void split_add(struct cpu_split *split, enum cpu_layer layer, const char *name, double share);
void split_sort(struct cpu_split *split);

/* Sets the keys "processor", "processor_samples" and "processor_remark". */
void split_save(const struct cpu_split *split, json_t *object);

#endif
