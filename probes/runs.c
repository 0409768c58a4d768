#include "probes/runs.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/interrupt.h"
#include "core/base/random.h"
#include "core/result/load.h"
#include "core/result/names.h"
#include "probes/compare/saved.h"

static bool is_stream(const char *path)
{
    struct stat status;
    return path &&
           (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)));
}

bool runs_prepare(const struct probe *probe, struct run *run, struct error *error)
{
    if (number_or(run->settings.runs, 1) == 1 || run->first_state)
        return true;
    for (const struct option_spec *option = probe->options; option && option->name; option++)
        if (option->type == OPTION_INPUT &&
            is_stream(*(const char **)((char *)run->state + option->field)))
            return fail_usage(error,
                              "--runs reads --%s again for each run: name a file, not a pipe",
                              option->name);
    for (size_t i = 0; i < run->operand_count; i++)
        if (is_stream(run->operands[i]))
            return fail_usage(error, "--runs reads %s again for each run: name a file, not a pipe",
                              run->operands[i]);
    run->first_state = memcpy(must_allocate(1, probe->state_bytes), run->state, probe->state_bytes);
    return true;
}

/* Drift shows only if nothing is carried over: new descriptors, scratch files and offsets. */
static bool start_again(const struct probe *probe, struct run *run, struct error *error)
{
    json_t *host = json_incref(result_part(&run->result, "host"));
    if (probe->release)
        probe->release(run);
    run_close_subjects(run);
    result_free(&run->result);
    result_init(&run->result, probe->name, 0, NULL);
    json_put(run->result.document, "host", host);
    memcpy(run->state, run->first_state, probe->state_bytes);
    run->settings.start_at = NULL;
    run->seed = number_or(run->settings.seed, random_fresh_seed());
    return probe_prepare(probe, run, error);
}

static bool has_warning(const struct result *result, const json_t *warning)
{
    const json_t *warnings = result_part(result, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (json_equal(json_object_get(json_array_get(warnings, i), "code"),
                       json_object_get(warning, "code")))
            return true;
    return false;
}

/* A kind of warning is kept from the first run that has it. */
static void merge(struct result *all, const struct result *one)
{
    json_t *runs = result_part(all, "runs"), *measurements = result_part(one, "measurements");
    for (size_t i = 0; i < json_array_size(measurements); i++)
        json_put(json_array_get(measurements, i), "run", json_count(json_array_size(runs)));
    json_array_extend(result_part(all, "measurements"), measurements);
    json_push(runs,
              json_pack("{sO sO sO}", "started", result_part(one, "started"), "summary",
                        result_part(one, "summary"), "findings", result_part(one, "findings")));
    json_t *warnings = result_part(one, "warnings"), *fresh = json_array();
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (!has_warning(all, json_array_get(warnings, i)))
            json_array_append(fresh, json_array_get(warnings, i));
    json_array_extend(result_part(all, "warnings"), fresh);
    json_decref(fresh);
    json_array_extend(result_part(all, "errors"), result_part(one, "errors"));
    all->status = one->status;
    static const char *const of_the_last[] = {"findings", "views", "summary"};
    for (size_t i = 0; i < COUNT_OF(of_the_last); i++)
        json_put(all->document, of_the_last[i], json_copy(result_part(one, of_the_last[i])));
    json_t *classic = result_part(all, "classic");
    if (result_part(one, "classic"))
        json_array_extend(classic ? classic : json_put(all->document, "classic", json_array()),
                          result_part(one, "classic"));
}

static struct result start_all(const struct result *first)
{
    static const char *const lists[] = {"measurements", "warnings", "errors", "runs"};
    const struct result all = {.document = json_copy(first->document)};
    json_object_del(all.document, "classic");
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        json_put(all.document, lists[i], json_array());
    return all;
}

/* Better said after one run than when the baseline is needed. */
static bool check_size(const struct result *first, uint64_t runs, struct error *error)
{
    struct text saved = {0};
    result_serialize(first, &saved);
    const uint64_t most = RESULT_LIMIT_BYTES / (saved.length + saved.length / 4);
    text_free(&saved);
    return runs <= most ||
           fail_limit(error, "a result can hold %s runs of so many measurements: lower --runs",
                      show_count(most).text);
}

/* Reads the result as `compare` will, so that this is the spread that it will go by. */
static void show_spread(struct result *all)
{
    const size_t runs = json_array_size(result_part(all, "runs"));
    struct comparison comparison = {0};
    struct saved saved = {.comparison = &comparison};
    saved_add(&saved, &(struct saved_input){.file = ""}, all);
    saved_finish(&saved);
    view_note(all, "The figures above are those of run %zu.", runs);
    struct table table = table_open(all, NULL, "All runs");
    const bool several = comparison.contender_count > 1;
    double least = NAN, most = NAN;
    for (const struct row *row = comparison.rows; row < comparison.rows + comparison.row_count;
         row++) {
        for (size_t i = 0; i < row->reading_count && !row_is_tail(row); i++) {
            const struct reading *reading = &row->readings[i];
            const json_t *about = comparison.contenders[reading->contender].about;
            const double deviation = series_deviation(&reading->runs);
            TABLE_ROW(&table, field_text(NULL, "", row->label),
                      field_text(NULL, several ? "" : NULL,
                                 target_name(json_object_get(about, "target"))),
                      field_count(NULL, "runs", UNIT_COUNT, reading->runs.count),
                      field_json(NULL, "mean", UNIT_NUMBER, row_cell(row, reading->estimate.value)),
                      field_number(NULL, "deviation", UNIT_FRACTION, deviation));
            least = fmin(least, deviation);
            most = fmax(most, deviation);
        }
    }
    if (isfinite(most))
        result_conclude(all,
                        "That was the last of %zu runs. Their rates typically differ by %s%s%s.",
                        runs, least < most ? show(UNIT_FRACTION, least).text : "",
                        least < most ? " to " : "", show(UNIT_FRACTION, most).text);
    comparison_free(&comparison);
}

bool runs_execute(const struct probe *probe, struct run *run, struct error *error)
{
    const uint64_t runs = number_or(run->settings.runs, 1);
    if (runs > 1 && run->settings.dry_run) {
        run_declare(run, "It would do all of that %s times.", show_count(runs).text);
        run->planned_ns *= runs;
    }
    bool ok = probe_execute(probe, run, error);
    if (runs == 1 || run->settings.dry_run || !ok || !(ok = check_size(&run->result, runs, error)))
        return ok;
    struct result all = start_all(&run->result);
    merge(&all, &run->result);
    for (uint64_t i = 1; ok && i < runs && all.status == STATUS_OK && !interrupt_signal(); i++) {
        ok = start_again(probe, run, error) && probe_execute(probe, run, error);
        merge(&all, &run->result);
    }
    result_free(&run->result);
    run->result = all;
    if (ok && all.status == STATUS_OK)
        show_spread(&run->result);
    return ok;
}
