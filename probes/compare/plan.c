#include "backends/route.h"
#include "probes/compare/live.h"

#define BUDGET_NS (54 * NS_PER_S) /* with the lead-ins, a minute */
#define TURN_LEAST_NS (100 * NS_PER_MS)
#define TURN_MOST_NS (500 * NS_PER_MS)
#define DETAILED_WORKLOADS_MOST 4 /* more workloads get one row each */
#define REPLAYED_MOST 100000      /* requests on each target, unless --count says otherwise */
#define REPLAYED_TURN_LEAST 100
#define RANDOM_RECORD_BYTES (4 * KIB)

/* The first two leave the media out, and so show the controller. */
static const struct standard_workload {
    const char *name;
    bool random, one_record;
    uint64_t record_bytes, depth;
    const char *labels[METRIC_COUNT];
} standard_workloads[] = {
    {"command", false, true, 1, 1, {[METRIC_LATENCY] = "command cost"}},
    {"cached", false, true, 128 * KIB, 1, {[METRIC_IOPS] = "cached transfer"}},
    {"seq", false, false, MIB, 1, {[METRIC_IOPS] = "sequential"}},
    {"seek", true, false, RANDOM_RECORD_BYTES, 1, {"random, depth 1", [METRIC_P99] = "latency"}},
    {"seek",
     true,
     false,
     RANDOM_RECORD_BYTES,
     32,
     {"random, depth 32", [METRIC_CPU] = "CPU/request"}},
};

struct traits planned_traits(const struct planned_workload *planned, const char *backend)
{
    const struct workload *workload = &planned->cell.workload;
    return (struct traits){
        .name = workload->name,
        .backend = backend,
        .op = load_name(workload->load),
        .variant = workload->variant,
        .record_bytes = workload->load == LOAD_PING || workload->mix || planned->playing
                            ? 0
                            : workload->record_bytes,
        .depth = workload->depth,
        .threads = workload->threads,
    };
}

/* Rounded up to whole sectors of every target. */
static uint64_t fit_record(const struct run *run, uint64_t bytes)
{
    uint64_t step = 1;
    for (size_t i = 0; i < run->subject_count; i++) {
        const uint64_t sector_bytes = max_u64(1, run->subjects[i].target->logical_block_bytes);
        for (const uint64_t unit = step; step % sector_bytes != 0;)
            step += unit;
    }
    return divide_up(bytes, step) * step;
}

static struct planned_workload *add_workload(struct compare_plan *plan, struct cell cell)
{
    plan->workloads =
        must_resize(plan->workloads, plan->count + 1, sizeof(struct planned_workload));
    plan->workloads[plan->count] = (struct planned_workload){.cell = cell};
    return &plan->workloads[plan->count++];
}

static uint64_t backend_number(const struct backend *backend)
{
    size_t index = 0;
    while (backend_at(index) != backend)
        index++;
    return BACKEND_FIRST + index;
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
            result_warn(&run->result, "fallback",
                        "%s takes no command without data here, so the command cost of every "
                        "target is that of reading one sector again and again",
                        run->subjects[i].target->path);
            return;
        }
    }
    cell->backend = backend_number(&raw_backend);
    cell->workload.load = LOAD_PING;
}

static bool plan_standard(struct run *run, struct matrix *matrix, struct compare_plan *plan,
                          struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(standard_workloads); i++) {
        const struct standard_workload *standard = &standard_workloads[i];
        const struct matrix_defaults defaults = {
            .name = standard->name,
            .random = standard->random,
            .records = {1, {fit_record(run, standard->record_bytes)}},
            .depths = {1, {standard->depth}},
            .beside_random = true,
        };
        if (!matrix_plan(run, &defaults, matrix, error))
            return false;
        struct planned_workload *planned = add_workload(plan, matrix->cells[matrix->count - 1]);
        planned->one_record = standard->one_record;
        for (size_t metric = 0; metric < METRIC_COUNT; metric++)
            if (standard->labels[metric])
                text_format(planned->labels[metric], sizeof planned->labels[metric], "%s",
                            standard->labels[metric]);
    }
    prefer_ping(run, &plan->workloads[0].cell);
    return true;
}

static void label_workload(struct planned_workload *planned, bool with_backend, bool detailed)
{
    const uint64_t backend = planned->cell.backend;
    const struct traits traits = planned_traits(
        planned,
        backend < BACKEND_FIRST ? "auto" : backend_at((size_t)backend - BACKEND_FIRST)->name);
    struct text label = {0};
    traits_describe(&traits, with_backend ? TRAITS_ALL : ~(uint32_t)TRAIT_BACKEND, WORDING_BRIEF,
                    &label);
    const size_t size = sizeof planned->labels[0];
    text_format(planned->labels[METRIC_IOPS], size, "%s", text_string(&label));
    if (detailed || is_paced(&planned->cell.workload.pacing))
        text_format(planned->labels[METRIC_P99], size, "%s", text_string(&label));
    if (detailed)
        text_format(planned->labels[METRIC_CPU], size, "%s CPU", text_string(&label));
    text_free(&label);
}

static bool plan_custom(struct run *run, struct number access, struct matrix *matrix,
                        struct compare_plan *plan, struct error *error)
{
    const bool sequential = access.given && access.value != 0;
    const struct matrix_defaults defaults = {
        .name = "seek",
        .beside_random = !sequential,
        .records = {1, {fit_record(run, sequential ? MIB : RANDOM_RECORD_BYTES)}}};
    if (!matrix_plan(run, &defaults, matrix, error))
        return false;
    const bool with_backend = matrix->cells[0].backend != matrix->cells[matrix->count - 1].backend;
    for (size_t i = 0; i < matrix->count; i++) {
        struct planned_workload *planned = add_workload(plan, matrix->cells[i]);
        struct workload *workload = &planned->cell.workload;
        workload->random = access.given ? !sequential : workload->record_bytes < TRANSFER_BYTES;
        workload->name = workload->random ? "seek" : "seq";
        label_workload(planned, with_backend, matrix->count <= DETAILED_WORKLOADS_MOST);
    }
    return true;
}

static bool asks_for_workload(const struct settings *settings)
{
    const struct number_list *backends = &settings->backends;
    return settings->ops.count || settings->records.count || settings->depths.count ||
           settings->threads.count || settings->rate.given || settings->bandwidth.given ||
           settings->bytes.given || settings->record_mix.count || backends->count > 1 ||
           (backends->count == 1 && backends->values[0] == BACKEND_ALL);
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
    const bool ok = access.given || asks_for_workload(&run->settings)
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
        text_format(plan->workloads->labels[METRIC_IOPS], sizeof *plan->workloads->labels,
                    "replay, flat out");
    return true;
}
