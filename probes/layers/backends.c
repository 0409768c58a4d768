/* Whether one backend reads this stack far more slowly than another, and from which level up. */

#include "backends/route.h"
#include "core/base/interrupt.h"
#include "core/engine/measure.h"
#include "probes/layers/layers.h"
#include "probes/shared/rounds.h"
#include "probes/shared/slow_backend.h"

#define BACKEND_ROUNDS 3
#define LEAST_READS 3 /* in a run, at the pace of the first backend */
#define FAR_SLOWER 2.0

static const struct backend *const backends[] = {&direct_backend, &libaio_backend,
                                                 &io_uring_backend};
#define BACKEND_COUNT COUNT_OF(backends)

/* Bytes a second of each backend at one level, from its worst round to its best; 0 if not run. */
struct backend_rates {
    struct interval rates[BACKEND_COUNT];
    size_t fastest;
};

static bool compare_at(struct layers_state *state, enum level level, uint32_t record_bytes,
                       struct backend_rates *comparison, struct error *error)
{
    const struct level_device *device = levels_busiest(&state->levels, level);
    struct measurement *measurement = arena_allocate(&state->run->arena, 1, sizeof *measurement);
    struct workload workload = {.name = "backends", .record_bytes = record_bytes, .depth = 1};
    double rates[BACKEND_COUNT][BACKEND_ROUNDS] = {0};
    uint64_t position = 0;
    bool ok = true;
    /* A disk with a rate limit gathers credit between runs: warm up, and vary the order. */
    workload.stop.time_ns = state->share_ns / 3 / (BACKEND_ROUNDS * BACKEND_COUNT) + 1;
    struct rounds rounds = {BACKEND_ROUNDS, BACKEND_COUNT, .unshuffled = true};
    while (ok && rounds_next(&rounds)) {
        const size_t backend = rounds.who;
        struct job job;
        workload.stop.warmup_ns = workload.stop.time_ns / 2 + 1;
        if (!level_job(state, device, backends[backend], &workload, &job) ||
            job.route.traits.cached)
            continue;
        job.resume_bytes = round_down(position % job.length, job.workload.record_bytes);
        ok = measure(&state->run->context, &job, 1, measurement, error);
        position += measurement->bytes;
        if (backend == 0)
            workload.stop.time_ns =
                max_u64(workload.stop.time_ns,
                        LEAST_READS * histogram_quantile(&measurement->latency, 0.5));
        if (ok && measurement->ios > 0)
            rates[backend][rounds.done] = measurement_bytes_per_s(measurement);
    }
    *comparison = (struct backend_rates){0};
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        const double median = sample_median(rates[i], BACKEND_ROUNDS);
        comparison->rates[i] = (struct interval){median, rates[i][0], rates[i][BACKEND_ROUNDS - 1]};
        if (median > comparison->rates[comparison->fastest].value)
            comparison->fastest = i;
    }
    return ok;
}

/* In every round, and not only in the middle one. The user's own choice is held to less. */
static bool is_far_slower(const struct layers_state *state, const struct backend_rates *comparison,
                          size_t backend)
{
    const struct interval own = comparison->rates[backend];
    const struct interval best = comparison->rates[comparison->fastest];
    const bool named = state->backend_named && backends[backend] == state->levels.backend;
    return own.low > 0 && best.low > SLOW_BACKEND_RATIO * own.high &&
           (named || best.value > FAR_SLOWER * own.value);
}

/* Goes down for as long as the backend stays slow. `*level` ends at the last where it was. */
static bool trace_down(struct layers_state *state, size_t backend, uint32_t record_bytes,
                       enum level *level, struct error *error)
{
    for (;;) {
        const enum level below = level_below(*level, state->levels.volume_levels);
        struct backend_rates lower;
        if (below > LEVEL_DISK || !level_has_jobs(&state->levels, below))
            return true;
        if (!compare_at(state, below, record_bytes, &lower, error))
            return false;
        if (!is_far_slower(state, &lower, backend))
            return true;
        *level = below;
    }
}

static void say_slow(struct layers_state *state, const struct backend_rates *top, size_t backend,
                     const struct node *from)
{
    struct result *result = &state->run->result;
    const char *slow = backends[backend]->name, *fast = backends[top->fastest]->name;
    const double rate = top->rates[backend].value, best = top->rates[top->fastest].value;
    warn_slow_backend(result, state->levels.subject->target, "sequential reads", slow, fast,
                      best / rate);
    result_conclude(result,
                    "Backends: sequential reads reach only %s through %s, against %s through %s. "
                    "That is a driver slowdown, which begins at %s.",
                    show(UNIT_BYTES_PER_S, rate).text, slow, show(UNIT_BYTES_PER_S, best).text,
                    fast,
                    from && *from->sysfs                          ? node_title(from).text
                    : from                                        ? from->path
                    : levels_bottom(&state->levels) == LEVEL_FILE ? "the filesystem or under it"
                                                                  : "the filesystem");
}

bool compare_backends(struct layers_state *state, uint32_t record_bytes, struct error *error)
{
    const struct stack_levels *levels = &state->levels;
    struct backend_rates top;
    if (!compare_at(state, levels_top(levels), record_bytes, &top, error))
        return false;
    struct table table = table_open(&state->run->result, "backends", "Sequential reads by backend");
    for (size_t i = 0; i < BACKEND_COUNT && !interrupt_signal(); i++) {
        enum level level = levels_top(levels);
        const bool slow = is_far_slower(state, &top, i);
        if (slow && !trace_down(state, i, record_bytes, &level, error))
            return false;
        const struct level_device *from = slow ? levels_busiest(levels, level) : NULL;
        if (slow)
            say_slow(state, &top, i, from ? from->node : NULL);
        if (top.rates[i].value > 0)
            TABLE_ROW(&table, field_text("name", "Backend", backends[i]->name),
                      field_bar(field_number("bytes_per_s", "Rate", UNIT_BYTES_PER_S,
                                             top.rates[i].value)),
                      field_flag("slow", NULL, slow),
                      field_text("slow_from", NULL, from ? from->node->whole->name : NULL));
    }
    return true;
}
