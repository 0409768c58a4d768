/* Measuring live targets in turns, and making rows of the rounds. */
#include <math.h>

#include "core/base/interrupt.h"
#include "core/base/random.h"
#include "core/engine/measure.h"
#include "core/engine/pattern.h"
#include "probes/compare/live.h"
#include "probes/shared/comparison/costs.h"
#include "probes/shared/rounds.h"

#define P99_REQUESTS_LEAST 100 /* in a turn; the p99 of fewer is only their maximum */

/* One target's part in a workload. */
struct target_rounds {
    struct job job;
    struct player *player; /* of a trace */
    struct measurement sum;
    double samples[METRIC_COUNT][TRIALS_MAX];
    double least_cpu_ns[TRIALS_MAX];
    bool short_turns; /* too short to tell the machine's time in each */
    struct cpu_split split;
    const json_t *saved; /* its measurement in the result */
};

struct interleaving {
    struct run *run;
    struct comparison *comparison;
    const struct planned_workload *planned;
    struct target_rounds *targets;
    const struct target_rounds *first; /* of those that take part */
    struct measurement *turn;
    struct arena arena;
    struct rounds rounds;
    size_t turns_done;
    uint64_t cursor_bytes; /* shared, so that none re-reads what another path to its disk cached */
};

static struct stop_rule share_of_round(const struct planned_workload *planned, size_t round)
{
    const struct workload *workload = &planned->cell.workload;
    const struct stop_rule *whole = &workload->stop;
    const struct shard shard = {(uint32_t)round, (uint32_t)planned->rounds, 0, 1};
    return (struct stop_rule){
        .warmup_ns = planned->lead_in_ns + (round == 0 ? whole->warmup_ns : 0),
        .time_ns = whole->time_ns ? max_u64(1, shard_share(shard, whole->time_ns)) : 0,
        .count = shard_share(shard, whole->count),
        .bytes = whole->bytes
                     ? shard_share_bytes(shard, whole->bytes, workload_grain_bytes(workload))
                     : 0,
    };
}

static void keep_samples(struct target_rounds *target, size_t round, const struct measurement *turn)
{
    const struct histogram *waits = turn->response.count ? &turn->response : &turn->latency;
    const bool any = waits->count > 0;
    target->samples[METRIC_IOPS][round] = measurement_iops(turn);
    target->samples[METRIC_LATENCY][round] = histogram_mean(waits);
    target->samples[METRIC_P90][round] = any ? (double)histogram_quantile(waits, 0.90) : NAN;
    target->samples[METRIC_P99][round] = any ? (double)histogram_quantile(waits, 0.99) : NAN;
    const struct cpu_cost cost = cpu_cost_of(&turn->cpu, turn->ios);
    target->samples[METRIC_CPU][round] = cost.ns;
    target->least_cpu_ns[round] = cost.least_ns;
    target->short_turns |= cost.grade == CPU_COST_LEAST;
}

static bool take_turn(struct interleaving *state, struct target_rounds *target, struct error *error)
{
    const struct measurement *turn = state->turn;
    struct workload workload = state->planned->cell.workload;
    workload.stop = share_of_round(state->planned, state->rounds.done);
    workload.salt = derive_key(workload.salt, state->turns_done++);
    target->job.resume_bytes = state->cursor_bytes;
    target->job.workload = workload;
    const bool ok = measure(&state->run->context, &target->job, 1, state->turn, error) &&
                    (!target->player || player_check(target->player, error));
    if (turn->elapsed_ns == 0)
        return ok;
    const double untimed_share = (double)workload.stop.warmup_ns / (double)turn->elapsed_ns;
    state->cursor_bytes += (uint64_t)((1 + untimed_share) * (double)turn->bytes) / workload.threads;
    measurement_add_trial(&target->sum, turn);
    keep_samples(target, state->rounds.done, turn);
    return ok;
}

static bool has_failed(const struct interleaving *state, size_t target)
{
    return state->comparison->candidates[target].failure != NULL;
}

/* A target that fails drops out, and the others go on for as long as two are left. */
static bool drop_out(struct interleaving *state, size_t target, struct error *error)
{
    if (error->status != STATUS_FAILED)
        return false;
    error_blame(error, target);
    candidate_fail(state->comparison, target, error->code, error->message);
    if (comparison_sound_count(state->comparison) < 2)
        return false;
    result_add_error(&state->run->result, error);
    return true;
}

static bool run_rounds(struct interleaving *state, struct error *error)
{
    while (rounds_next(&state->rounds)) {
        const size_t who = state->rounds.who;
        if (!has_failed(state, who) && !take_turn(state, &state->targets[who], error) &&
            !drop_out(state, who, error))
            return false;
    }
    return true;
}

/* In one more turn, of disks, unless the number of requests was given. */
static bool split_processor_time(struct interleaving *state, struct error *error)
{
    const struct planned_workload *planned = state->planned;
    const struct stop_rule *stop = &planned->cell.workload.stop;
    if (!planned->labels[METRIC_CPU] || stop->count || stop->bytes || state->run->context.log)
        return true;
    for (size_t i = 0; i < state->run->subject_count; i++) {
        struct target_rounds *target = &state->targets[i];
        if (!has_failed(state, i) && target->job.route.target->kind == TARGET_DISK &&
            !split_job(&state->run->context, &target->job, &target->sum,
                       min_u64(stop->time_ns / 2, SPLIT_MOST_NS), &target->split, error) &&
            !drop_out(state, i, error))
            return false;
    }
    return true;
}

static bool make_jobs(struct interleaving *state, struct error *error)
{
    struct run *run = state->run;
    const struct planned_workload *planned = state->planned;
    for (size_t i = 0; i < run->subject_count; i++) {
        struct job *job = &state->targets[i].job;
        if (has_failed(state, i))
            continue;
        if (!run_workload_job(run, i, planned->cell.backend, &planned->cell.workload, job, error))
            return false;
        if (planned->playing &&
            !(state->targets[i].player = player_open(&state->arena, planned->playing, job, error)))
            return false;
        if (planned->one_record)
            job->length = min_u64(job->length, planned->cell.workload.record_bytes);
        state->first = state->first ? state->first : &state->targets[i];
        const struct route *first = &state->first->job.route;
        if (job->route.backend != first->backend)
            result_warn_about(
                &run->result, i, "unmatched",
                "it is measured through %s, but %s through %s; --backend makes them alike",
                job->route.backend->name, first->target->path, first->backend->name);
    }
    return true;
}

static enum metric tail_metric(const struct interleaving *state)
{
    for (size_t i = 0; i < state->run->subject_count; i++)
        if (!has_failed(state, i) &&
            state->targets[i].sum.ios < P99_REQUESTS_LEAST * state->rounds.done)
            return METRIC_P90;
    return METRIC_P99;
}

/* All get the same kind of figure: the machine's by turn or in sum, or else the lower bound. */
static void add_cpu_scores(const struct interleaving *state, struct row *row)
{
    const size_t count = state->run->subject_count, rounds = state->rounds.done;
    bool short_turns = false;
    for (size_t i = 0; i < count; i++) {
        const struct measurement *sum = &state->targets[i].sum;
        short_turns |= !has_failed(state, i) && state->targets[i].short_turns;
        row->bounds |=
            !has_failed(state, i) && cpu_cost_of(&sum->cpu, sum->ios).grade == CPU_COST_LEAST;
    }
    for (size_t i = 0; i < count; i++) {
        const struct target_rounds *target = &state->targets[i];
        const struct cpu_cost cost = cpu_cost_of(&target->sum.cpu, target->sum.ios);
        const double scatter = estimate_of(target->least_cpu_ns, rounds).error;
        if (row->bounds || !short_turns)
            row_add_rounds(state->comparison, row, i,
                           row->bounds ? target->least_cpu_ns : target->samples[METRIC_CPU],
                           rounds);
        else
            row_add_score(row,
                          (struct score){i, {cost.ns, hypot(scatter, cost.margin / 2), rounds}});
    }
}

/* The first row of a workload carries its costs. */
static void add_row(const struct interleaving *state, enum metric metric, const char *label,
                    bool first)
{
    struct workload_id id = workload_id_of(&state->first->sum);
    id.record_bytes = state->planned->playing ? 0 : id.record_bytes;
    struct text *workload = arena_text(&state->comparison->arena),
                *full_label = arena_text(&state->comparison->arena);
    workload_describe(&id, TRAITS_KEY, WORDING_EXACT, workload);
    workload_describe(&id, state->planned->telling, WORDING_BRIEF, full_label);
    text_add(full_label, "%s", label);
    if (metric == METRIC_P99) {
        metric = tail_metric(state);
        text_add(full_label, metric == METRIC_P99 ? " p99" : " p90");
    }
    struct row *row = comparison_add_row(state->comparison, text_string(workload),
                                         text_string(full_label), metric);
    row->shown_bytes = shown_bytes_of(&id);
    if (metric == METRIC_CPU) {
        add_cpu_scores(state, row);
        return;
    }
    if (first)
        row->id = (struct workload_id){.name = id.name,
                                       .backend = id.backend,
                                       .op = id.op,
                                       .record_bytes = id.record_bytes,
                                       .depth = id.depth,
                                       .threads = id.threads};
    for (size_t i = 0; i < state->run->subject_count; i++) {
        row_add_rounds(state->comparison, row, i, state->targets[i].samples[metric],
                       state->rounds.done);
        if (first)
            costs_add(state->comparison, row_score(row, i), state->targets[i].saved);
    }
}

static void record(struct interleaving *state)
{
    const struct planned_workload *planned = state->planned;
    state->first = NULL;
    for (size_t i = 0; i < state->run->subject_count; i++) {
        struct target_rounds *target = &state->targets[i];
        if (target->sum.trial_count == 0)
            continue;
        state->first = state->first ? state->first : target;
        /* Noise that both share cancels, and the row's interval shows the rest. */
        const uint32_t flags = quality_flags_of(&target->sum, &target->job.route);
        json_t *saved =
            record_measurement(&state->run->result, &target->sum, &target->job.route,
                               flags & ~(planned->playing ? REPLAY_USUAL_FLAGS : QUALITY_NOISY));
        if (target->split.count > 0 || *target->split.remark)
            split_save(&target->split, saved);
        target->saved = saved;
    }
    const size_t earlier_rows = state->comparison->row_count;
    for (enum metric metric = 0; metric < METRIC_COUNT && state->first && state->rounds.done > 0;
         metric++)
        if (planned->labels[metric])
            add_row(state, metric, planned->labels[metric],
                    state->comparison->row_count == earlier_rows);
}

static bool run_workload(struct run *run, const struct planned_workload *planned,
                         struct comparison *comparison, struct error *error)
{
    struct interleaving state = {
        .run = run,
        .comparison = comparison,
        .planned = planned,
        .rounds = {planned->rounds, run->subject_count,
                   derive_key(planned->cell.workload.seed, planned->cell.workload.salt)},
    };
    state.targets = arena_allocate(&state.arena, run->subject_count, sizeof *state.targets);
    state.turn = arena_allocate(&state.arena, 1, sizeof *state.turn);
    const bool ok = make_jobs(&state, error) && run_rounds(&state, error) &&
                    split_processor_time(&state, error);
    record(&state);
    arena_free(&state.arena);
    return ok;
}

bool compare_plan_run(struct run *run, const struct compare_plan *plan,
                      struct comparison *comparison, struct error *error)
{
    comparison_add_targets(comparison, &run->result, run->subject_count);
    for (size_t i = 0; i < plan->count && !interrupt_signal(); i++)
        if (!run_workload(run, &plan->workloads[i], comparison, error))
            return false;
    return true;
}
