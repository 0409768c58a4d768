/* --runs: starting afresh, and merging each run into one result. */
#include "probes/run/repeat.h"

#include <string.h>
#include <sys/stat.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/result/load.h"
#include "core/result/verdict.h"
#include "probes/run/spread.h"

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
    EACH_JSON (other, result_part(result, "warnings"))
        if (json_equal(json_object_get(other, "code"), json_object_get(warning, "code")))
            return true;
    return false;
}

/* A kind of warning is kept from the first run that has it. */
static void merge(struct result *all, struct result *one)
{
    json_t *runs = result_part(all, "runs"), *measurements = result_part(one, "measurements");
    EACH_JSON (measurement, measurements)
        json_put(measurement, "run", json_count(json_array_size(runs)));
    json_array_extend(result_part(all, "measurements"), measurements);
    json_t *warnings = result_part(one, "warnings"), *fresh = json_array();
    EACH_JSON (warning, warnings)
        if (!has_warning(all, warning))
            json_array_append(fresh, warning);
    json_array_extend(result_part(all, "warnings"), fresh);
    json_decref(fresh);
    json_array_extend(result_part(all, "errors"), result_part(one, "errors"));
    json_array_extend(result_part(all, "events"), result_part(one, "events"));
    checks_fold(all, one, "");
    all->status = one->status;
    all->judging = one->judging;
    verdict_also_in(all, one->target_verdicts);
    json_object_del(all->document, "withheld");
    static const char *const of_the_last[] = {"findings", "views", "summary", "withheld"};
    for (size_t i = 0; i < COUNT_OF(of_the_last); i++)
        json_put(all->document, of_the_last[i], json_copy(result_part(one, of_the_last[i])));
    json_t *classic = result_part(all, "classic");
    if (result_part(one, "classic"))
        json_array_extend(classic ? classic : json_put(all->document, "classic", json_array()),
                          result_part(one, "classic"));
    result_finish(one);
    json_push(runs, json_pack("{sO sO sO sO}", "started", result_part(one, "started"), "verdict",
                              result_part(one, "verdict"), "summary", result_part(one, "summary"),
                              "findings", result_part(one, "findings")));
}

static struct result start_all(const struct result *first)
{
    static const char *const lists[] = {"measurements", "warnings", "errors",
                                        "checks",       "events",   "runs"};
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

static bool execute_noted(const struct probe *probe, struct run *run, struct run_spread *spread,
                          struct error *error)
{
    run->result.on_measurement = spread_note;
    run->result.listener = spread;
    const bool ok = probe_execute(probe, run, error);
    run->result.on_measurement = NULL;
    return ok;
}

static bool repeat(const struct probe *probe, struct run *run, struct run_spread *spread,
                   struct error *error)
{
    const uint64_t runs = run->settings.runs.value;
    bool ok = execute_noted(probe, run, spread, error) && check_size(&run->result, runs, error);
    if (!ok)
        return false;
    struct result all = start_all(&run->result);
    merge(&all, &run->result);
    while (ok && spread->run + 1 < runs && all.status == STATUS_OK && !interrupt_signal()) {
        spread->run++;
        ok = start_again(probe, run, error) && execute_noted(probe, run, spread, error);
        merge(&all, &run->result);
    }
    result_free(&run->result);
    run->result = all;
    if (ok && all.status == STATUS_OK)
        spread_show(spread, &run->result);
    return ok;
}

bool runs_execute(const struct probe *probe, struct run *run, struct error *error)
{
    const uint64_t runs = number_or(run->settings.runs, 1);
    if (runs > 1 && run->settings.dry_run) {
        run_declare(run, "It would do all of that %s times.", show_count(runs).text);
        run->planned_ns *= runs;
    }
    if (runs == 1 || run->settings.dry_run)
        return probe_execute(probe, run, error);
    struct run_spread spread = {0};
    const bool ok = repeat(probe, run, &spread, error);
    spread_free(&spread);
    return ok;
}
