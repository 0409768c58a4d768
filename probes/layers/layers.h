/* What the parts of `strata layers` share. */
#ifndef STRATA_PROBES_LAYERS_LAYERS_H
#define STRATA_PROBES_LAYERS_LAYERS_H

#include "core/result/field.h"
#include "probes/layers/level_samples.h"
#include "probes/shared/processor/split.h"

#define DEFAULT_DEPTH 32
#define TUNE_HINT "strata tune tries higher limits."

enum workload_kind {
    RANDOM_READ,
    SEQUENTIAL_READ,
    OVERWRITE,
    CREATE,
    QUEUED_READ,
    BUFFERED_READ,
    SEQUENTIAL_WRITE,
    QUEUED_WRITE,
    WORKLOAD_COUNT,
};

struct layers_state {
    struct number_list chosen; /* --workload */
    struct number depth;
    bool backend_named;
    bool wanted[WORKLOAD_COUNT];
    bool size_given;              /* so the scratch file is filled however long that takes */
    uint64_t share_ns;            /* of the time, for each workload */
    json_t *workloads;            /* the findings */
    struct cpu_cost most_doubted; /* of those shown */
    struct run *run;
    struct stack_levels levels;
};

struct reference {
    double ns;
    uint32_t bytes; /* 0 if it was not measured */
    struct cpu_cost cpu;
    double interrupts;
};

/* One workload, measured and interpreted. */
struct profile {
    enum workload_kind kind;
    char title[80];
    uint32_t record_bytes;
    bool appending; /* an OVERWRITE that extends the file instead: see measure_writes */
    bool paired;    /* or else by the counters */
    size_t pairs, mismatches;
    struct level_samples by_level[LEVEL_COUNT];
    const struct node *volumes[LEVEL_DISK + 1]; /* the one that each level is named by */
    uint32_t others[LEVEL_DISK];                /* devices at that level */
    struct throttle throttle;
    struct queued_evidence queued;
    struct breakdown breakdown;
    struct cpu_split split;        /* at the top level */
    struct reference cached, copy; /* of reads: from the page cache, and from /dev/zero */
    struct reference direct;       /* what buffered reads are held against */
    double direct_request_bytes;   /* its mean at the disks */
};

static inline bool workload_writes(enum workload_kind kind)
{
    return kind == OVERWRITE || kind == CREATE || kind == SEQUENTIAL_WRITE || kind == QUEUED_WRITE;
}

/* Each is in the file of its name, and keeps what it has measured after a failure. */
bool measure_reads(struct layers_state *state, struct profile *profile, struct error *error);
bool measure_writes(struct layers_state *state, struct profile *profile, struct error *error);
bool measure_queued(struct layers_state *state, struct profile *profile, struct error *error);
bool measure_queued_writes(struct layers_state *state, struct profile *profile,
                           struct error *error);
bool measure_buffered(struct layers_state *state, struct profile *profile, struct error *error);
bool measure_curves(struct layers_state *state, struct error *error);
bool compare_backends(struct layers_state *state, uint32_t record_bytes, struct error *error);

/* queued.c */

const struct backend *queued_backend(const struct layers_state *state);
struct queue_limit find_queue_limit(const struct node *node);
bool lacks_processor(const struct measurement *m);

/* Of a command that moves no data, on the busiest disk; none if that takes no such command. */
bool time_pings(struct layers_state *state, const struct profile *profile, struct samples *pings,
                struct error *error);

/* processor.c */

/* Once it is measured, each does the top level's work again, for `split`. */
bool split_steps(struct layers_state *state, struct profile *profile, step_function *take_step,
                 void *context, struct error *error); /* for the thread of levels_work */
bool split_queue(struct layers_state *state, struct profile *profile, struct error *error);

/* Where timing gave no verdict as the processor sets the pace: the split's, in words too; or NULL.
 */
const char *processor_verdict(const struct layers_state *state, const struct profile *profile,
                              struct text *sentence);
void show_processor(struct layers_state *state, const struct profile *profile, json_t *finding);
struct field cpu_field(struct layers_state *state, struct cpu_cost cost);
struct field interrupts_field(const struct layers_state *state, double per_io);

/* level_jobs.c */

bool level_has_jobs(const struct stack_levels *levels, enum level level);

/* The workload on a device, or for NULL on the file. False if the backend cannot read there. */
bool level_job(const struct layers_state *state, const struct level_device *device,
               const struct backend *backend, const struct workload *workload, struct job *job);

/* writes.c. Stops after `budget_ns` once there is enough to go on; `*length` is how much. */
bool fill_scratch(struct layers_state *state, uint64_t budget_ns, uint64_t *length,
                  struct error *error);

/* The stripe that sequential writes are to keep to; 0 if there is none. */
uint64_t stripe_to_keep(const struct stack_levels *levels);

/* explain.c */
const char *workload_name(size_t kind); /* NULL past the last */
const char *profile_title(const struct profile *profile);
const char *layer_name(const struct breakdown *breakdown, enum layer layer);
void explain_verdict(const struct profile *profile, struct text *sentence);
void explain_clue(const struct layers_state *state, const struct profile *profile,
                  struct text *clue);

void explain_volumes(const struct stack_levels *levels, const struct profile *profile,
                     struct text *clue);

/* explain_settings.c: those of the graph's slowdowns that bear on this workload and its verdict. */
void explain_settings(const struct stack_levels *levels, const struct profile *profile,
                      struct text *clue);

/* Whether fragments or a lowered max_sectors_kb are known to split this workload's requests. */
bool known_to_split(const struct stack_levels *levels, const struct profile *profile);

/* The mean read at the disks, when the lowest block level was read; NAN if it is not known. */
double raw_request_bytes(const struct profile *profile);

/* show.c */

/* Adds the measurements, findings, views and verdict of one workload. */
void show_profile(struct layers_state *state, struct profile *profile);
void show_queued(struct layers_state *state, struct profile *profile); /* show_queued.c */

/* The part that all workloads have. Frees `clue`, opens a table for more, returns the finding. */
json_t *show_verdict(struct layers_state *state, const struct profile *profile, const char *method,
                     struct text *clue, struct table *details);
struct reference reference_of(const struct level_samples *sampled);
struct node_title level_label(const struct profile *profile, enum level level);

#endif
