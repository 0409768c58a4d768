/* The sustain command: its options, its plan and its run. */
#include <math.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "probes/run/workload_options.h"
#include "probes/shared/transfer/transfer.h"
#include "probes/sustain/precondition.h"
#include "probes/sustain/report.h"

#define DEFAULT_MIN_NS (60 * NS_PER_S)
#define DEFAULT_CAP_TIMES 5 /* of --min-time */
#define ROUNDS_IN_MIN_TIME 20
#define SNIA_ROUND_NS (60 * NS_PER_S)
#define TIME_LIMIT_NS (30 * 86400 * NS_PER_S)

struct sustain {
    struct number sequential, min_time, round;
    bool precondition;

    struct cell cell;
    uint64_t min_ns, round_ns, cap_ns;
};

/* clang-format off */
static const struct option_spec options[] = {
    {"pattern", OPTION_CHOICE, offsetof(struct sustain, sequential), "P",
     "Records of 4K at depth 32 in shuffled order (the default), or of 1M at depth 4 in sequence",
     .choice = pattern_choice},
    {"min-time", OPTION_TIME, offsetof(struct sustain, min_time), "T",
     "Go on for this long even if it is steady (default 1m, or --time if that is less)",
     .most = TIME_LIMIT_NS},
    {"round", OPTION_TIME, offsetof(struct sustain, round), "T",
     "Steady is judged on the last five rounds of this length (default: a twentieth of --min-time, "
     "from 1s to 1m)", .least = 10 * NS_PER_MS, .most = TIME_LIMIT_NS},
    {"precondition", OPTION_FLAG, offsetof(struct sustain, precondition), NULL,
     "Before a workload that writes: discard the range, and write it twice over"},
    {0},
};
/* clang-format on */

static bool plan_times(struct sustain *sustain, struct number time, struct error *error)
{
    const uint64_t limit_ns = number_or(time, UINT64_MAX);
    sustain->min_ns = number_or(sustain->min_time, min_u64(DEFAULT_MIN_NS, limit_ns));
    const uint64_t suited_ns =
        max_u64(min_u64(NS_PER_S, limit_ns / (2 * WINDOW_ROUNDS)),
                min_u64(SNIA_ROUND_NS, sustain->min_ns / ROUNDS_IN_MIN_TIME));
    sustain->round_ns = number_or(sustain->round, max_u64(NS_PER_MS, suited_ns));
    const uint64_t window_ns = WINDOW_ROUNDS * sustain->round_ns;
    sustain->cap_ns = number_or(
        time, DEFAULT_CAP_TIMES * max_u64(DEFAULT_MIN_NS, max_u64(sustain->min_ns, window_ns)));
    if (sustain->min_ns > sustain->cap_ns)
        return fail_usage(error,
                          "--min-time is longer than --time, which caps the run: raise --time");
    return window_ns <= sustain->cap_ns ||
           fail_usage(error, "steady is judged on five rounds, which take %s: raise --time%s",
                      show_ns(window_ns).text, sustain->round.given ? ", or lower --round" : "");
}

static void declare_writes(struct run *run, const struct workload *workload)
{
    const struct stop_rule *stop = &workload->stop;
    const double seconds = (double)(stop->time_ns + stop->warmup_ns) / 1e9;
    const double bounds[] = {(double)stop->bytes, (double)stop->count * workload->record_bytes,
                             workload->pacing.bytes_per_s * seconds,
                             workload->pacing.requests_per_s * workload->record_bytes * seconds};
    double bytes = INFINITY;
    for (size_t i = 0; i < COUNT_OF(bounds); i++)
        bytes = bounds[i] > 0 ? fmin(bytes, bounds[i]) : bytes;
    if (isfinite(bytes))
        run_declare(run, "The workload would write at most %s.", show(UNIT_BYTES, bytes).text);
    else
        run_declare(run,
                    "The workload would write all that the target takes: up to %s for each "
                    "100 MiB/s. --bytes sets a limit.",
                    show(UNIT_BYTES, 100.0 * MIB * seconds).text);
}

static bool sustain_plan(struct run *run, struct error *error)
{
    struct sustain *sustain = run->state;
    if (!plan_times(sustain, run->settings.time, error) || !run_open_operands(run, error))
        return false;
    const bool random = !sustain->sequential.value;
    const struct matrix_defaults defaults = {
        .name = "sustain",
        .random = random,
        .records = {1, {in_whole_sectors(run, random ? 4 * KIB : MIB)}},
        .depths = {1, {random ? 32 : 4}},
        .stop.time_ns = sustain->cap_ns};
    if (!matrix_plan_one(run, &defaults, &sustain->cell, error))
        return false;
    struct workload *workload = &sustain->cell.workload;
    workload->stop.time_ns = sustain->cap_ns;
    run->planned_ns = workload->stop.warmup_ns + sustain->cap_ns;
    if (sustain->precondition && !load_writes(workload->load))
        return fail_usage(error, "--precondition overwrites the range, so it needs an --op that "
                                 "writes, such as --op write");
    if (sustain->precondition && !precondition_plan(run, sustain->cell.backend, error))
        return false;
    run_declare(run, "It would stop once five rounds of %s are steady, but not before %s%s.",
                show_ns(sustain->round_ns).text,
                show_ns(max_u64(sustain->min_ns, WINDOW_ROUNDS * sustain->round_ns)).text,
                sustain->precondition ? "; these times leave out the preconditioning" : "");
    if (run->subjects[0].writes)
        declare_writes(run, workload);
    return true;
}

static bool sustain_run(struct run *run, struct error *error)
{
    const struct sustain *sustain = run->state;
    struct job job;
    if (!cell_jobs(run, &sustain->cell, &job, error) ||
        (sustain->precondition && !precondition_run(run, sustain->cell.backend, error)))
        return false;
    if (interrupt_signal())
        return true;
    struct steady_run *steady = arena_allocate(&run->arena, 1, sizeof *steady);
    struct measurement *whole = arena_allocate(&run->arena, 1, sizeof *whole);
    steady->min_ns = sustain->min_ns;
    steady->round_ns = sustain->round_ns;
    const bool ok = steady_measure(steady, &run->context, &job, whole, error);
    report_sustain(&run->result, steady, &job, whole);
    return ok;
}

const struct probe sustain_probe = {
    .name = "sustain",
    .operands = "TARGET",
    .summary = "What rate does it hold once its cache or credit is gone?",
    .description =
        "Runs one workload until its rate is steady, and reports the first rate, where that fell, "
        "and the sustained rate with its latency. Steady is SNIA's rule: the last five rounds lie "
        "within 20% of one another, and drift by at most 10%.\n"
        "A burst is steady too while it lasts, so the run goes on for at least --min-time; make "
        "that longer than any burst that you suspect. --time caps it (default: five times as long, "
        "and at least 5m). \"Not steady\" is a result, with exit code 0.",
    .examples =
        {
            {"strata sustain /dev/vdb --min-time 40m", "A cloud disk with burst credit, read only"},
            {"strata sustain /dev/sdb --op write --pattern seq --destroy",
             "When does the write cache fill? Overwrites data"},
            {"strata sustain /dev/sdb --op write --precondition --destroy",
             "Random writes on a full flash drive"},
            {"strata sustain /srv --fail-if 'sustained.iops<3000'", "For a script"},
        },
    .least_operands = 1,
    .most_operands = 1,
    .figures = "steady first.iops first.bytes_per_s sustained.iops sustained.bytes_per_s "
               "sustained.p99_ns sustained.p999_ns held_ns held_bytes",
    .shared = TAKES_EVERYTHING & ~TAKES_LISTS,
    .options = options,
    .state_bytes = sizeof(struct sustain),
    .plan = sustain_plan,
    .run = sustain_run,
};
