/* A step of `accept`: another probe, run on some of the targets, and what is kept of that. */
#ifndef STRATA_PROBES_ACCEPT_STEP_H
#define STRATA_PROBES_ACCEPT_STEP_H

#include "probes/probe.h"

#define STEP_OPTIONS_MAX 4

/* One run of a step. */
struct step_call {
    size_t targets[TARGETS_LIMIT];
    size_t count;
    uint64_t seed;
    struct {
        const char *name;
        char value[32];
    } options[STEP_OPTIONS_MAX];
    size_t option_count;
    bool repeated; /* a later round, which is kept only if it finds something worse */
};

struct step {
    const char *name;  /* which its checks take before their own: "verify/data" */
    const char *probe; /* a command; or NULL, and then */
    const struct probe *own;
    const char *purpose; /* for --dry-run */

    const char *adds_to; /* optional: the earlier step whose checks it makes again */

    bool singly; /* one target after another: they would share the controller */
    bool arrays_only;
    bool needs_time; /* it is for what --time leaves */
    bool destroys;
    bool unstamped; /* what it writes cannot be told from other people's data */
    bool overlaid;  /* on a shelf its charts have a line for each target, and the rest goes */

    /* Optional. Adds options; false if there is nothing to run, or nothing more. */
    bool (*prepare)(struct run *run, struct step_call *call);
    bool in_rounds; /* it is run for as long as `prepare` says */

    /* Optional: settles further checks of the step's own result. */
    void (*judge)(struct run *step_run);
};

const struct step *step_at(size_t index); /* in order; NULL past the last */
bool step_applies(const struct step *step, const struct target *target);

/* The time that the steps but `verify` take, which the targets' sizes do not change. */
uint64_t steps_fixed_ns(const struct run *run);

/* The findings that a step has left for a target; or NULL. */
const json_t *step_findings(const struct run *run, size_t target, const char *step);

/* step_run.c. Adds what it finds to the result. False only if the whole run must end. */
bool step_run(struct run *run, const struct step *step, const struct step_call *call,
              struct error *error);

void step_mark_done(const struct run *run, const struct step *step, size_t target);

/* parts.c. A part is what one run of a step found of one target; the checkpoint keeps them. */
json_t *part_take(const struct step *step, struct run *step_run, size_t index);
bool part_is_worse(const struct result *whole, const json_t *part, size_t target);
void part_add(struct result *whole, const json_t *part, size_t target);
void views_rename(struct result *whole, size_t target, uint64_t number); /* after --resume */
void events_take(struct result *whole, const struct run *step_run);

/* What is no command by itself. */
extern const struct probe links_probe, parity_probe, self_test_probe;
bool plan_without_io(struct run *run, struct error *error); /* for those that only ask */

#endif
