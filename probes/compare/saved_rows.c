/* From the measurements of saved results to rows, like with like. */
#include "probes/compare/saved_rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "probes/shared/comparison/costs.h"

#define P90_REQUESTS_LEAST 100 /* ten requests lie past the percentile */
#define P99_REQUESTS_LEAST 1000
#define STARVED_LEAST 0.05    /* of a run; drift covers less */
#define STARVED_LEAST_NS 50e6 /* it is counted in steps of 10 ms */

static json_t *set_under(json_t *sets, const char *key)
{
    json_t *set = json_object_get(sets, key);
    return set ? set : json_put(sets, key, json_object());
}

void saved_flag(struct saved *saved, const char *code, const char *name)
{
    json_t *valid = json_text(name);
    json_put(set_under(saved->flagged, code), json_string_value(valid), json_null());
    json_decref(valid);
}

/* Where something else sets the pace, as under `watch`, trials have a latency to judge by. */
static enum metric main_metric(const json_t *measurement)
{
    const json_t *trial = json_array_get(json_object_get(measurement, "trials"), 0);
    return json_get_number(trial, "latency_ns") > 0 ? METRIC_LATENCY : METRIC_IOPS;
}

/* A second counts by its requests, so that a quiet one with a single slow request is no noise. */
static double error_of_mean_latency(const json_t *trials, double mean_ns)
{
    const double count = (double)json_array_size(trials);
    double squares = 0, ios = 0;
    EACH_JSON (trial, trials) {
        const double weight = json_get_number(trial, "iops") * json_get_number(trial, "elapsed_ns");
        squares += pow(weight * (json_get_number(trial, "latency_ns") / mean_ns - 1), 2);
        ios += weight;
    }
    return count < SAMPLES_LEAST ? NAN : sqrt(squares * count / (count - 1)) / ios;
}

/* The figure of the whole measurement, with the scatter of its trials. */
static struct estimate estimate_main(const json_t *measurement)
{
    const bool rate = main_metric(measurement) == METRIC_IOPS;
    const json_t *trials = json_object_get(measurement, "trials");
    const size_t count = json_array_size(trials);
    double *values = must_allocate(count + 1, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = json_get_number(json_array_get(trials, i), rate ? "iops" : "latency_ns");
    struct estimate estimate = estimate_of(values, count);
    free(values);
    estimate.value = rate ? json_get_number(measurement, "iops")
                          : json_get_number(json_object_get(measurement, "latency_ns"), "mean");
    estimate.error = rate ? fabs(estimate.error) : error_of_mean_latency(trials, estimate.value);
    return estimate;
}

/* Which of these `auto` takes depends on the kernel and on strata's version. */
static bool is_auto_choice(const char *backend)
{
    return strcmp(backend, "direct") == 0 || strcmp(backend, "libaio") == 0 ||
           strcmp(backend, "io_uring") == 0;
}

/* The second of the same workload on one target is "... #2". */
static json_t *words_for(const struct workload_id *id, uint32_t which, enum wording wording,
                         size_t repeat)
{
    struct text words = {0};
    workload_describe(id, which, wording, &words);
    if (repeat > 0)
        text_add(&words, " #%zu", repeat + 1);
    return json_take_text(&words);
}

/* Counts the workload in `seen`, and returns its exact words. */
static json_t *take_key(const struct workload_id *id, json_t *seen, size_t *repeat)
{
    json_t *first = words_for(id, TRAITS_KEY, WORDING_EXACT, 0);
    *repeat = (size_t)json_integer_value(json_object_get(seen, json_as_text(first)));
    json_put(seen, json_as_text(first), json_count(*repeat + 1));
    json_decref(first);
    return words_for(id, TRAITS_KEY, WORDING_EXACT, *repeat);
}

/* It must outlast the loaded result. */
static struct workload_id keep_id(const struct workload_id *id, struct arena *arena)
{
    return (struct workload_id){.name = arena_copy(arena, id->name),
                                .backend = arena_copy(arena, id->backend),
                                .op = arena_copy(arena, id->op),
                                .variant = arena_copy(arena, id->variant),
                                .record_bytes = id->record_bytes,
                                .depth = id->depth,
                                .threads = id->threads};
}

static json_t *add_row(struct saved *saved, const char *key, const struct workload_id *id,
                       size_t repeat, enum metric metric)
{
    json_t *index = json_put(saved->row_by_workload, key, json_count(saved->comparison->row_count));
    json_t *label = words_for(id, TRAITS_KEY & ~(uint32_t)TRAIT_BACKEND, WORDING_BRIEF, repeat);
    json_put(saved->labels, json_as_text(label), json_null());
    json_push(saved->long_labels, words_for(id, TRAITS_KEY, WORDING_BRIEF, repeat));
    struct row *row = comparison_add_row(saved->comparison, key, json_as_text(label), metric);
    row->shown_bytes = shown_bytes_of(id);
    row->id = keep_id(id, &saved->comparison->arena);
    json_decref(label);
    return index;
}

/* `seen` counts the workloads that this target has had so far in this run. */
static struct row *row_for(struct saved *saved, const json_t *measurement, json_t *seen,
                           const char *source)
{
    const struct workload_id id = workload_id_of_saved(measurement);
    struct workload_id any_backend = id;
    any_backend.backend = "auto";
    size_t repeat, loose_repeat;
    json_t *key = take_key(&id, seen, &repeat);
    json_t *loose_key =
        !json_is_true(json_object_get(id.options, "backend_named")) && is_auto_choice(id.backend)
            ? take_key(&any_backend, seen, &loose_repeat)
            : json_incref(key);
    json_t *rows = saved->row_by_workload, *index = json_object_get(rows, json_as_text(key));
    if (!index && (index = json_object_get(rows, json_as_text(loose_key))))
        saved_flag(saved, BACKEND, source);
    if (!index) {
        index = add_row(saved, json_as_text(key), &id, repeat, main_metric(measurement));
        json_object_set(rows, json_as_text(loose_key), index);
    }
    json_decref(key);
    json_decref(loose_key);
    return &saved->comparison->rows[json_integer_value(index)];
}

static void add_tail(struct run_series *series, const json_t *waits, const char *key,
                     double scatter)
{
    if (json_get_number(waits, key) > 0)
        series_add(series, json_get_number(waits, key), TAIL_DRIFT_FACTOR * scatter);
}

static void add_tails(struct score *score, enum tail_kind kind, const json_t *counts,
                      const json_t *waits, double scatter)
{
    if (json_get_number(counts, "ios") >= P90_REQUESTS_LEAST)
        add_tail(&score->p90[kind], waits, "p90", scatter);
    if (json_get_number(counts, "ios") >= P99_REQUESTS_LEAST)
        add_tail(&score->p99[kind], waits, "p99", scatter);
}

/* Thousands of results of one command share one copy of its options. */
static struct score *score_for(struct comparison *comparison, struct row *row, size_t candidate,
                               json_t *options)
{
    struct score *known = row_score(row, candidate);
    if (known) {
        known->mixed = scores_unlike(known, &(struct score){.options = options}, NULL);
        return known;
    }
    if (row->score_count > 0 && json_equal(options, row->scores->options))
        options = row->scores->options;
    else
        arena_json(&comparison->arena, json_incref(options));
    row_add_score(row, (struct score){candidate, .options = options});
    return row_score(row, candidate);
}

static double starved_share(const json_t *measurement)
{
    const double ns = json_get_number(json_object_get(measurement, "cpu"), "starved_ns");
    const double share = ns / json_get_number(measurement, "elapsed_ns");
    return ns > STARVED_LEAST_NS && share > STARVED_LEAST ? fmin(share, 1) : 0;
}

static void add_measurement(struct saved *saved, size_t candidate, const json_t *measurement,
                            json_t *seen)
{
    const char *source = saved->comparison->candidates[candidate].source;
    struct row *row = row_for(saved, measurement, seen, source);
    struct score *score =
        score_for(saved->comparison, row, candidate, json_object_get(measurement, "workload"));
    if (score->mixed)
        saved_flag(saved, UNLIKE, source);
    if (json_object_get(json_object_get(measurement, "workload"), "partial"))
        saved_flag(saved, UNRECORDED, source);
    costs_add(saved->comparison, score, measurement);
    const struct estimate own = estimate_main(measurement);
    const double scatter = own.error * sqrt((double)own.samples);
    series_add(&score->runs, own.value, scatter);
    score->estimate = score->runs.count > 1 ? series_estimate(&score->runs) : own;
    const double starved = starved_share(measurement);
    score->starved += (starved - score->starved) / fmax(1, (double)score->runs.count);
    if (starved > 0)
        saved_flag(saved, STARVED, source);

    const json_t *response = json_object_get(measurement, "response_ns");
    const bool paced = json_is_object(response);
    const json_t *waits = paced ? response : json_object_get(measurement, "latency_ns");
    const json_t *flushes = json_object_get(json_object_get(measurement, "by_op"), "sync");
    add_tails(score, TAIL_OF_REQUESTS, measurement, waits, scatter);
    if (!json_text_is(measurement, "op", "sync"))
        add_tails(score, TAIL_OF_FLUSHES, flushes, json_object_get(flushes, "latency_ns"), scatter);

    EACH_JSON (flag, json_object_get(measurement, "flags"))
        saved_flag(saved, json_as_text(flag), source);
    if (paced)
        saved_flag(saved, PACED, source);
}

void saved_add_scores(struct saved *saved, size_t candidate, const json_t *measurements)
{
    json_t *seen_by_run = json_object();
    EACH_JSON (measurement, measurements) {
        const struct shown run = show(UNIT_COUNT, json_get_number(measurement, "run"));
        add_measurement(saved, candidate, measurement, set_under(seen_by_run, run.text));
    }
    json_decref(seen_by_run);
}

/* Adds a row for the furthest percentile that every run of the rate's row has, if there is one. */
static void add_tail_row(struct comparison *comparison, size_t index, enum tail_kind kind)
{
    const struct row rates = comparison->rows[index];
    bool p90 = rates.score_count > 1, p99 = p90;
    for (size_t i = 0; i < rates.score_count; i++) {
        p90 &= rates.scores[i].p90[kind].count == rates.scores[i].runs.count;
        p99 &= rates.scores[i].p99[kind].count == rates.scores[i].runs.count;
    }
    if (!p90 && !p99)
        return;
    const char *suffix = kind == TAIL_OF_FLUSHES ? " sync" : "";
    struct arena *arena = &comparison->arena;
    struct row *row =
        comparison_add_row(comparison, arena_format(arena, "%s%s", rates.workload, suffix),
                           arena_format(arena, "%s%s %s", rates.label, suffix, p99 ? "p99" : "p90"),
                           p99 ? METRIC_P99 : METRIC_P90);
    for (const struct score *of = rates.scores; of < rates.scores + rates.score_count; of++) {
        const struct run_series *tail = p99 ? &of->p99[kind] : &of->p90[kind];
        row_add_score(row, (struct score){of->candidate, series_estimate(tail), .runs = *tail,
                                          .options = of->options, .starved = of->starved,
                                          .mixed = of->mixed});
    }
}

static void find_unsteadiness(struct comparison *comparison)
{
    double *rows =
        arena_allocate(&comparison->arena, comparison->candidate_count + 1, sizeof *rows);
    for (size_t i = 0; i < comparison->row_count; i++) {
        for (size_t k = 0; k < comparison->rows[i].score_count; k++) {
            const struct score *score = &comparison->rows[i].scores[k];
            struct candidate *candidate = &comparison->candidates[score->candidate];
            if (comparison->rows[i].metric != METRIC_LATENCY)
                candidate->scatter += series_scatter(&score->runs);
            if (score->runs.count > 1)
                candidate->deviation += series_deviation(&score->runs);
            rows[score->candidate]++;
        }
    }
    for (size_t i = 0; i < comparison->candidate_count; i++) {
        comparison->candidates[i].scatter /= fmax(1, rows[i]);
        comparison->candidates[i].deviation /= fmax(1, rows[i]);
    }
}

static void flag_few_trials(struct saved *saved, const struct row *row)
{
    size_t runs = 0;
    for (size_t i = 0; i < row->score_count; i++)
        runs += row->scores[i].runs.count;
    for (size_t i = 0; i < row->score_count && runs == row->score_count; i++)
        if (isnan(row->scores[i].estimate.error))
            saved_flag(saved, FEW_TRIALS,
                       saved->comparison->candidates[row->scores[i].candidate].source);
}

void saved_finish_rows(struct saved *saved)
{
    struct comparison *comparison = saved->comparison;
    const size_t count = comparison->row_count;
    const bool tabled = comparison_is_tabled(comparison);
    /* Where only the backend tells some rows apart. */
    for (size_t i = 0; i < count && json_object_size(saved->labels) < count; i++)
        comparison->rows[i].label =
            arena_copy(&comparison->arena, json_as_text(json_array_get(saved->long_labels, i)));
    find_unsteadiness(comparison);
    for (size_t i = 0; i < count; i++) {
        flag_few_trials(saved, &comparison->rows[i]);
        for (enum tail_kind kind = 0; tabled && kind < TAIL_KINDS; kind++)
            add_tail_row(comparison, i, kind);
    }
}
