/* The probe contract: which question is asked. probes/registry.c lists them. */
#ifndef STRATA_PROBES_PROBE_H
#define STRATA_PROBES_PROBE_H

#include "probes/run/run.h"

struct example {
    const char *command; /* "strata seq /dev/sdb" */
    const char *purpose;
};

struct probe {
    const char *name;        /* the command: "seek", "fs bonnie" */
    const char *operands;    /* "TARGET..." */
    const char *summary;     /* one line, under 58 characters */
    const char *description; /* paragraphs, divided by \n, which --help wraps */
    struct example examples[5];
    size_t least_operands, most_operands;

    /* Numeric keys of its findings that --fail-if takes by name: "rpm cache.flush_ns". */
    const char *figures;

    /*
     * For a command that has a verdict: what that does to the exit code, and the checks that each
     * target must pass (core/result/verdict.h). `plan` may change run->result.judging, and declare
     * further checks.
     */
    enum judging judging;
    const char *checks[4];

    uint32_t shared;                   /* enum option_group */
    const struct option_spec *options; /* its own, or NULL; they fill run->state */
    bool changes_settings; /* it gets a keeper, which puts them back: probes/run/keeper.h */
    size_t state_bytes;    /* run->state starts as so many zero bytes */

    /*
     * For one that takes --resume: the options that its checkpoint carries, ending with NULL. No
     * file and no consent may be among them.
     */
    const char *const *carried;
    bool in_steps; /* it runs other probes, each of which watches the stack and hears the kernel */

    /*
     * Checks the arguments, opens the targets and declares what will be read and written, and
     * for how long. It writes nothing: the guard and --dry-run act on what it declares.
     */
    bool (*plan)(struct run *run, struct error *error);

    /*
     * Adds measurements, findings and views to run->result, and never prints. It keeps what it
     * has after a failure, and stops soon after interrupt_signal(), which is no failure.
     */
    bool (*run)(struct run *run, struct error *error);

    /* Optional: gets the words after its operands and --, which end with NULL, before `plan`. */
    void (*take_command)(struct run *run, char **words);

    void (*release)(struct run *run); /* optional: frees what `state` points to, however it ended */

    /*
     * Optional, for `report`. `absorb` takes another saved result into the verdict of one of its
     * own, if that is a part of it. `sum_up` fills an empty result with one verdict on several.
     */
    bool (*absorb)(struct result *own, const struct result *other);
    void (*sum_up)(const struct result *own, const json_t *names, size_t count, struct result *all);
};

const struct probe *probe_at(size_t index);        /* NULL past the last */
const struct probe *probe_named(const char *name); /* or NULL */

/* The question that a group of probes answers, if this probe is the first of its group. */
const char *probe_question_at(size_t index);

/* The first half of the trip: plan, then guard. */
bool probe_prepare(const struct probe *probe, struct run *run, struct error *error);

/* The second half: scratch files, then the probe. Under --dry-run, only the plan is reported. */
bool probe_execute(const struct probe *probe, struct run *run, struct error *error);

#endif
