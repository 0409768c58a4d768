/* What a live comparison measures, and for how long. */
#include <string.h>

#include "backends/route.h"
#include "probes/compare/live.h"
#include "probes/shared/own_workload.h"

#define BUDGET_NS (54 * NS_PER_S) /* with the lead-ins, a minute */
#define TURN_LEAST_NS (100 * NS_PER_MS)
#define TURN_MOST_NS (500 * NS_PER_MS)
#define DETAILED_WORKLOADS_MOST 4 /* more workloads get one row each */
#define REPLAYED_MOST 100000      /* requests on each target, unless --count says otherwise */
#define REPLAYED_TURN_LEAST 100

/* The first two leave the media out, and so show the controller. */
static const struct standard_row {
    struct standard_workload workload;
    const char *labels[METRIC_COUNT];
    bool one_record;
} standard_rows[] = {
    {{"command", false, 1, 1}, {[METRIC_LATENCY] = "command cost"}, .one_record = true},
    {{"cached", false, 128 * KIB, 1}, {[METRIC_IOPS] = "cached transfer"}, .one_record = true},
    {{"seq", false, MIB, 1}, {[METRIC_IOPS] = "sequential"}},
    {{"seek", true, RANDOM_RECORD_BYTES, 1}, {"random, depth 1", [METRIC_P99] = "latency"}},
    {{"seek", true, RANDOM_RECORD_BYTES, 32}, {"random, depth 32", [METRIC_CPU] = "CPU/request"}},
};

static struct planned_workload *add_workload(struct compare_plan *plan, struct cell cell)
{
    plan->workloads =
        must_resize(plan->workloads, plan->count + 1, sizeof(struct planned_workload));
    plan->workloads[plan->count] = (struct planned_workload){.cell = cell};
    return &plan->workloads[plan->count++];
}

static bool can_ping(const struct target *target)
{
    struct route route = {.target = target};
    struct error ignored;
    return target->kind == TARGET_DISK && route_through(&route, &raw_backend, &ignored) &&
           route.traits.can_ping;
}

/* All must be asked the same, so one target that cannot be pinged decides for all. */
static void prefer_ping(struct run *run, struct cell *cell)
{
    if (cell->backend != BACKEND_AUTO && cell->backend != backend_number(&raw_backend))
        return;
    for (size_t i = 0; i < run->subject_count; i++) {
        if (!can_ping(run->subjects[i].target)) {
            result_warn_about(&run->result, i, "fallback",
                              "it takes no command without data here, so the command cost of every "
                              "target is that of reading one sector again and again");
            return;
        }
    }
    cell->backend = backend_number(&raw_backend);
    cell->workload.load = LOAD_PING;
}

static bool plan_standard(struct run *run, struct matrix *matrix, struct compare_plan *plan,
                          struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(standard_rows); i++) {
        const struct standard_row *standard = &standard_rows[i];
        if (!standard_workload_plan(run, &standard->workload, matrix, error))
            return false;
        struct planned_workload *planned = add_workload(plan, matrix->cells[matrix->count - 1]);
        planned->one_record = standard->one_record;
        memcpy(planned->labels, standard->labels, sizeof planned->labels);
    }
    prefer_ping(run, &plan->workloads[0].cell);
    return true;
}

static void label_workload(struct planned_workload *planned, bool with_backend, bool detailed)
{
    planned->telling = TRAITS_KEY & ~(with_backend ? 0U : TRAIT_BACKEND);
    planned->labels[METRIC_IOPS] = "";
    planned->labels[METRIC_P99] = detailed || is_paced(&planned->cell.workload.pacing) ? "" : NULL;
    planned->labels[METRIC_CPU] = detailed ? " CPU" : NULL;
}

static bool plan_custom(struct run *run, struct number access, struct matrix *matrix,
                        struct compare_plan *plan, struct error *error)
{
    if (!own_workload_plan(run, access, matrix, error))
        return false;
    const bool with_backend = matrix_varies_backend(matrix);
    for (size_t i = 0; i < matrix->count; i++) {
        struct planned_workload *planned = add_workload(plan, matrix->cells[i]);
        label_workload(planned, with_backend, matrix->count <= DETAILED_WORKLOADS_MOST);
    }
    return true;
}

/* Every round needs a request of its own. */
static bool fit_rounds(struct planned_workload *planned, size_t rounds, struct error *error)
{
    const struct workload *workload = &planned->cell.workload;
    uint64_t most = workload->stop.count ? min_u64(rounds, workload->stop.count) : rounds;
    if (workload->stop.bytes)
        most = min_u64(most, divide_up(workload->stop.bytes, workload->record_bytes));
    planned->rounds = (size_t)most;
    return most >= SAMPLES_LEAST ||
           fail_usage(error, "a comparison takes at least %d requests: raise --count or --bytes",
                      SAMPLES_LEAST);
}

static bool schedule(struct run *run, size_t rounds, struct compare_plan *plan, struct error *error)
{
    const struct settings *settings = &run->settings;
    const bool exact = settings->time.given || settings->count.given || settings->bytes.given;
    const uint64_t turns = (uint64_t)plan->count * run->subject_count * (rounds + 1);
    const uint64_t turn_ns = max_u64(TURN_LEAST_NS, min_u64(TURN_MOST_NS, BUDGET_NS / turns));
    double planned_ns = 0;
    for (size_t i = 0; i < plan->count; i++) {
        struct planned_workload *planned = &plan->workloads[i];
        struct stop_rule *stop = &planned->cell.workload.stop;
        if (!exact) {
            *stop = (struct stop_rule){.warmup_ns = number_or(settings->warmup, turn_ns),
                                       .time_ns = turn_ns * rounds};
            planned->lead_in_ns = turn_ns / 10;
        }
        if (!fit_rounds(planned, rounds, error))
            return false;
        if (stop->time_ns)
            planned_ns += (double)(stop->warmup_ns + stop->time_ns + planned->lead_in_ns * rounds);
    }
    planned_ns *= (double)run->subject_count;
    run->planned_ns = planned_ns < 0x1p63 ? (uint64_t)planned_ns : 0;
    run_declare(run, "The targets would take turns, in %zu rounds of each of %zu workloads.",
                plan->workloads[0].rounds, plan->count);
    return true;
}

bool compare_plan_make(struct run *run, struct number access, size_t rounds,
                       struct compare_plan *plan, struct error *error)
{
    struct matrix matrix = {0};
    const bool ok = own_workload_is_given(&run->settings, access)
                        ? plan_custom(run, access, &matrix, plan, error)
                        : plan_standard(run, &matrix, plan, error);
    matrix_free(&matrix);
    return ok && schedule(run, rounds, plan, error);
}

/* A short trace is played again and again, so that no turn is too short to time. */
bool compare_plan_replay(struct run *run, struct replay *replay, const char *path, size_t rounds,
                         struct compare_plan *plan, struct error *error)
{
    if (!replay_plan(run, replay, path, run->operands, run->operand_count, 0, error))
        return false;
    const uint64_t whole = max_u64(1, playing_totals(&replay->playing).count);
    const uint64_t repeated = divide_up(rounds * REPLAYED_TURN_LEAST, whole) * whole;
    const uint64_t count = number_or(run->settings.count, min_u64(repeated, REPLAYED_MOST));
    if (count < rounds)
        return fail_usage(error, "--count must be at least the number of rounds, %zu", rounds);
    if (count < whole)
        result_warn(&run->result, "skipped",
                    "only the first %s of the %s requests in %s are played; --count sets how many",
                    show_count(count).text, show_count(whole).text, path);
    replay->playing.repeats = true;
    replay->workload.stop.count = count;
    plan->count = 1;
    plan->workloads = must_allocate(1, sizeof *plan->workloads);
    *plan->workloads = (struct planned_workload){
        .cell = {replay->backend, replay->workload},
        .playing = &replay->playing,
        .rounds = rounds,
        .labels = {[METRIC_LATENCY] = "replay, mean", [METRIC_P99] = "replay,"}};
    if (replay->playing.speed == 0) /* else the trace sets the rate */
        plan->workloads->labels[METRIC_IOPS] = "replay, flat out";
    return true;
}
