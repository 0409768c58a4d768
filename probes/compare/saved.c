#include "probes/compare/saved.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/result/failure.h"
#include "core/result/load.h"
#include "core/result/names.h"
#include "probes/compare/match.h"

#define P90_REQUESTS_LEAST 100 /* ten requests lie past the percentile */
#define P99_REQUESTS_LEAST 1000

#define FEW_TRIALS "few-trials"
#define PACED "paced"
#define INCOMPLETE "incomplete"
#define UNMEASURED "unmeasured"
#define BACKEND "backend"
#define MIXED "unmatched"

const char *const saved_unwanted[] = {
    "timeline", "latency_histogram", "by_op", "phases", "cpu", "device", "views",
    "damage",   "comparisons",       "runs",  NULL};

static json_t *set_under(json_t *sets, const char *key)
{
    json_t *set = json_object_get(sets, key);
    return set ? set : json_put(sets, key, json_object());
}

static void flag(struct saved *saved, const char *code, const char *name)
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

static void add_row(struct saved *saved, const char *workload, const struct likeness *likeness,
                    enum metric metric)
{
    struct text label = {0}, long_label = {0};
    likeness_label(likeness, false, &label);
    likeness_label(likeness, true, &long_label);
    json_put(saved->row_by_workload, workload, json_count(saved->comparison->row_count));
    json_push(saved->long_labels, json_text(text_string(&long_label)));
    if (*likeness->backend && !saved->auto_backend)
        json_put(saved->backends, likeness->backend, json_null());
    comparison_add_row(saved->comparison, workload, text_string(&label), metric)->shown_bytes =
        likeness_shown_bytes(likeness);
    text_free(&label);
    text_free(&long_label);
}

/* Which of these `auto` takes depends on the kernel and on strata's version. */
static bool is_auto_choice(const char *backend)
{
    return strcmp(backend, "direct") == 0 || strcmp(backend, "libaio") == 0 ||
           strcmp(backend, "io_uring") == 0;
}

/* `repeats` counts the workloads that this target has had so far, in each of its runs. */
static struct row *row_for(struct saved *saved, const json_t *measurement, json_t *repeats,
                           const char *source)
{
    struct likeness likeness = {
        .name = json_get_text(measurement, "name"),
        .backend = json_get_text(measurement, "backend"),
        .op = json_get_text(measurement, "op"),
        .variant = json_get_text(measurement, "variant"),
        .record_bytes = json_get_number(measurement, "record_bytes"),
        .depth = json_get_number(measurement, "depth"),
        .threads = json_get_number(measurement, "threads"),
    };
    struct text first = {0}, exact = {0}, loose = {0};
    likeness_describe(&likeness, &first);
    repeats = set_under(repeats, show(UNIT_COUNT, json_get_number(measurement, "run")).text);
    likeness.repeat = (size_t)json_integer_value(json_object_get(repeats, text_string(&first)));
    json_put(repeats, text_string(&first), json_count(likeness.repeat + 1));
    likeness_describe(&likeness, &exact);
    struct likeness any_backend = likeness;
    if (saved->auto_backend && is_auto_choice(likeness.backend))
        any_backend.backend = "auto";
    likeness_describe(&any_backend, &loose);

    json_t *rows = saved->row_by_workload, *known = json_object_get(rows, text_string(&exact));
    if (!known && (known = json_object_get(rows, text_string(&loose))))
        flag(saved, BACKEND, source);
    if (!known) {
        add_row(saved, text_string(&exact), &likeness, main_metric(measurement));
        known = json_object_get(rows, text_string(&exact));
        json_object_set(rows, text_string(&loose), known);
    }
    text_free(&first);
    text_free(&exact);
    text_free(&loose);
    return &saved->comparison->rows[json_integer_value(known)];
}

static void add_tail(struct run_series *series, const json_t *waits, const char *key,
                     double scatter)
{
    if (json_get_number(waits, key) > 0)
        series_add(series, json_get_number(waits, key), TAIL_DRIFT_FACTOR * scatter);
}

static void add_measurement(struct saved *saved, size_t contender, const json_t *measurement,
                            json_t *repeats)
{
    const char *source = saved->comparison->contenders[contender].source;
    struct row *row = row_for(saved, measurement, repeats, source);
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
    if (json_get_number(measurement, "ios") >= P90_REQUESTS_LEAST)
        add_tail(&reading->p90, waits, "p90", scatter);
    if (json_get_number(measurement, "ios") >= P99_REQUESTS_LEAST)
        add_tail(&reading->p99, waits, "p99", scatter);

    const json_t *flags = json_object_get(measurement, "flags");
    for (size_t i = 0; i < json_array_size(flags); i++)
        flag(saved, json_as_text(json_array_get(flags, i)), source);
    if (paced)
        flag(saved, PACED, source);
}

/* NULL unless it tells the target from the others: partitions of one disk share theirs. */
static json_t *own_serial(const json_t *targets, const json_t *target)
{
    json_t *serial = json_object_get(target, "serial");
    for (size_t i = 0; i < json_array_size(targets); i++)
        if (json_array_get(targets, i) != target &&
            json_equal(serial, json_object_get(json_array_get(targets, i), "serial")))
            return NULL;
    return json_is_string(serial) ? serial : NULL;
}

/* The target as an earlier result of the same side had it, or NOBODY. */
static size_t find_contender(const struct saved *saved, size_t input, const json_t *about,
                             bool alone)
{
    const char *key = json_is_string(json_object_get(about, "serial")) ? "serial" : "path";
    for (size_t i = saved->comparison->contender_count; i-- > 0;) {
        const struct contender *known = &saved->comparison->contenders[i];
        if (known->input != input)
            break;
        if (i < saved->earlier_contenders &&
            (alone || json_equal(json_object_get(known->about, key), json_object_get(about, key))))
            return i;
    }
    return NOBODY;
}

static size_t contender_for(struct saved *saved, const struct saved_input *input,
                            const struct result *loaded, size_t target_index)
{
    const json_t *targets = result_part(loaded, "targets");
    const bool alone = json_array_size(targets) <= 1;
    json_t *target = json_array_get(targets, target_index);
    json_t *about =
        json_pack("{sO? sO? sO? sO? sO?}", "target", target, "path",
                  json_object_get(target, "path"), "serial", own_serial(targets, target), "host",
                  result_part(loaded, "host"), "strata", result_part(loaded, "strata"));
    const size_t known = find_contender(saved, input->index, about, alone);
    if (known != NOBODY) {
        const struct contender *contender = &saved->comparison->contenders[known];
        if (strcmp(contender_fact(contender, "model"), json_get_text(target, "model")) != 0)
            flag(saved, MIXED, contender->source);
        json_decref(about);
        return known;
    }
    if (input->label)
        json_put(target, "label",
                 json_textf("%s%s%s", input->label, alone ? "" : ": ",
                            alone ? "" : target_name(target)));
    const char *path = json_get_text(target, "path");
    struct text source = {0};
    text_add(&source, "%s", input->side ? input->side : input->file);
    if (*path && (saved->name_disks || !alone))
        text_add(&source, ":%s", path);
    struct contender *contender =
        comparison_add_contender(saved->comparison, text_string(&source), about);
    contender->input = input->index;
    contender->target = target_index;
    text_free(&source);
    return saved->comparison->contender_count - 1;
}

/* An array of measurements for each target. Those without a rate are left out. */
static json_t *group_by_target(const struct result *input)
{
    const json_t *measurements = result_part(input, "measurements");
    const size_t target_count = max_u64(1, json_array_size(result_part(input, "targets")));
    json_t *groups = json_array();
    for (size_t i = 0; i < target_count; i++)
        json_push(groups, json_array());
    for (size_t i = 0; i < json_array_size(measurements); i++) {
        json_t *measurement = json_array_get(measurements, i);
        const double target = json_get_number(measurement, "target");
        if (target >= 0 && target < (double)target_count &&
            json_get_number(measurement, "iops") > 0)
            json_array_append(json_array_get(groups, (size_t)target), measurement);
    }
    return groups;
}

static void start(struct saved *saved)
{
    if (saved->flagged)
        return;
    saved->row_by_workload = json_object();
    saved->flagged = json_object();
    saved->backends = json_object();
    saved->long_labels = json_array();
}

static void saved_free(struct saved *saved)
{
    json_decref(saved->row_by_workload);
    json_decref(saved->flagged);
    json_decref(saved->backends);
    json_decref(saved->long_labels);
}

static void add_target(struct saved *saved, const struct saved_input *input,
                       const struct result *loaded, size_t target, const json_t *measurements)
{
    const json_t *failure = target_failure(loaded, target);
    if (!failure && json_array_size(measurements) == 0)
        return;
    const size_t index = contender_for(saved, input, loaded, target);
    struct contender *contender = &saved->comparison->contenders[index];
    saved->used = true;
    if (failure) {
        struct text message = {0};
        if (input->side)
            text_add(&message, "in %s, ", input->file);
        text_add(&message, "%s", failure_message(failure));
        contender_fail(contender, failure_code(failure), text_string(&message));
        text_free(&message);
        return;
    }
    json_t *repeats = json_object();
    for (size_t i = 0; i < json_array_size(measurements); i++)
        add_measurement(saved, index, json_array_get(measurements, i), repeats);
    json_decref(repeats);
    if (loaded->status != STATUS_OK && !target_status(loaded, target))
        flag(saved, INCOMPLETE, contender->source);
}

static bool names_no_backend(const json_t *argv)
{
    for (size_t i = 0; i < json_array_size(argv); i++)
        if (text_starts_with(json_as_text(json_array_get(argv, i)), "--backend"))
            return false;
    return true;
}

void saved_add(struct saved *saved, const struct saved_input *input, const struct result *loaded)
{
    start(saved);
    saved->earlier_contenders = saved->comparison->contender_count;
    saved->used = false;
    saved->auto_backend = names_no_backend(result_part(loaded, "argv"));
    json_t *groups = group_by_target(loaded);
    for (size_t target = 0; target < json_array_size(groups); target++)
        add_target(saved, input, loaded, target, json_array_get(groups, target));
    json_decref(groups);
    const json_t *warnings = result_part(loaded, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (strcmp(json_get_text(json_array_get(warnings, i), "code"), "sparse") == 0)
            flag(saved, "sparse", input->file);
    if (!saved->used)
        flag(saved, UNMEASURED, input->file);
}

/* Adds a row for the furthest percentile that every run of the rate's row has, if there is one. */
static void add_tail_row(struct comparison *comparison, size_t index)
{
    const struct row rates = comparison->rows[index];
    bool p90 = rates.reading_count > 1, p99 = p90;
    for (size_t i = 0; i < rates.reading_count; i++) {
        p90 &= rates.readings[i].p90.count == rates.readings[i].runs.count;
        p99 &= rates.readings[i].p99.count == rates.readings[i].runs.count;
    }
    if (!p90 && !p99)
        return;
    struct text label = {0};
    text_add(&label, "%s %s", rates.label, p99 ? "p99" : "p90");
    struct row *row = comparison_add_row(comparison, rates.workload, text_string(&label),
                                         p99 ? METRIC_P99 : METRIC_P90);
    for (size_t i = 0; i < rates.reading_count; i++) {
        const struct run_series *tail = p99 ? &rates.readings[i].p99 : &rates.readings[i].p90;
        row_add_reading(row, (struct reading){rates.readings[i].contender, series_estimate(tail),
                                              .runs = *tail});
    }
    text_free(&label);
}

static void find_unsteadiness(struct comparison *comparison)
{
    double *rows = must_allocate(comparison->contender_count + 1, sizeof *rows);
    for (size_t i = 0; i < comparison->row_count; i++) {
        for (size_t k = 0; k < comparison->rows[i].reading_count; k++) {
            const struct reading *reading = &comparison->rows[i].readings[k];
            struct contender *contender = &comparison->contenders[reading->contender];
            contender->scatter = hypot(contender->scatter, series_scatter(&reading->runs));
            if (reading->runs.count > 1)
                contender->deviation =
                    hypot(contender->deviation, series_deviation(&reading->runs));
            rows[reading->contender]++;
        }
    }
    for (size_t i = 0; i < comparison->contender_count; i++) {
        comparison->contenders[i].scatter /= sqrt(fmax(1, rows[i]));
        comparison->contenders[i].deviation /= sqrt(fmax(1, rows[i]));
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
            flag(saved, FEW_TRIALS,
                 saved->comparison->contenders[row->readings[i].contender].source);
}

/* Flags that are not listed, such as noise, already show in the intervals. */
static void warn_of_flags(const struct saved *saved)
{
    static const char *const reasons[][2] = {
        {UNMEASURED, "Left out, for lack of any timed measurement"},
        {MIXED, "Runs of different disks were taken as one side"},
        {BACKEND, "The default backend was not that of the first result, which may itself "
                  "change the speed"},
        {INCOMPLETE, "The run was cut short, so its figures are partial"},
        {FEW_TRIALS, "One run of fewer than three trials gives no interval, and so no verdict"},
        {PACED, "The run was paced by --rate, so its rate says little about its speed"},
        {"cached", "Memory was timed, and not a disk"},
        {"sparse", "Holes were timed, and not a disk"},
        {"busy", "Other traffic shared the device"},
        {"cpu-bound", "The processor was the limit, and not the disk"},
        {"depth", "The depth asked for was not reached"},
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        json_t *names = json_object_get(saved->flagged, reasons[i][0]);
        struct name_list list = {0};
        for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at))
            name_list_add(&list, json_object_iter_key(at));
        if (list.count > 0)
            result_warn(saved->result, reasons[i][0], "%s: %s.", reasons[i][1],
                        name_list_end(&list));
        text_free(&list.text);
    }
}

void saved_finish(struct saved *saved)
{
    struct comparison *comparison = saved->comparison;
    for (size_t i = 0; json_object_size(saved->backends) > 1 && i < comparison->row_count; i++) {
        free(comparison->rows[i].label);
        comparison->rows[i].label = must_copy(json_as_text(json_array_get(saved->long_labels, i)));
    }
    comparison_settle(comparison);
    find_unsteadiness(comparison);
    for (size_t i = 0, rates = comparison->row_count; i < rates; i++) {
        flag_few_trials(saved, &comparison->rows[i]);
        if (comparison_is_tabled(comparison))
            add_tail_row(comparison, i);
    }
    if (saved->result)
        warn_of_flags(saved);
    saved_free(saved);
}

bool saved_gather(const struct saved_input *inputs, size_t count, struct comparison *comparison,
                  struct result *result, struct error *error)
{
    struct saved saved = {
        .comparison = comparison, .result = result, .name_disks = inputs[count - 1].index > 1};
    for (size_t i = 0; i < count && !interrupt_signal(); i++) {
        struct result loaded;
        if (!result_skim(inputs[i].path, saved_unwanted, &loaded, error)) {
            saved_free(&saved);
            return false;
        }
        saved_add(&saved, &inputs[i], &loaded);
        result_free(&loaded);
    }
    saved_finish(&saved);
    return true;
}
