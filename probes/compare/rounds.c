#include <math.h>
#include <stdlib.h>

#include "core/base/interrupt.h"
#include "core/base/random.h"
#include "core/engine/measure.h"
#include "core/engine/pattern.h"
#include "core/engine/thread_group.h"
#include "probes/compare/live.h"

#define P99_REQUESTS_LEAST 100 /* in a turn; the p99 of fewer is only their maximum */

/* One target's part in a workload. */
struct target_rounds {
    struct job job;
    struct player *player; /* of a trace */
    struct measurement sum;
    double samples[METRIC_COUNT][TRIALS_MAX];
};

struct interleaving {
    struct run *run;
    struct comparison *comparison;
    const struct planned_workload *planned;
    struct target_rounds *targets;
    const struct route *first; /* of those that take part */
    struct measurement *turn;
    size_t turns_done, rounds_done;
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
    target->samples[METRIC_CPU][round] = measurement_cpu_ns_per_io(turn);
}

static bool take_turn(struct interleaving *state, struct target_rounds *target, struct error *error)
{
    const struct measurement *turn = state->turn;
    struct workload workload = state->planned->cell.workload;
    workload.stop = share_of_round(state->planned, state->rounds_done);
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
    keep_samples(target, state->rounds_done, turn);
    return ok;
}

static bool has_failed(const struct interleaving *state, size_t target)
{
    return state->comparison->contenders[target].failure != NULL;
}

/* A target that fails drops out, and the others go on for as long as two are left. */
static bool drop_out(struct interleaving *state, size_t target, const struct error *error)
{
    if (error->status != STATUS_FAILED)
        return false;
    contender_fail(&state->comparison->contenders[target], error->code, error->message);
    if (comparison_sound_count(state->comparison) < 2)
        return false;
    result_add_error(&state->run->result, error);
    return true;
}

static bool run_rounds(struct interleaving *state, struct error *error)
{
    const struct workload *workload = &state->planned->cell.workload;
    const size_t count = state->run->subject_count;
    const uint64_t key = derive_key(workload->seed, workload->salt);
    for (; state->rounds_done < state->planned->rounds; state->rounds_done++) {
        for (size_t turn = 0; turn < count; turn++) {
            const size_t who = round_order(key, state->rounds_done, turn, count);
            if (!has_failed(state, who) && !take_turn(state, &state->targets[who], error) &&
                !drop_out(state, who, error))
                return false;
            if (interrupt_signal())
                return true;
        }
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
            !(state->targets[i].player = player_open(planned->playing, job, error)))
            return false;
        if (planned->one_record)
            job->length = min_u64(job->length, planned->cell.workload.record_bytes);
        state->first = state->first ? state->first : &job->route;
        const struct route *first = state->first;
        if (job->route.backend != first->backend)
            result_warn(&run->result, "unmatched",
                        "%s is measured through %s, but %s through %s; --backend makes them alike",
                        first->target->path, first->backend->name, job->route.target->path,
                        job->route.backend->name);
    }
    return true;
}

static enum metric tail_metric(const struct interleaving *state)
{
    for (size_t i = 0; i < state->run->subject_count; i++)
        if (!has_failed(state, i) &&
            state->targets[i].sum.ios < P99_REQUESTS_LEAST * state->rounds_done)
            return METRIC_P90;
    return METRIC_P99;
}

static void add_row(const struct interleaving *state, enum metric metric, const char *label)
{
    const struct traits traits = planned_traits(state->planned, state->first->backend->name);
    struct text workload = {0}, full_label = {0};
    traits_describe(&traits, TRAITS_WORKLOAD, WORDING_EXACT, &workload);
    text_add(&full_label, "%s", label);
    if (metric == METRIC_P99) {
        metric = tail_metric(state);
        text_add(&full_label, metric == METRIC_P99 ? " p99" : " p90");
    }
    struct row *row = comparison_add_row(state->comparison, text_string(&workload),
                                         text_string(&full_label), metric);
    row->shown_bytes = shown_bytes_of(&traits);
    for (size_t i = 0; i < state->run->subject_count; i++)
        row_add_rounds(row, i, state->targets[i].samples[metric], state->rounds_done);
    text_free(&workload);
    text_free(&full_label);
}

static void record(const struct interleaving *state)
{
    const struct planned_workload *planned = state->planned;
    for (size_t i = 0; i < state->run->subject_count; i++) {
        const struct target_rounds *target = &state->targets[i];
        if (target->sum.trial_count == 0)
            continue;
        /* Noise that both share cancels, and the row's interval shows the rest. */
        const uint32_t flags = quality_flags_of(&target->sum, &target->job.route);
        record_measurement(&state->run->result, &target->sum, &target->job.route,
                           flags & ~(planned->playing ? REPLAY_USUAL_FLAGS : QUALITY_NOISY));
    }
    for (enum metric metric = 0; metric < METRIC_COUNT && state->first && state->rounds_done > 0;
         metric++)
        if (*planned->labels[metric])
            add_row(state, metric, planned->labels[metric]);
}

static bool run_workload(struct run *run, const struct planned_workload *planned,
                         struct comparison *comparison, struct error *error)
{
    struct interleaving state = {
        .run = run,
        .comparison = comparison,
        .planned = planned,
        .targets = must_allocate(run->subject_count, sizeof *state.targets),
        .turn = must_allocate(1, sizeof *state.turn),
    };
    const bool ok = make_jobs(&state, error) && run_rounds(&state, error);
    record(&state);
    for (size_t i = 0; i < run->subject_count && !any_thread_abandoned(); i++)
        player_close(state.targets[i].player);
    free(state.targets);
    free(state.turn);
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
