/* One kind of operation, run back to back in rounds, with its costs and counts. */
#ifndef STRATA_PROBES_LAYERS_STINT_H
#define STRATA_PROBES_LAYERS_STINT_H

#include "probes/layers/ladder.h"

/* Start from {0}, on the heap: it takes 130 KiB. */
struct stint {
    struct measurement sum, round;
    struct tallies tallies;
    struct samples samples;
};

struct step {
    uint64_t latency_ns;
    uint32_t bytes;
};
typedef bool step_function(void *context, struct step *step, struct error *error);

/* One more round, of at least one operation. For a member inside ladder_work. */
bool stint_run(struct stint *stint, struct ladder *ladder, uint64_t duration_ns,
               step_function *take_step, void *context, struct error *error);

/* A round of the cursor's reads at one level. */
bool stint_read(struct stint *stint, struct ladder *ladder, enum level level, struct cursor *cursor,
                uint64_t duration_ns, struct error *error);

/* Adds it to the result as "WORKLOAD LEVEL", unless it is empty. */
void stint_record(struct stint *stint, struct run *run, const struct ladder *ladder,
                  const char *workload, enum level level, const char *op, uint64_t record_bytes);

/* The mean size of the requests at the foot of the stack; NAN if none were counted. */
double stint_request_bytes(const struct stint *stint, bool writing);
double stint_mean_ns(const struct stint *stint);

const char *level_name(enum level level);

#endif
