/* One kind of operation, run back to back in rounds, with its costs and counts. */
#ifndef STRATA_PROBES_LAYERS_LEVEL_SAMPLES_H
#define STRATA_PROBES_LAYERS_LEVEL_SAMPLES_H

#include "probes/layers/stack_levels.h"

/* Start from {0}, on the heap: it is large. */
struct level_samples {
    struct measurement sum;
    struct counted_rounds counts;
    struct samples samples;
};

struct timed_step {
    enum op_kind kind;
    uint64_t latency_ns;
    uint32_t bytes;
};
typedef bool step_function(void *context, struct timed_step *step, struct error *error);

/* One more round, of at least one operation. For the thread of levels_work. */
bool sample_round(struct level_samples *sampled, struct stack_levels *levels, enum level level,
                  uint64_t duration_ns, step_function *take_step, void *context,
                  struct error *error);

struct level_reader {
    struct stack_levels *levels;
    enum level level;
    struct address_cursor *cursor;
};
step_function level_read_next; /* of a level_reader */

/* A round of the cursor's reads at one level. */
bool sample_reads(struct level_samples *sampled, struct stack_levels *levels, enum level level,
                  struct address_cursor *cursor, uint64_t duration_ns, struct error *error);

/* Adds a level's measurement to the result as "WORKLOAD LEVEL". `volume` may be NULL. */
void record_level(struct run *run, struct measurement *measurement, const char *workload,
                  enum level level, const struct node *volume);

/* Labels the sum and records it, unless it is empty. */
void sampled_record(struct level_samples *sampled, struct run *run,
                    const struct stack_levels *levels, const char *workload, enum level level,
                    const char *op, uint64_t record_bytes);

/* What the counters of its rounds have to say, but for what only the workload knows. */
struct counted_evidence sampled_evidence(const struct level_samples *sampled,
                                         const struct stack_levels *levels, enum level level);

/* The mean size of the reads at the bottom of the stack; NAN if none were counted. */
double sampled_request_bytes(const struct level_samples *sampled);
double sampled_mean_ns(const struct level_samples *sampled);

const char *level_name(enum level level);

#endif
