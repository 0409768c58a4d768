/* The load command: its options, its plan and its run. */
#include <ctype.h>
#include <string.h>

#include "core/base/memory.h"
#include "probes/load/report.h"
#include "probes/shared/transfer/transfer.h"

#define DEFAULT_DEPTH 64
#define WRITER_DEPTH 4
#define BUDGET_NS (100 * NS_PER_S) /* leaves room to drain slow queues within two minutes */
#define STEP_MOST_NS (6 * NS_PER_S)

struct load_state {
    struct latency_target target;
    struct number poisson;
    bool writes;

    struct cell cell;
    uint64_t step_ns;
};

static bool parse_latency(const struct option_spec *option, const char *text, void *field,
                          struct error *error)
{
    struct latency_target *target = field;
    char typed[80];
    target->quantile = 0;
    bool ok = text_format(typed, sizeof typed, "%s", text);
    for (char *at = typed; *at; at++)
        *at = (char)tolower((uint8_t)*at);
    char *limit = typed;
    const char *figure = strchr(typed, '<') ? text_trim(strsep(&limit, "<")) : "p99";
    limit = text_trim(limit + (*limit == '='));

    /* A bare 2 would be seconds, which every disk meets. */
    ok = ok && text_format(target->figure, sizeof target->figure, "%s", figure) &&
         (strcmp(figure, "mean") == 0 || parse_percentile(figure, &target->quantile)) &&
         parse_time(limit, &target->limit_ns) && target->limit_ns > 0 &&
         isalpha((uint8_t)limit[strlen(limit) - 1]);
    return ok || fail_usage(error,
                            "--%s takes a percentile or the mean, <, and a time with its unit, in "
                            "quotes: 'p99<2ms', 'p99.9<10ms' or 'mean<500us'; not '%.80s'",
                            option->name, text);
}

/* clang-format off */
static const struct option_spec options[] = {
    {"latency", OPTION_PARSED, offsetof(struct load_state, target), "GOAL",
     "Also find the highest rate that meets this, as in 'p99<2ms'", .parse = parse_latency},
    {"writes", OPTION_FLAG, offsetof(struct load_state, writes), NULL,
     "Also read beside a sequential writer, at three rates of writing"},
    {"arrivals", OPTION_CHOICE, offsetof(struct load_state, poisson), "KIND",
     "How requests are spaced (default poisson: at random, as from many users)",
     .choice = arrivals_choice},
    {0},
};
/* clang-format on */

static bool make_writer(struct run *run, struct job *writer, struct error *error)
{
    const struct load_state *state = run->state;
    const struct workload workload = {.name = "writer",
                                      .load = LOAD_WRITE,
                                      .record_bytes = (uint32_t)in_whole_sectors(run, MIB),
                                      .depth = WRITER_DEPTH,
                                      .threads = 1,
                                      .seed = run->seed};
    return run_workload_job(run, 0, state->cell.backend, &workload, writer, error);
}

static bool plan_writer(struct run *run, struct error *error)
{
    const struct load_state *state = run->state;
    struct job jobs[2];
    if (state->cell.workload.load != LOAD_READ)
        return fail_usage(error, "--writes adds a writer beside reads: leave out --op");
    if (!cell_jobs(run, &state->cell, &jobs[0], error) || !make_writer(run, &jobs[1], error))
        return false;
    run->subjects[0].writes = !jobs[1].route.traits.no_io;
    return jobs_check(&run->context, jobs, 2, error);
}

static void declare(struct run *run)
{
    const struct load_state *state = run->state;
    const bool has_target = state->target.limit_ns > 0;
    const uint32_t steps = load_step_count(has_target, state->writes);
    run->planned_ns =
        steps * state->step_ns + (state->writes ? 2 : 1) * load_warmup_ns(state->step_ns);
    run_declare(run, "It would make up to %u measurements of %s each.", steps,
                show_ns(state->step_ns).text);
    const double writing = state->writes ? load_writer_steps() : load_job_steps(has_target);
    if (run->subjects[0].writes)
        run_declare(run, "It would write up to %s for each 100 MiB/s that the target can take.",
                    show(UNIT_BYTES, 100.0 * MIB * writing * (double)state->step_ns / 1e9).text);
}

static bool load_plan(struct run *run, struct error *error)
{
    struct load_state *state = run->state;
    if (!run_open_operands(run, error))
        return false;
    const uint64_t share_ns =
        BUDGET_NS / load_step_count(state->target.limit_ns > 0, state->writes);
    state->step_ns =
        number_or(run->settings.time, min_u64(STEP_MOST_NS, round_down(share_ns, 100 * NS_PER_MS)));
    const struct matrix_defaults defaults = {.name = "load",
                                             .random = true,
                                             .records = {1, {in_whole_sectors(run, 4 * KIB)}},
                                             .depths = {1, {DEFAULT_DEPTH}}};
    if (!matrix_plan_one(run, &defaults, &state->cell, error) ||
        (state->writes && !plan_writer(run, error)))
        return false;
    declare(run);
    return true;
}

static bool load_run(struct run *run, struct error *error)
{
    const struct load_state *state = run->state;
    struct job writer;
    struct load_setup setup = {.context = &run->context,
                               .writer = state->writes ? &writer : NULL,
                               .step_ns = state->step_ns,
                               .even = !number_or(state->poisson, true),
                               .target = state->target,
                               .measure = measure};
    if (!cell_jobs(run, &state->cell, &setup.job, error) ||
        (state->writes && !make_writer(run, &writer, error)))
        return false;
    struct load_findings findings = {0};
    const bool ok = load_measure(&setup, &findings, &run->result, error);
    report_load(&run->result, &setup, &findings);
    return ok;
}

const struct probe load_probe = {
    .name = "load",
    .operands = "TARGET",
    .summary = "How much can I ask before latency breaks?",
    .description =
        "Finds the ceiling of random 4 KiB reads at depth 64, and then offers 10% to 95% of it in "
        "steps. Requests arrive on a schedule whether or not earlier ones are done, and each is "
        "timed from when it was due, so waiting counts. The knee is the load at which the median "
        "has doubled.\n"
        "--time is the length of each step; by default all of them take under two minutes.",
    .examples =
        {
            {"strata load /dev/sdb", "The curve of latency against load, read only"},
            {"strata load /dev/sdb --latency 'p99<2ms'", "The highest rate that meets a target"},
            {"strata load /dev/sdb --writes --destroy", "How writes ruin reads. Overwrites data"},
            {"strata load /srv --fail-if 'knee_iops<5000'", "For a script"},
        },
    .least_operands = 1,
    .most_operands = 1,
    .figures = "ceiling_iops knee_iops within_latency_iops write_ceiling_bytes_per_s "
               "points.p50_ns points.p99_ns",
    .shared = TAKES_EVERYTHING & ~(TAKES_PACE | TAKES_LISTS),
    .options = options,
    .state_bytes = sizeof(struct load_state),
    .plan = load_plan,
    .run = load_run,
};
