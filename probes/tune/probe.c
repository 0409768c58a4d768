/* strata tune: which settings make this faster, and by how much? */
#include "probes/probe.h"
#include "core/engine/event_sink.h"
#include "probes/run/keeper.h"
#include "probes/run/workload_options.h"
#include "probes/shared/own_workload.h"
#include "probes/tune/tune.h"

#define TIME_DEFAULT_NS (170 * NS_PER_S) /* with what comes before and after, three minutes */

#define FIELD(name) offsetof(struct tune, name)

/* clang-format off */
static const struct option_spec options[] = {
    {"only", OPTION_CHOICE_LIST, FIELD(only), "NAME,...", "Try only these settings",
     .choice = tunable_name},
    {"live", OPTION_FLAG, FIELD(live), NULL,
     "Go ahead although others are using the disks; they will feel it"},
    {"pattern", OPTION_CHOICE, FIELD(pattern), "P", PATTERN_HELP, .choice = pattern_choice},
    {"replay", OPTION_INPUT, FIELD(trace_path), "TRACE",
     "Tune for a recorded workload, played flat out"},
    {"scale", OPTION_FLAG, FIELD(replay.scale), NULL, SCALE_HELP},
    {0},
};
/* clang-format on */

static bool find_knobs(struct run *run, struct tune *tune, struct error *error)
{
    const struct target *target = run->subjects[0].target;
    struct knob_filter filter = {tune->only.count ? 0 : UINT32_MAX, tune_load_traits(tune)};
    for (size_t i = 0; i < tune->only.count; i++)
        filter.names |= 1U << tune->only.values[i];
    if (!knobs_find(target_graph(target), filter, tune->logbook, &run->arena, &tune->knobs, error))
        return false;
    return tune->knobs.count > 0 ||
           fail(error, STATUS_UNAVAILABLE, "unsupported", "%s has no setting to try%s",
                target->path,
                tune->only.count && target_graph(target)->devices.count
                    ? " among those of --only, for this workload: --dry-run without --only lists "
                      "them"
                    : ": tune needs a disk under it that Linux shows in /sys/block");
}

static bool plan(struct run *run, struct error *error)
{
    struct tune *tune = run->state;
    const struct settings *settings = &run->settings;
    if (settings->bytes.given || settings->count.given || number_or(settings->runs, 1) > 1)
        return fail_usage(error, "tune sets the length and the number of its own trials: give "
                                 "--time for all of them, and no --bytes, --count or --runs");
    if (!(tune->logbook = keeper_logbook()))
        return fail(error, STATUS_UNAVAILABLE, "limit",
                    "there is no memory or descriptor left to keep a record of the settings");
    if (!tune_plan_loads(run, tune, error))
        return false;
    run->planned_ns = tune->time_ns = number_or(settings->time, TIME_DEFAULT_NS);
    if (settings->dry_run) {
        const bool found = find_knobs(run, tune, error);
        if (found)
            tune_declare(run, tune);
        return found;
    }
    return knobs_reserve(target_graph(run->subjects[0].target), &run->arena, error) &&
           find_knobs(run, tune, error) && (tune->live || tune_check_quiet(run, error));
}

static bool run_tune(struct run *run, struct error *error)
{
    struct tune *tune = run->state;
    const bool ok = tune_search(run, tune, error);
    keeper_finish(&run->result);
    if (run->context.events)
        run->context.events->settle(run->context.events);
    tune_report(run, tune);
    return ok;
}

static void release(struct run *run)
{
    replay_free(&((struct tune *)run->state)->replay);
}

const struct probe tune_probe = {
    .name = "tune",
    .operands = "TARGET",
    .summary = "Which settings make this faster, and by how much?",
    .description =
        "Tries the settings of every level under a disk, an array or a directory, in turns with "
        "the present ones, and measures the winners afresh. It prints the commands, and how to "
        "keep their settings, but applies nothing for good: every setting is put back, however "
        "the run ends. It never touches a write cache or flushes.\n"
        "The workload is a small set of reads, with writes in a directory or under --destroy; or "
        "what the options describe; or a trace. --time is for the whole search (default: about 3 "
        "minutes). It needs root, and Linux.",
    .examples = {{"strata tune /dev/sdb", "For reads of several kinds"},
                 {"strata tune /srv --op mixed --record 8K --depth 16", "For a database's load"},
                 {"strata tune /dev/md0 --dry-run", "What would be tried"},
                 {"strata tune /srv --replay day.csv --scale", "For a recorded workload"}},
    .least_operands = 1,
    .most_operands = 1,
    .figures = "gain",
    .shared = TAKES_EVERYTHING,
    .options = options,
    .state_bytes = sizeof(struct tune),
    .changes_settings = true,
    .plan = plan,
    .run = run_tune,
    .release = release,
};
