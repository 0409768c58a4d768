#include "probes/compare/saved.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/result/load.h"
#include "probes/compare/match.h"

#define FEW_TRIALS "few-trials"
#define PACED "paced"
#define INCOMPLETE "incomplete"
#define UNMEASURED "unmeasured"

const char *const saved_unwanted[] = {
    "timeline", "latency_histogram", "latency_ns", "cpu", "device", "views", "findings", NULL};

static json_t *set_under(json_t *sets, const char *key)
{
    json_t *set = json_object_get(sets, key);
    return set ? set : json_put(sets, key, json_object());
}

static void doubt(struct saved *saved, const char *code, const char *name)
{
    json_t *valid = json_text(name);
    json_put(set_under(saved->doubts, code), json_string_value(valid), json_null());
    json_decref(valid);
}

/* The rate of the whole measurement, with the scatter of its trials. */
static struct estimate estimate_rate(const json_t *measurement)
{
    const json_t *trials = json_object_get(measurement, "trials");
    const size_t count = json_array_size(trials);
    double *rates = must_allocate(count + 1, sizeof *rates);
    for (size_t i = 0; i < count; i++)
        rates[i] = json_get_number(json_array_get(trials, i), "iops");
    struct estimate estimate = estimate_of(rates, count);
    free(rates);
    estimate.value = json_get_number(measurement, "iops");
    estimate.error = fabs(estimate.error);
    return estimate;
}

static struct row *add_row(struct saved *saved, const char *workload,
                           const struct likeness *likeness)
{
    struct text label = {0}, long_label = {0};
    likeness_label(likeness, false, &label);
    likeness_label(likeness, true, &long_label);
    json_put(saved->row_by_workload, workload, json_count(saved->comparison->row_count));
    json_push(saved->long_labels, json_text(text_string(&long_label)));
    if (*likeness->backend)
        json_put(saved->backends, likeness->backend, json_null());
    struct row *row =
        comparison_add_row(saved->comparison, workload, text_string(&label), METRIC_IOPS);
    row->shown_bytes = likeness_shown_bytes(likeness);
    text_free(&label);
    text_free(&long_label);
    return row;
}

/* `repeats` counts the workloads that this target has had so far. */
static struct row *row_for(struct saved *saved, const json_t *measurement, json_t *repeats)
{
    struct likeness likeness = {
        .name = json_get_text(measurement, "name"),
        .backend = json_get_text(measurement, "backend"),
        .op = json_get_text(measurement, "op"),
        .record_bytes = json_get_number(measurement, "record_bytes"),
        .depth = json_get_number(measurement, "depth"),
        .threads = json_get_number(measurement, "threads"),
    };
    struct text workload = {0};
    likeness_describe(&likeness, &workload);
    likeness.repeat = (size_t)json_integer_value(json_object_get(repeats, text_string(&workload)));
    json_put(repeats, text_string(&workload), json_count(likeness.repeat + 1));
    if (likeness.repeat > 0) {
        text_free(&workload);
        likeness_describe(&likeness, &workload);
    }
    const json_t *known = json_object_get(saved->row_by_workload, text_string(&workload));
    struct row *row = known ? &saved->comparison->rows[json_integer_value(known)]
                            : add_row(saved, text_string(&workload), &likeness);
    text_free(&workload);
    return row;
}

static void add_measurement(struct saved *saved, const json_t *measurement, json_t *repeats)
{
    const size_t contender = saved->comparison->contender_count - 1;
    const char *name = saved->comparison->contenders[contender].name;
    const struct estimate rate = estimate_rate(measurement);
    row_add_reading(row_for(saved, measurement, repeats),
                    (struct reading){.contender = contender, .estimate = rate});
    const json_t *flags = json_object_get(measurement, "flags");
    for (size_t i = 0; i < json_array_size(flags); i++)
        doubt(saved, json_as_text(json_array_get(flags, i)), name);
    if (isnan(rate.error))
        doubt(saved, FEW_TRIALS, name);
    if (json_is_object(json_object_get(measurement, "response_ns")))
        doubt(saved, PACED, name);
}

static void add_contender(struct saved *saved, size_t index, const char *name,
                          const struct result *input, size_t target_index)
{
    const json_t *targets = result_part(input, "targets");
    json_t *target = json_array_get(targets, target_index);
    const char *path = json_get_text(target, "path");
    struct text full_name = {0};
    text_add(&full_name, "%s", name);
    if (*path && (saved->name_disks || json_array_size(targets) > 1))
        text_add(&full_name, ":%s", path);
    json_t *about = json_pack("{sO? sO? sO?}", "target", target, "host", result_part(input, "host"),
                              "strata", result_part(input, "strata"));
    struct contender *contender =
        comparison_add_contender(saved->comparison, text_string(&full_name), about);
    contender->input = index;
    contender->target = target_index;
    text_free(&full_name);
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
    if (saved->doubts)
        return;
    saved->row_by_workload = json_object();
    saved->doubts = json_object();
    saved->backends = json_object();
    saved->long_labels = json_array();
}

static void saved_free(struct saved *saved)
{
    json_decref(saved->row_by_workload);
    json_decref(saved->doubts);
    json_decref(saved->backends);
    json_decref(saved->long_labels);
}

void saved_add(struct saved *saved, size_t index, const char *name, const struct result *input)
{
    start(saved);
    const size_t before = saved->comparison->contender_count;
    json_t *groups = group_by_target(input);
    for (size_t target = 0; target < json_array_size(groups); target++) {
        const json_t *group = json_array_get(groups, target);
        if (json_array_size(group) == 0)
            continue;
        add_contender(saved, index, name, input, target);
        json_t *repeats = json_object();
        for (size_t i = 0; i < json_array_size(group); i++)
            add_measurement(saved, json_array_get(group, i), repeats);
        json_decref(repeats);
    }
    json_decref(groups);
    const json_t *warnings = result_part(input, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (strcmp(json_get_text(json_array_get(warnings, i), "code"), "sparse") == 0)
            doubt(saved, "sparse", name);
    if (saved->comparison->contender_count == before)
        doubt(saved, UNMEASURED, name);
    else if (input->status != STATUS_OK)
        doubt(saved, INCOMPLETE, name);
}

/* Flags that are not listed, such as noise, already show in the intervals. */
static void warn_of_doubts(const struct saved *saved)
{
    static const char *const reasons[][2] = {
        {UNMEASURED, "Left out, for lack of any timed measurement"},
        {INCOMPLETE, "The run failed or was interrupted, so its figures are partial"},
        {FEW_TRIALS, "Fewer than three trials give no interval, and so no verdict"},
        {PACED, "The run was paced by --rate, so its rate says little about its speed"},
        {"cached", "Memory was timed, and not a disk"},
        {"sparse", "Holes were timed, and not a disk"},
        {"busy", "Other traffic shared the device"},
        {"cpu-bound", "The processor was the limit, and not the disk"},
        {"depth", "The depth asked for was not reached"},
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        json_t *names = json_object_get(saved->doubts, reasons[i][0]);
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
    match_baselines(comparison, saved->result);
    report_unmatched(comparison, saved->result);
    warn_of_doubts(saved);
    saved_free(saved);
}

/* How much of every path is the same leading directories, which names can do without. */
static size_t shared_directory_length(char *const *paths, size_t count)
{
    size_t length = strlen(paths[0]);
    for (size_t i = 1; i < count; i++)
        while (strncmp(paths[0], paths[i], length) != 0)
            length--;
    while (length > 0 && paths[0][length - 1] != '/')
        length--;
    return text_starts_with(paths[0], "/dev/fd/") ? 0 : length;
}

bool saved_gather(char *const *paths, size_t count, struct comparison *comparison,
                  struct result *result, struct error *error)
{
    struct saved saved = {.comparison = comparison, .result = result, .name_disks = count > 2};
    const size_t skipped = shared_directory_length(paths, count);
    for (size_t i = 0; i < count && !interrupt_signal(); i++) {
        struct result input;
        if (!result_skim(paths[i], saved_unwanted, &input, error)) {
            saved_free(&saved);
            return false;
        }
        saved_add(&saved, i, paths[i] + skipped, &input);
        result_free(&input);
    }
    saved_finish(&saved);
    return true;
}
