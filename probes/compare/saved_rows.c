#include "probes/compare/saved_rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define P90_REQUESTS_LEAST 100 /* ten requests lie past the percentile */
#define P99_REQUESTS_LEAST 1000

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
    estimate.error = fabs(estimate.error);
    return estimate;
}

/* Which of these `auto` takes depends on the kernel and on strata's version. */
static bool is_auto_choice(const char *backend)
{
    return strcmp(backend, "direct") == 0 || strcmp(backend, "libaio") == 0 ||
           strcmp(backend, "io_uring") == 0;
}

/* The second of the same workload on one target is "... #2". */
static json_t *words_for(const struct traits *traits, uint32_t which, enum wording wording,
                         size_t repeat)
{
    struct text words = {0};
    traits_describe(traits, which, wording, &words);
    if (repeat > 0)
        text_add(&words, " #%zu", repeat + 1);
    json_t *text = json_text(text_string(&words));
    text_free(&words);
    return text;
}

/* Counts the workload in `seen`, and returns its exact words. */
static json_t *take_key(const struct traits *traits, json_t *seen, size_t *repeat)
{
    json_t *first = words_for(traits, TRAITS_WORKLOAD, WORDING_EXACT, 0);
    *repeat = (size_t)json_integer_value(json_object_get(seen, json_as_text(first)));
    json_put(seen, json_as_text(first), json_count(*repeat + 1));
    json_decref(first);
    return words_for(traits, TRAITS_WORKLOAD, WORDING_EXACT, *repeat);
}

static json_t *add_row(struct saved *saved, const char *key, const struct traits *traits,
                       size_t repeat, enum metric metric)
{
    json_t *index = json_put(saved->row_by_workload, key, json_count(saved->comparison->row_count));
    json_t *label = words_for(traits, ~(uint32_t)TRAIT_BACKEND, WORDING_BRIEF, repeat);
    json_put(saved->labels, json_as_text(label), json_null());
    json_push(saved->long_labels, words_for(traits, TRAITS_WORKLOAD, WORDING_BRIEF, repeat));
    comparison_add_row(saved->comparison, key, json_as_text(label), metric)->shown_bytes =
        shown_bytes_of(traits);
    json_decref(label);
    return index;
}

/* `seen` counts the workloads that this target has had so far in this run. */
static struct row *row_for(struct saved *saved, const json_t *measurement, json_t *seen,
                           const char *source)
{
    const struct traits traits = traits_of_saved(measurement);
    struct traits any_backend = traits;
    any_backend.backend = "auto";
    size_t repeat, loose_repeat;
    json_t *key = take_key(&traits, seen, &repeat);
    json_t *loose_key = saved->auto_backend && is_auto_choice(traits.backend)
                            ? take_key(&any_backend, seen, &loose_repeat)
                            : json_incref(key);
    json_t *rows = saved->row_by_workload, *index = json_object_get(rows, json_as_text(key));
    if (!index && (index = json_object_get(rows, json_as_text(loose_key))))
        saved_flag(saved, BACKEND, source);
    if (!index) {
        index = add_row(saved, json_as_text(key), &traits, repeat, main_metric(measurement));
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

static void add_tails(struct reading *reading, enum tail_kind kind, const json_t *counts,
                      const json_t *waits, double scatter)
{
    if (json_get_number(counts, "ios") >= P90_REQUESTS_LEAST)
        add_tail(&reading->p90[kind], waits, "p90", scatter);
    if (json_get_number(counts, "ios") >= P99_REQUESTS_LEAST)
        add_tail(&reading->p99[kind], waits, "p99", scatter);
}

static void add_measurement(struct saved *saved, size_t contender, const json_t *measurement,
                            json_t *seen)
{
    const char *source = saved->comparison->contenders[contender].source;
    struct row *row = row_for(saved, measurement, seen, source);
    if (!row_reading(row, contender))
        row_add_reading(row, (struct reading){.contender = contender});
    struct reading *reading = row_reading(row, contender);
    const struct estimate own = estimate_main(measurement);
    const double scatter = own.error * sqrt((double)own.samples);
    series_add(&reading->runs, own.value, scatter);
    reading->estimate = reading->runs.count > 1 ? series_estimate(&reading->runs) : own;

    const json_t *response = json_object_get(measurement, "response_ns");
    const bool paced = json_is_object(response);
    const json_t *waits = paced ? response : json_object_get(measurement, "latency_ns");
    const json_t *flushes = json_object_get(json_object_get(measurement, "by_op"), "sync");
    add_tails(reading, TAIL_OF_REQUESTS, measurement, waits, scatter);
    if (strcmp(json_get_text(measurement, "op"), "sync") != 0)
        add_tails(reading, TAIL_OF_FLUSHES, flushes, json_object_get(flushes, "latency_ns"),
                  scatter);

    const json_t *flags = json_object_get(measurement, "flags");
    for (size_t i = 0; i < json_array_size(flags); i++)
        saved_flag(saved, json_as_text(json_array_get(flags, i)), source);
    if (paced)
        saved_flag(saved, PACED, source);
}

void saved_add_readings(struct saved *saved, size_t contender, const json_t *measurements)
{
    json_t *seen_by_run = json_object();
    for (size_t i = 0; i < json_array_size(measurements); i++) {
        const json_t *measurement = json_array_get(measurements, i);
        const struct shown run = show(UNIT_COUNT, json_get_number(measurement, "run"));
        add_measurement(saved, contender, measurement, set_under(seen_by_run, run.text));
    }
    json_decref(seen_by_run);
}

/* Adds a row for the furthest percentile that every run of the rate's row has, if there is one. */
static void add_tail_row(struct comparison *comparison, size_t index, enum tail_kind kind)
{
    const struct row rates = comparison->rows[index];
    bool p90 = rates.reading_count > 1, p99 = p90;
    for (size_t i = 0; i < rates.reading_count; i++) {
        p90 &= rates.readings[i].p90[kind].count == rates.readings[i].runs.count;
        p99 &= rates.readings[i].p99[kind].count == rates.readings[i].runs.count;
    }
    if (!p90 && !p99)
        return;
    const char *suffix = kind == TAIL_OF_FLUSHES ? " sync" : "";
    struct text workload = {0}, label = {0};
    text_add(&workload, "%s%s", rates.workload, suffix);
    text_add(&label, "%s%s %s", rates.label, suffix, p99 ? "p99" : "p90");
    struct row *row = comparison_add_row(comparison, text_string(&workload), text_string(&label),
                                         p99 ? METRIC_P99 : METRIC_P90);
    for (const struct reading *of = rates.readings; of < rates.readings + rates.reading_count;
         of++) {
        const struct run_series *tail = p99 ? &of->p99[kind] : &of->p90[kind];
        row_add_reading(row, (struct reading){of->contender, series_estimate(tail), .runs = *tail});
    }
    text_free(&workload);
    text_free(&label);
}

static void find_unsteadiness(struct comparison *comparison)
{
    double *rows = must_allocate(comparison->contender_count + 1, sizeof *rows);
    for (size_t i = 0; i < comparison->row_count; i++) {
        for (size_t k = 0; k < comparison->rows[i].reading_count; k++) {
            const struct reading *reading = &comparison->rows[i].readings[k];
            struct contender *contender = &comparison->contenders[reading->contender];
            contender->scatter += series_scatter(&reading->runs);
            if (reading->runs.count > 1)
                contender->deviation += series_deviation(&reading->runs);
            rows[reading->contender]++;
        }
    }
    for (size_t i = 0; i < comparison->contender_count; i++) {
        comparison->contenders[i].scatter /= fmax(1, rows[i]);
        comparison->contenders[i].deviation /= fmax(1, rows[i]);
    }
    free(rows);
}

static void flag_few_trials(struct saved *saved, const struct row *row)
{
    size_t runs = 0;
    for (size_t i = 0; i < row->reading_count; i++)
        runs += row->readings[i].runs.count;
    for (size_t i = 0; i < row->reading_count && runs == row->reading_count; i++)
        if (isnan(row->readings[i].estimate.error))
            saved_flag(saved, FEW_TRIALS,
                       saved->comparison->contenders[row->readings[i].contender].source);
}

void saved_finish_rows(struct saved *saved)
{
    struct comparison *comparison = saved->comparison;
    const size_t count = comparison->row_count;
    const bool tabled = comparison_is_tabled(comparison);
    for (size_t i = 0; i < count && json_object_size(saved->labels) < count; i++) {
        free(comparison->rows[i].label); /* only the backend tells some rows apart */
        comparison->rows[i].label = must_copy(json_as_text(json_array_get(saved->long_labels, i)));
    }
    find_unsteadiness(comparison);
    for (size_t i = 0; i < count; i++) {
        flag_few_trials(saved, &comparison->rows[i]);
        for (enum tail_kind kind = 0; tabled && kind < TAIL_KINDS; kind++)
            add_tail_row(comparison, i, kind);
    }
}
