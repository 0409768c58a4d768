/* strata compare: which is faster, and is the difference real? */
#include <stdlib.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "probes/compare/levels.h"
#include "probes/compare/live.h"
#include "probes/compare/operand.h"
#include "probes/compare/saved.h"
#include "probes/probe.h"
#include "probes/run/workload_options.h"
#include "probes/shared/comparison/judgement.h"
#include "probes/shared/own_workload.h"
#include "probes/shared/rounds.h"

#define TAKES_MEASURING (TAKES_EVERYTHING & ~(TAKES_OUTPUT | TAKES_RUN))

struct compare_state {
    struct number allowed_loss, drift, rounds, access;
    struct number_list before, after; /* the operands at which these options stand */
    struct saved_input *inputs;       /* NULL unless the operands are saved results */
    const char *trace_path;
    struct replay replay;
    struct compare_plan plan;
    struct comparison comparison;
};

#define FIELD(name) offsetof(struct compare_state, name)

static const struct option_spec options[] = {
    {"fail-if-slower", OPTION_PERCENT, FIELD(allowed_loss), "N%",
     "Exit 1 if any input is certainly slower than the first, and by more than this",
     .most = 1000000},
    {"before", OPTION_OPERANDS, FIELD(before), "RESULT...",
     "Saved runs of the same command, from before a change"},
    {"after", OPTION_OPERANDS, FIELD(after), "RESULT...", "Those from after it"},
    {"drift", OPTION_PERCENT, FIELD(drift), "N%",
     "How much saved runs are taken to differ by themselves, until there are enough to show it "
     "(default 10%)",
     .most = 1000000},
    {"rounds", OPTION_COUNT, FIELD(rounds), "N",
     "How many turns each target takes at each workload (default 20)", .least = SAMPLES_LEAST,
     .most = TRIALS_MAX},
    {"pattern", OPTION_CHOICE, FIELD(access), "P", PATTERN_HELP, .choice = pattern_choice},
    {"replay", OPTION_INPUT, FIELD(trace_path), "TRACE",
     "Compare them on a recorded workload, as strata replay plays it"},
    {"speed", OPTION_TEXT, FIELD(replay.speed), "N",
     "With --replay: N times as fast as recorded (default max: flat out)"},
    {"scale", OPTION_FLAG, FIELD(replay.scale), NULL, SCALE_HELP},
    {0},
};

/* The settings start as zeros, and each type of field says at its start whether it was given. */
static bool is_given(const struct option_spec *option, const void *settings)
{
    static const char zeros[sizeof(struct number)];
    const size_t bytes = option->type == OPTION_FLAG     ? sizeof(bool)
                         : option->type == OPTION_PARSED ? sizeof(struct number)
                                                         : sizeof(size_t);
    return memcmp((const char *)settings + option->field, zeros, bytes) != 0;
}

static bool plan_saved(struct run *run, struct error *error)
{
    struct compare_state *state = run->state;
    const char *idle = state->rounds.given        ? "rounds"
                       : state->access.given      ? "pattern"
                       : state->trace_path        ? "replay"
                       : run->settings.runs.given ? "runs"
                                                  : NULL;
    for (const struct option_spec *option = shared_options; option->name; option++)
        if (option->group & TAKES_MEASURING && is_given(option, &run->settings))
            idle = option->name;
    run_declare(run, "It would read %zu saved results, and time nothing.", run->operand_count);
    if (idle)
        return fail_usage(error, "--%s is for timing targets, but %s is a saved result", idle,
                          run->operands[0]);
    state->inputs = arena_allocate(&run->arena, run->operand_count, sizeof *state->inputs);
    return operands_group(run, &state->before, &state->after, state->inputs, error);
}

static bool plan_replay(struct run *run, struct error *error)
{
    struct compare_state *state = run->state;
    const char *idle = state->access.given ? "pattern" : NULL;
    for (const struct option_spec *option = shared_options; option->name; option++)
        if (option->group & (TAKES_RECORD | TAKES_QUEUE | TAKES_LOAD | TAKES_PACE | TAKES_TIME) &&
            is_given(option, &run->settings) && strcmp(option->name, "op") != 0 &&
            strcmp(option->name, "count") != 0 && strcmp(option->name, "depth") != 0)
            idle = option->name;
    if (idle)
        return fail_usage(error,
                          "--%s does not go with --replay: the trace is the workload, and "
                          "--op, --count, --depth and --speed shape it",
                          idle);
    return compare_plan_replay(run, &state->replay, state->trace_path,
                               (size_t)number_or(state->rounds, ROUNDS_DEFAULT), &state->plan,
                               error);
}

static bool plan_compare(struct run *run, struct error *error)
{
    struct compare_state *state = run->state;
    const bool sided = state->before.count + state->after.count > 0;
    bool saved = false;
    if (!operands_classify(run->operands, run->operand_count, &saved, error))
        return false;
    if (!state->trace_path && (state->replay.speed || state->replay.scale))
        return fail_usage(error, "--speed and --scale are for --replay TRACE");
    if (saved)
        return plan_saved(run, error);
    if (sided || state->drift.given)
        return fail_usage(error, "--%s is for saved results, and %s is none. -o FILE saves one",
                          sided ? "before" : "drift", run->operands[0]);
    if (run->operand_count < 2)
        return fail_usage(error, "compare needs a second target to hold against %s",
                          run->operands[0]);
    if (state->trace_path)
        return plan_replay(run, error);
    return run_open_operands(run, error) &&
           compare_plan_make(run, state->access, (size_t)number_or(state->rounds, ROUNDS_DEFAULT),
                             &state->plan, error);
}

static void tell_other_traffic(struct result *result)
{
    EACH_JSON (warning, result_part(result, "warnings"))
        if (json_text_is(warning, "code", "busy"))
            result_conclude(result, "%s Measure that again before you act on a difference.",
                            json_get_text(warning, "text"));
}

static bool compare_saved(struct run *run, struct error *error)
{
    struct compare_state *state = run->state;
    struct comparison *comparison = &state->comparison;
    if (!saved_gather(state->inputs, run->operand_count, comparison, &run->result, error))
        return false;
    if (interrupt_signal())
        return true;
    const bool ok = comparison_judge(comparison, state->allowed_loss, &run->result, error);
    if (ok || strcmp(error->code, "slower") == 0) {
        levels_report(comparison, &run->result);
        tell_other_traffic(&run->result);
    }
    return ok;
}

static bool run_compare(struct run *run, struct error *error)
{
    struct compare_state *state = run->state;
    struct comparison *comparison = &state->comparison;
    comparison->drift = state->drift.given ? (double)state->drift.value / 1e6 : DRIFT_DEFAULT;
    if (state->inputs)
        return compare_saved(run, error);
    if (state->trace_path && !replay_settle(run, &state->replay, error))
        return false;
    const bool ok = compare_plan_run(run, &state->plan, comparison, error);
    return comparison_finish_live(comparison, ok, state->allowed_loss, &run->result, error);
}

static void release_compare(struct run *run)
{
    struct compare_state *state = run->state;
    free(state->plan.workloads);
    replay_free(&state->replay);
    comparison_free(&state->comparison);
}

const struct probe compare_probe = {
    .name = "compare",
    .operands = "A B...",
    .summary = "Which is faster? Live targets, or saved results",
    .description =
        "Given targets, it measures them in turns for about a minute, read-only: the cost of a "
        "command, cached and sequential transfer, random reads, tail latency and CPU. --op, "
        "--record, --depth, --threads, --rate, --bytes or --pattern replace that set. --time, "
        "--count and --bytes are for each workload on each target, all rounds together.\n"
        "Given saved results, it matches their measurements like with like, and judges rates and "
        "latency tails by the spread between runs. Save each side with --runs 5, or give several "
        "files after --before and --after: one run a side can show only a large change.\n"
        "Each is held against the first, with an interval that allows for the number of rows. "
        "Three or more get one matrix and a ranking. For disks it says where the difference lies: "
        "in the driver, the controller and link, or the disk. Whatever failed "
        "comes first, is not ranked, and makes the exit code 1.",
    .examples = {{"strata compare /dev/sda /dev/sdb", "one controller against another"},
                 {"strata compare /dev/sda /dev/sdb --record 4K --depth 1,8,64",
                  "workloads of your own"},
                 {"strata compare before.json after.json --fail-if-slower 5%",
                  "a check for CI or git bisect run"},
                 {"strata compare --before old/*.json --after new/*.json", "several runs a side"},
                 {"strata compare shelf/*.json", "find the slow disks"}},
    .least_operands = 1,
    .most_operands = SAVED_INPUTS_LIMIT,
    .shared = TAKES_EVERYTHING,
    .options = options,
    .state_bytes = sizeof(struct compare_state),
    .plan = plan_compare,
    .run = run_compare,
    .release = release_compare,
};
