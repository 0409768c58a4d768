/* One run of one probe: its arguments, its targets, its plan and its result. */
#ifndef STRATA_PROBES_RUN_RUN_H
#define STRATA_PROBES_RUN_RUN_H

#include "core/engine/run_context.h"
#include "core/engine/workload.h"
#include "core/result/result.h"
#include "probes/run/settings.h"

#define LEAST_DEFAULT_TIMEOUT_NS (30 * NS_PER_S) /* run_describe raises it to suit the stack */
#define TARGETS_LIMIT 256
#define SCRATCH_DEFAULT_BYTES (256 * MIB)

/* A target with what the plan does to it. */
struct subject {
    struct target *target;
    const char *label;       /* from --label, or NULL */
    uint64_t offset, length; /* the range, from --offset and --length */
    size_t slot;             /* its index in the outermost run */
    uint32_t number;         /* for its stamps: from 1, or 0 if that run has no other target */

    /* Declared by the probe's plan. */
    bool reads;
    bool writes;
    bool skip_fill;         /* the probe writes its scratch file itself before it reads it */
    bool keeps_to_zones;    /* its writes follow the rules of a host-managed disk */
    uint64_t old_signature; /* see struct permission */

    struct consent *consent; /* set by the guard, if `writes` or it is a scratch file */
};

/* Called once the stack and the disks' health have been checked too, and the verdict can be read.
 */
struct conclusion {
    void (*add)(void *context);
    void *context;
};

struct run {
    struct settings settings;
    void *state;       /* the probe's own options and working data */
    void *first_state; /* under --runs: a copy of that from before `plan` */
    char **operands;
    size_t operand_count;

    uint64_t seed;
    struct run_context context;
    struct result result;
    void (*mirror_events)(const json_t *events); /* optional: told each change, by any thread */
    struct arena arena; /* lasts until after `release`, in each of --runs */

    struct conclusion conclusion; /* optional; set by the probe's `run` */

    struct subject subjects[TARGETS_LIMIT]; /* in the order of the result's targets */
    size_t subject_count;
    uint64_t planned_ns; /* declared by the plan: at most about this long; 0 if it cannot tell */
    json_t *declared;    /* run_declare's sentences */
    struct text variants[2];        /* of the sequential and the random workloads */
    _Atomic(const char *) fallback; /* see struct run_context */
    const char *announcement;       /* optional, from `plan`: what is said as the run starts */

    const struct run *parent;      /* if this is a step of another run, which lends its targets */
    struct checkpoint *checkpoint; /* see probes/shared/checkpoint/checkpoint.h */
    json_t *resumed;               /* the result that --resume has read */
    uint64_t earlier_ns;           /* how long that had run */
};

/* What tables and sentences call it. */
static inline const char *subject_name(const struct subject *subject)
{
    return subject->label ? subject->label : subject->target->path;
}

/* For `plan`: describes a path and adds it to the result, but opens nothing. */
struct subject *run_describe(struct run *run, const char *path, struct error *error);

/* For `plan`: run_describe, then attaches the target and checks its range. Sets `reads`. */
struct subject *run_open(struct run *run, const char *path, struct error *error);
bool run_open_operands(struct run *run, struct error *error);

/* For `plan`: a further sentence for --dry-run. */
void run_declare(struct run *run, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * A job over the subject's range, through `backend`, one of --backend's values but BACKEND_ALL.
 * A tail that is no whole sector is cut off, with a warning. In `plan` it serves as a check; only
 * one made in `run` carries the guard's consent.
 */
bool run_job(struct run *run, size_t subject, uint64_t backend, struct job *job,
             struct error *error);

/* The same for a workload, which `auto` takes into account. */
bool run_workload_job(struct run *run, size_t subject, uint64_t backend,
                      const struct workload *workload, struct job *job, struct error *error);

/* Refuses, as unavailable, so much more memory than the machine, a cgroup or a ulimit leaves. */
bool run_check_memory(uint64_t bytes, struct error *error);

/* Frees the targets, the consents and what the plan declared. */
void run_close_subjects(struct run *run);

/* Frees those and the result. */
void run_close(struct run *run);

#endif
