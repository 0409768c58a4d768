/* What the parts of `strata layers` share. */
#ifndef STRATA_PROBES_LAYERS_LAYERS_H
#define STRATA_PROBES_LAYERS_LAYERS_H

#include "core/result/field.h"
#include "probes/layers/level_samples.h"

#define DEFAULT_DEPTH 32

enum workload_kind { RANDOM_READ, SEQUENTIAL_READ, OVERWRITE, CREATE, QUEUED_READ, WORKLOAD_COUNT };

struct layers_state {
    struct number_list chosen; /* --workload */
    struct number depth;
    bool backend_named;
    bool wanted[WORKLOAD_COUNT];
    bool size_given;   /* so the scratch file is filled however long that takes */
    uint64_t share_ns; /* of the time, for each workload */
    json_t *workloads; /* the findings */
    struct run *run;
    struct stack_levels levels;
};

struct reference {
    double ns, cpu_ns;
    uint32_t bytes; /* 0 if it was not measured */
};

/* One workload, measured and interpreted. */
struct outcome {
    enum workload_kind kind;
    char title[80];
    uint32_t record_bytes;
    bool appending; /* an OVERWRITE that extends the file instead: see measure_writes */
    bool paired;    /* or else by the counters */
    size_t pairs, mismatches;
    struct level_samples by_level[LEVEL_COUNT];
    const struct volume *volumes[LEVEL_DISK + 1]; /* the one that each level is named by */
    uint32_t others[LEVEL_DISK];                  /* devices at that level */
    struct throttle throttle;
    struct queued_evidence queued;
    struct breakdown breakdown;
    struct reference cached, copy; /* of reads: from the page cache, and from /dev/zero */
};

static inline bool workload_writes(enum workload_kind kind)
{
    return kind == OVERWRITE || kind == CREATE;
}

/* Each is in the file of its name, and keeps what it has measured after a failure. */
bool measure_reads(struct layers_state *state, struct outcome *outcome, struct error *error);
bool measure_writes(struct layers_state *state, struct outcome *outcome, struct error *error);
bool measure_queued(struct layers_state *state, struct outcome *outcome, struct error *error);
bool measure_curves(struct layers_state *state, struct error *error);
bool compare_backends(struct layers_state *state, uint32_t record_bytes, struct error *error);

/* level_jobs.c */

bool level_has_jobs(const struct stack_levels *levels, enum level level);

/* The workload on a device, or for NULL on the file. False if the backend cannot read there. */
bool level_job(const struct layers_state *state, const struct level_device *device,
               const struct backend *backend, const struct workload *workload, struct job *job);

/* writes.c. Stops after `budget_ns` once there is enough to go on; `*length` is how much. */
bool fill_scratch(struct layers_state *state, uint64_t budget_ns, uint64_t *length,
                  struct error *error);

/* explain.c */
const char *workload_name(size_t kind); /* NULL past the last */
const char *outcome_title(const struct outcome *outcome);
const char *layer_name(enum layer layer);
struct label {
    char text[112];
};
struct label volume_label(const struct volume *volume); /* "dm-1 (crypt)" */
void explain_verdict(const struct outcome *outcome, struct text *sentence);
void explain_clue(const struct layers_state *state, const struct outcome *outcome,
                  struct text *clue);

void explain_volumes(const struct stack_levels *levels, const struct outcome *outcome,
                     struct text *clue);

/* Whether fragments or a lowered max_sectors_kb are known to split this workload's requests. */
bool known_to_split(const struct stack_levels *levels, const struct outcome *outcome);

/* The mean read at the disks, when the lowest block level was read; NAN if it is not known. */
double raw_request_bytes(const struct outcome *outcome);

/* show.c */

/* Adds the measurements, findings, views and verdict of one workload. */
void show_outcome(struct layers_state *state, struct outcome *outcome);
void show_queued(struct layers_state *state, struct outcome *outcome); /* show_queued.c */

/* The part that all workloads have. Frees `clue`, opens a table for more, returns the finding. */
json_t *show_verdict(struct layers_state *state, const struct outcome *outcome, const char *method,
                     struct text *clue, struct table *details);
struct label level_label(const struct outcome *outcome, enum level level);

#endif
