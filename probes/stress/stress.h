/* What stress.c, which plans and runs, leaves for report.c. */
#ifndef STRATA_PROBES_STRESS_STRESS_H
#define STRATA_PROBES_STRESS_STRESS_H

#include "probes/run/run.h"
#include "probes/stress/mix.h"
#include "probes/stress/shrink.h"

struct stress_options {
    struct number max_errors, again, stamped, old_signature;
    struct number_list ops;
    struct number resets, reset_count, shrink_time;
    const char *shrink_path;
    const struct resetter *resetter; /* once it runs */
};

/* Of one target. */
struct stress_state {
    struct stress_load stress;
    uint32_t transfer_limit_bytes; /* 0 if it is unknown */
    json_t *kernel_lines;          /* until the load ended; NULL if the log cannot be read */

    bool was_shrunk, was_saved;
    struct shrunk shrunk;
};

/* The words of --op: read and write, and then the extras. */
#define PLAIN_OPS 2
const char *stress_op_choice(size_t index);

void stress_report(const struct run *run, struct exercise *exercise, struct stress_state *state,
                   struct result *result);

#endif
