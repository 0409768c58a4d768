/* Several directories, judged as `strata compare` judges targets. */
#include "probes/fs/present.h"
#include "probes/shared/comparison/judgement.h"

#define P99_OPERATIONS_LEAST 100 /* in a trial; the p99 of fewer is only their maximum */

static const struct phase *phase_of(const struct suite *suite, size_t turn, size_t index)
{
    return &suite->all_phases[turn * suite->phase_count + index];
}

static double sample_of(const struct phase *phase, enum metric metric, size_t round)
{
    const struct slice *trial = &phase->sum.trials[round];
    if (metric == METRIC_IOPS)
        return trial->ios * 1e9 / (double)trial->elapsed_ns;
    return metric == METRIC_P99 ? phase->p99_ns[round] : (double)trial->elapsed_ns;
}

static void add_row(const struct suite *suite, size_t index, enum metric metric,
                    struct comparison *comparison)
{
    const struct phase *first = phase_of(suite, 0, index);
    struct text label = {0};
    text_add(&label, "%s%s", first->name, metric == METRIC_P99 ? " p99" : "");
    struct row *row = comparison_add_row(comparison, first->name, text_string(&label), metric);
    row->shown_bytes = first->kind == PHASE_MIXED ? 0 : (double)first->record_bytes;
    for (size_t turn = 0; turn < suite->compared_count; turn++) {
        double rounds[TRIALS_MAX];
        for (size_t round = 0; round < suite->rounds.done; round++)
            rounds[round] = sample_of(phase_of(suite, turn, index), metric, round);
        row_add_rounds(comparison, row, turn, rounds, suite->rounds.done);
    }
    text_free(&label);
}

static void add_rows(const struct suite *suite, struct comparison *comparison)
{
    for (size_t i = 0; i < suite->phase_count && suite->rounds.done > 0; i++) {
        const struct phase *phase = phase_of(suite, 0, i);
        if (phase->unlisted || phase->sum.ios == 0)
            continue;
        add_row(suite, i, phase->kind == PHASE_SYNC ? METRIC_LATENCY : METRIC_IOPS, comparison);
        if (phase->kind == PHASE_MIXED && phase_mean(phase, phase->sum.ios) >= P99_OPERATIONS_LEAST)
            add_row(suite, i, METRIC_P99, comparison);
    }
}

/* A controller that is sent no flushes may owe its lead to that. */
static void show_devices(const struct suite *suite, const struct comparison *comparison)
{
    struct table table =
        table_open(&suite->run->result, NULL,
                   suite->compared_count > 2 ? "What the devices did, in the order given"
                                             : "What the devices did");
    for (size_t i = 0; i < suite->phase_count; i++) {
        for (size_t turn = 0; turn < suite->compared_count; turn++) {
            const struct phase *phase = phase_of(suite, turn, i);
            const struct shown name = suite->compared_count > 2 ? show_count(turn + 1)
                                      : turn == 0               ? (struct shown){"A"}
                                                                : (struct shown){"B"};
            if (phase_was_timed(phase) && !phase->unlisted && !comparison->candidates[turn].failure)
                present_device_row(&table, phase, name.text);
        }
    }
}

static void warn_of_unflushed(const struct suite *suite)
{
    size_t flushed = 0;
    size_t unflushed = NO_TARGET;
    for (size_t turn = 0; turn < suite->compared_count; turn++) {
        const struct phase *phase = phase_of(suite, turn, 0);
        if (!phase->flushes_each || !phase->sum.device.known || phase->unfinished)
            continue;
        if (phase->sum.device.flushes * 2 >= phase->sum.ios)
            flushed++;
        else
            unflushed = turn;
    }
    if (flushed > 0 && unflushed != NO_TARGET)
        result_warn_about(
            &suite->run->result, unflushed, "unflushed",
            "it was not sent a flush for each file, as another was: it reports no volatile "
            "cache, or its filesystem leaves flushes out. That flatters it, and is safe only if "
            "its cache is off or survives a power cut.");
}

bool present_comparison(struct suite *suite, bool measured, struct error *error)
{
    struct result *result = &suite->run->result;
    struct comparison comparison = {0};
    comparison_add_targets(&comparison, result, suite->compared_count);
    if (!measured && error->status == STATUS_FAILED)
        candidate_fail(&comparison, suite->turn, error->code, error->message);
    add_rows(suite, &comparison);
    const bool ok =
        comparison_finish_live(&comparison, measured, (struct number){0}, result, error);
    for (size_t turn = 0; turn < suite->compared_count; turn++) {
        suite_select(suite, turn);
        present_measurements(suite);
    }
    if (suite->rounds.done > 0 && comparison_sound_count(&comparison) > 1) {
        show_devices(suite, &comparison);
        warn_of_unflushed(suite);
        view_note(result, "The directories took turns, in %zu rounds.", suite->rounds.done);
    }
    comparison_free(&comparison);
    return ok;
}
