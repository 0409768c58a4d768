#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/base/random.h"
#include "core/engine/measure.h"
#include "core/engine/pattern.h"
#include "probes/compare/live.h"

#define P99_REQUESTS_LEAST 100 /* in a turn; the p99 of fewer is only their maximum */

/* One target's part in an event. */
struct lane {
    struct job job;
    struct measurement sum;
    double samples[METRIC_COUNT][TRIALS_MAX];
};

struct contest {
    struct run *run;
    const struct event *event;
    struct lane *lanes;
    struct measurement *turn;
    size_t turns_done, rounds_done;
    uint64_t cursor_bytes; /* shared, so that none re-reads what another path to its disk cached */
};

static struct stop_rule share_of_round(const struct event *event, size_t round)
{
    const struct workload *workload = &event->cell.workload;
    const struct stop_rule *whole = &workload->stop;
    const struct shard shard = {(uint32_t)round, (uint32_t)event->rounds, 0, 1};
    return (struct stop_rule){
        .warmup_ns = event->lead_in_ns + (round == 0 ? whole->warmup_ns : 0),
        .time_ns = whole->time_ns ? max_u64(1, shard_share(shard, whole->time_ns)) : 0,
        .count = shard_share(shard, whole->count),
        .bytes = whole->bytes
                     ? shard_share_bytes(shard, whole->bytes, workload_grain_bytes(workload))
                     : 0,
    };
}

static void keep_samples(struct lane *lane, size_t round, const struct measurement *turn)
{
    const struct histogram *waits = turn->response.count ? &turn->response : &turn->latency;
    const bool any = waits->count > 0;
    lane->samples[METRIC_IOPS][round] = measurement_iops(turn);
    lane->samples[METRIC_LATENCY][round] = any ? (double)waits->sum / (double)waits->count : NAN;
    lane->samples[METRIC_P90][round] = any ? (double)histogram_quantile(waits, 0.90) : NAN;
    lane->samples[METRIC_P99][round] = any ? (double)histogram_quantile(waits, 0.99) : NAN;
    lane->samples[METRIC_CPU][round] = measurement_cpu_ns_per_io(turn);
}

static bool take_turn(struct contest *contest, struct lane *lane, struct error *error)
{
    const struct measurement *turn = contest->turn;
    struct workload workload = contest->event->cell.workload;
    workload.stop = share_of_round(contest->event, contest->rounds_done);
    workload.salt = derive_key(workload.salt, contest->turns_done++);
    lane->job.resume_bytes = contest->cursor_bytes;
    lane->job.workload = workload;
    const bool ok = measure(&contest->run->context, &lane->job, 1, contest->turn, error);
    if (turn->elapsed_ns == 0)
        return ok;
    const double untimed_share = (double)workload.stop.warmup_ns / (double)turn->elapsed_ns;
    contest->cursor_bytes +=
        (uint64_t)((1 + untimed_share) * (double)turn->bytes) / workload.threads;
    measurement_add_trial(&lane->sum, turn);
    keep_samples(lane, contest->rounds_done, turn);
    return ok;
}

static bool run_rounds(struct contest *contest, struct error *error)
{
    const struct workload *workload = &contest->event->cell.workload;
    const size_t count = contest->run->subject_count;
    const uint64_t key = derive_key(workload->seed, workload->salt);
    for (; contest->rounds_done < contest->event->rounds; contest->rounds_done++) {
        for (size_t place = 0; place < count; place++) {
            const size_t who = round_order(key, contest->rounds_done, place, count);
            if (!take_turn(contest, &contest->lanes[who], error))
                return false;
            if (interrupt_signal())
                return true;
        }
    }
    return true;
}

static bool enter_lanes(struct contest *contest, struct error *error)
{
    struct run *run = contest->run;
    const struct event *event = contest->event;
    for (size_t i = 0; i < run->subject_count; i++) {
        struct job *job = &contest->lanes[i].job;
        if (!run_workload_job(run, i, event->cell.backend, &event->cell.workload, job, error))
            return false;
        if (event->one_record)
            job->length = min_u64(job->length, event->cell.workload.record_bytes);
        const struct route *first = &contest->lanes[0].job.route;
        if (job->route.backend != first->backend)
            result_warn(&run->result, "unmatched",
                        "%s is measured through %s, but %s through %s; --backend makes them alike",
                        first->target->path, first->backend->name, job->route.target->path,
                        job->route.backend->name);
    }
    return true;
}

static enum metric tail_metric(const struct contest *contest)
{
    for (size_t i = 0; i < contest->run->subject_count; i++)
        if (contest->lanes[i].sum.ios < P99_REQUESTS_LEAST * contest->rounds_done)
            return METRIC_P90;
    return METRIC_P99;
}

static void add_row(const struct contest *contest, enum metric metric, const char *label,
                    struct comparison *comparison)
{
    const struct likeness likeness =
        event_likeness(contest->event, contest->lanes[0].job.route.backend->name);
    struct text workload = {0}, full_label = {0};
    likeness_describe(&likeness, &workload);
    text_add(&full_label, "%s", label);
    if (metric == METRIC_P99) {
        metric = tail_metric(contest);
        text_add(&full_label, metric == METRIC_P99 ? " p99" : " p90");
    }
    struct row *row =
        comparison_add_row(comparison, text_string(&workload), text_string(&full_label), metric);
    row->shown_bytes = likeness_shown_bytes(&likeness);
    const size_t count = contest->rounds_done;
    for (size_t i = 0; i < contest->run->subject_count; i++) {
        double *rounds = must_allocate(count, sizeof *rounds);
        memcpy(rounds, contest->lanes[i].samples[metric], count * sizeof *rounds);
        row_add_reading(row, (struct reading){i, estimate_of(rounds, count), rounds});
    }
    text_free(&workload);
    text_free(&full_label);
}

static void record(const struct contest *contest, struct comparison *comparison)
{
    const struct event *event = contest->event;
    for (size_t i = 0; i < contest->run->subject_count; i++) {
        const struct lane *lane = &contest->lanes[i];
        if (lane->sum.trial_count == 0)
            continue;
        /* Noise that both share cancels, and the row's interval shows the rest. */
        const uint32_t doubts = quality_flags_of(&lane->sum, &lane->job.route);
        record_measurement(&contest->run->result, &lane->sum, &lane->job.route,
                           doubts & ~(uint32_t)QUALITY_NOISY);
    }
    for (enum metric metric = 0; metric < METRIC_COUNT && contest->rounds_done > 0; metric++)
        if (*event->labels[metric])
            add_row(contest, metric, event->labels[metric], comparison);
}

static bool run_event(struct run *run, const struct event *event, struct comparison *comparison,
                      struct error *error)
{
    struct contest contest = {
        .run = run,
        .event = event,
        .lanes = must_allocate(run->subject_count, sizeof *contest.lanes),
        .turn = must_allocate(1, sizeof *contest.turn),
    };
    const bool ok = enter_lanes(&contest, error) && run_rounds(&contest, error);
    record(&contest, comparison);
    free(contest.lanes);
    free(contest.turn);
    return ok;
}

bool programme_run(struct run *run, const struct programme *programme,
                   struct comparison *comparison, struct error *error)
{
    comparison_add_targets(comparison, &run->result, run->subject_count);
    for (size_t i = 0; i < programme->count && !interrupt_signal(); i++)
        if (!run_event(run, &programme->events[i], comparison, error))
            return false;
    return true;
}
