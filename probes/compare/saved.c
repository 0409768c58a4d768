/* From saved results to the candidates of a comparison, with the doubts that they carry. */
#include "probes/compare/saved.h"

#include <string.h>

#include "core/base/interrupt.h"
#include "core/engine/quality_flags.h"
#include "core/result/failure.h"
#include "core/result/load.h"
#include "core/result/names.h"
#include "probes/compare/earlier.h"
#include "probes/compare/levels.h"
#include "probes/compare/saved_rows.h"
#include "probes/shared/comparison/match.h"

const char *const saved_unwanted[] = {"timeline", "latency_histogram", "phases", "device", "views",
                                      "damage",   "comparisons",       "runs",   NULL};

/* NULL unless it tells the target from the others: partitions of one disk share theirs. */
static json_t *own_serial(const json_t *targets, const json_t *target)
{
    json_t *serial = json_object_get(target, "serial");
    EACH_JSON (other, targets)
        if (other != target && json_equal(serial, json_object_get(other, "serial")))
            return NULL;
    return json_is_string(serial) ? serial : NULL;
}

/* The target as an earlier result of the same side had it, or NOBODY. */
static size_t find_candidate(const struct saved *saved, size_t input, const json_t *about,
                             bool alone)
{
    const char *key = json_is_string(json_object_get(about, "serial")) ? "serial" : "path";
    for (size_t i = saved->comparison->candidate_count; i-- > 0;) {
        const struct candidate *known = &saved->comparison->candidates[i];
        if (known->input != input)
            break;
        if (i < saved->earlier_candidates &&
            (alone || json_equal(json_object_get(known->about, key), json_object_get(about, key))))
            return i;
    }
    return NOBODY;
}

static size_t candidate_for(struct saved *saved, const struct saved_input *input,
                            const struct result *loaded, size_t target_index)
{
    const json_t *targets = result_part(loaded, "targets");
    const bool alone = json_array_size(targets) <= 1;
    json_t *target = json_array_get(targets, target_index);
    json_t *about = json_pack(
        "{sO? sO? sO? sO? sO? sO?}", "target", target, "path", json_object_get(target, "path"),
        "serial", own_serial(targets, target), "host", result_part(loaded, "host"), "strata",
        result_part(loaded, "strata"), "started", result_part(loaded, "started"));
    const size_t known = find_candidate(saved, input->index, about, alone);
    if (known != NOBODY) {
        const struct candidate *candidate = &saved->comparison->candidates[known];
        if (strcmp(candidate_fact(candidate, "model"), json_get_text(target, "model")) != 0)
            saved_flag(saved, MIXED, candidate->source);
        if (!json_text_is(json_object_get(candidate->about, "host"), "kernel",
                          json_get_text(result_part(loaded, "host"), "kernel")))
            saved_flag(saved, KERNELS, candidate->source);
        json_decref(about);
        return known;
    }
    if (input->label)
        json_put(target, "label",
                 json_textf("%s%s%s", input->label, alone ? "" : ": ",
                            alone ? "" : target_name(target)));
    const char *path = json_get_text(target, "path");
    struct text *source = arena_text(&saved->comparison->arena);
    text_add(source, "%s", input->side ? input->side : input->file);
    if (*path && (saved->name_disks || !alone))
        text_add(source, ":%s", path);
    struct candidate *candidate =
        comparison_add_candidate(saved->comparison, text_string(source), about);
    candidate->input = input->index;
    candidate->target = target_index;
    return saved->comparison->candidate_count - 1;
}

/* An array of measurements for each target. Those without a rate are left out. */
static json_t *group_by_target(const struct result *input)
{
    const size_t target_count = max_u64(1, json_array_size(result_part(input, "targets")));
    json_t *groups = json_array();
    for (size_t i = 0; i < target_count; i++)
        json_push(groups, json_array());
    EACH_JSON (measurement, result_part(input, "measurements")) {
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
    struct arena *arena = &saved->comparison->arena;
    saved->row_by_workload = arena_json(arena, json_object());
    saved->flagged = arena_json(arena, json_object());
    saved->labels = arena_json(arena, json_object());
    saved->long_labels = arena_json(arena, json_array());
}

/* Under fio's continue_on_error, a run that met wrong data or I/O errors is still ok. */
static const json_t *tolerated_errors(const struct result *loaded, size_t target)
{
    EACH_JSON (warning, result_part(loaded, "warnings"))
        if (json_text_is(warning, "code", "errors") &&
            (json_get_target(warning) == target || json_get_target(warning) == NO_TARGET))
            return warning;
    return NULL;
}

static void add_target(struct saved *saved, const struct saved_input *input,
                       const struct result *loaded, size_t target, const json_t *measurements)
{
    const json_t *failure = target_failure(loaded, target);
    failure = failure ? failure : tolerated_errors(loaded, target);
    if (!failure && json_array_size(measurements) == 0)
        return;
    const size_t index = candidate_for(saved, input, loaded, target);
    struct candidate *candidate = &saved->comparison->candidates[index];
    saved->used = true;
    if (failure) {
        struct arena *arena = &saved->comparison->arena;
        const char *where = input->side ? arena_format(arena, "in %s, ", input->file) : "";
        candidate_fail(saved->comparison, index, failure_code(failure),
                       arena_format(arena, "%s%s", where, failure_message(failure)));
        return;
    }
    saved_add_scores(saved, index, measurements);
    levels_keep(candidate, loaded, target);
    candidate_take_trouble(saved->comparison, index, loaded, target);
    if (!target_finished(loaded, target))
        saved_flag(saved, INCOMPLETE, candidate->source);
}

void saved_add(struct saved *saved, const struct saved_input *input, const struct result *loaded)
{
    start(saved);
    saved->earlier_candidates = saved->comparison->candidate_count;
    saved->used = false;
    earlier_add_workloads(loaded);
    json_t *groups = group_by_target(loaded);
    for (size_t target = 0; target < json_array_size(groups); target++)
        add_target(saved, input, loaded, target, json_array_get(groups, target));
    json_decref(groups);
    EACH_JSON (warning, result_part(loaded, "warnings"))
        if (json_text_is(warning, "code", "sparse"))
            saved_flag(saved, "sparse", input->file);
    if (!saved->used)
        saved_flag(saved, UNMEASURED, input->file);
}

/* The engine words its own flags. Those that are not listed, such as noise, already show in the
 * intervals. */
static void warn_of_flags(const struct saved *saved)
{
    static const char *const reasons[][2] = {
        {UNMEASURED, "Left out, for lack of any timed measurement"},
        {MIXED, "Runs of different disks were taken as one side"},
        {KERNELS, "Runs under different kernels were taken as one side, and the first is shown"},
        {BACKEND, "The default backend was not that of the first result, which may itself "
                  "change the speed"},
        {UNLIKE, "Runs of different workloads were given as one side, which is not judged"},
        {UNRECORDED, "Saved by an earlier release, which did not record the whole workload"},
        {INCOMPLETE, "The run was cut short, so its figures are partial"},
        {FEW_TRIALS, "One run of fewer than three trials gives no interval, and so no verdict"},
        {PACED, "The run was paced by --rate, so its rate says little about its speed"},
        {STARVED, "A hypervisor held the processors back, and the intervals allow for what that "
                  "may have cost. Measure again on a quieter host"},
        {"cached"},
        {"sparse"},
        {"busy"},
        {"cpu-bound", "In some row the processor was the limit, and not the disk"},
        {"depth"},
        {"stopped"},
        {"shifted"},
        {"unflushed"},
        {"contended"},
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        json_t *names = json_object_get(saved->flagged, reasons[i][0]);
        struct name_list list = {0};
        for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at))
            name_list_add(&list, json_object_iter_key(at));
        if (list.count > 0)
            result_warn(saved->result, reasons[i][0], "%s: %s.",
                        reasons[i][1] ? reasons[i][1] : quality_flag_meaning(reasons[i][0]),
                        name_list_end(&list));
        text_free(&list.text);
    }
}

void saved_finish(struct saved *saved)
{
    comparison_settle(saved->comparison);
    saved_finish_rows(saved);
    if (saved->result)
        warn_of_flags(saved);
}

bool saved_gather(const struct saved_input *inputs, size_t count, struct comparison *comparison,
                  struct result *result, struct error *error)
{
    struct saved saved = {
        .comparison = comparison, .result = result, .name_disks = inputs[count - 1].index > 1};
    for (size_t i = 0; i < count && !interrupt_signal(); i++) {
        struct result loaded;
        if (!result_skim(inputs[i].path, saved_unwanted, &loaded, error))
            return false;
        saved_add(&saved, &inputs[i], &loaded);
        result_free(&loaded);
    }
    saved_finish(&saved);
    return true;
}
