/* One kind of operation, run back to back in rounds, with its costs and counts. */
#ifndef STRATA_PROBES_LAYERS_LEVEL_SAMPLES_H
#define STRATA_PROBES_LAYERS_LEVEL_SAMPLES_H

#include "probes/layers/stack_levels.h"

/* Start from {0}, on the heap: it takes 130 KiB. */
struct level_samples {
    struct measurement sum, round;
    struct counted_rounds counts;
    struct samples samples;
};

struct step {
    uint64_t latency_ns;
    uint32_t bytes;
};
typedef bool step_function(void *context, struct step *step, struct error *error);

/* One more round, of at least one operation. For a member inside levels_work. */
bool sample_round(struct level_samples *sampled, struct stack_levels *levels, uint64_t duration_ns,
                  step_function *take_step, void *context, struct error *error);

/* A round of the cursor's reads at one level. */
bool sample_reads(struct level_samples *sampled, struct stack_levels *levels, enum level level,
                  struct cursor *cursor, uint64_t duration_ns, struct error *error);

/* Adds it to the result as "WORKLOAD LEVEL", unless it is empty. */
void sampled_record(struct level_samples *sampled, struct run *run,
                    const struct stack_levels *levels, const char *workload, enum level level,
                    const char *op, uint64_t record_bytes);

/* The mean size of the requests at the bottom of the stack; NAN if none were counted. */
double sampled_request_bytes(const struct level_samples *sampled, bool writing);
double sampled_mean_ns(const struct level_samples *sampled);

const char *level_name(enum level level);

#endif
