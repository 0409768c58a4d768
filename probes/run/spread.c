#include "probes/run/spread.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/result/field.h"
#include "core/result/names.h"
#include "core/result/workload_id.h"
#include "core/stats/ratio.h"

struct workload_runs {
    size_t target, last_run;
    struct text key, labels[2]; /* without the backend, and with it */
    double shown_bytes;
    struct run_series rates;
};

/* A workload that a run has twice is matched in order. */
static struct workload_runs *find(struct run_spread *spread, size_t target,
                                  const struct workload_id *id)
{
    struct workload_runs fresh = {target, .shown_bytes = shown_bytes_of(id)};
    size_t repeats = 0;
    workload_describe(id, TRAITS_KEY, WORDING_EXACT, &fresh.key);
    for (size_t i = 0; i < spread->count; i++) {
        struct workload_runs *known = &spread->workloads[i];
        if (known->target != target ||
            strcmp(text_string(&known->key), text_string(&fresh.key)) != 0)
            continue;
        if (known->last_run != spread->run) {
            text_free(&fresh.key);
            return known;
        }
        repeats++;
    }
    for (size_t i = 0; i < COUNT_OF(fresh.labels); i++) {
        workload_describe(id, TRAITS_KEY & ~(i ? 0U : TRAIT_BACKEND), WORDING_BRIEF,
                          &fresh.labels[i]);
        if (repeats > 0)
            text_add(&fresh.labels[i], " #%zu", repeats + 1);
    }
    spread->workloads = must_resize(spread->workloads, ++spread->count, sizeof fresh);
    return memcpy(&spread->workloads[spread->count - 1], &fresh, sizeof fresh);
}

void spread_note(void *context, const struct measurement *measurement)
{
    struct run_spread *spread = context;
    const struct workload_id id = workload_id_of(measurement);
    if (!(measurement_iops(measurement) > 0))
        return;
    struct workload_runs *runs = find(spread, measurement->target, &id);
    runs->last_run = spread->run;
    series_add(&runs->rates, measurement_iops(measurement), NAN);
}

static bool only_backends_differ(const struct run_spread *spread)
{
    for (const struct workload_runs *a = spread->workloads; a < spread->workloads + spread->count;
         a++)
        for (const struct workload_runs *b = spread->workloads; b < a; b++)
            if (a->target == b->target &&
                strcmp(text_string(a->labels), text_string(b->labels)) == 0)
                return true;
    return false;
}

/* The sentences before this one give the last run's rate, which is not the best figure. */
static const char *tell_of_mean(const struct run_spread *spread, struct arena *arena)
{
    if (spread->count != 1)
        return "; the table \"All runs\" has the means";
    const double iops = series_estimate(&spread->workloads->rates).value;
    const double bytes = spread->workloads->shown_bytes;
    return bytes > 0
               ? arena_format(arena, ", whose mean is %s",
                              show(UNIT_BYTES_PER_S, iops * bytes).text)
               : arena_format(arena, ", whose mean is %s a second", show(UNIT_PER_S, iops).text);
}

void spread_show(const struct run_spread *spread, struct result *result)
{
    const json_t *targets = result_part(result, "targets");
    const bool with_backend = only_backends_differ(spread);
    view_note(result, "The figures above are those of run %zu.", spread->run + 1);
    struct table table = table_open(result, NULL, "All runs");
    double least = NAN, most = NAN;
    for (size_t i = 0; i < spread->count; i++) {
        const struct workload_runs *runs = &spread->workloads[i];
        const double deviation = series_deviation(&runs->rates);
        TABLE_ROW(&table, field_text(NULL, "", text_string(&runs->labels[with_backend])),
                  field_text(NULL, json_array_size(targets) > 1 ? "" : NULL,
                             target_name(json_array_get(targets, runs->target))),
                  field_count(NULL, "runs", UNIT_COUNT, runs->rates.count),
                  field_json(NULL, "mean", UNIT_NUMBER,
                             rate_cell(series_estimate(&runs->rates).value, runs->shown_bytes)),
                  field_number(NULL, "deviation", UNIT_FRACTION, deviation));
        least = fmin(least, deviation);
        most = fmax(most, deviation);
    }
    if (isfinite(most))
        result_conclude(result,
                        "That was the last of %zu runs%s. Their rates typically differ by %s%s%s.",
                        spread->run + 1, tell_of_mean(spread, &result->arena),
                        least < most ? show(UNIT_FRACTION, least).text : "",
                        least < most ? " to " : "", show(UNIT_FRACTION, most).text);
}

void spread_free(struct run_spread *spread)
{
    for (size_t i = 0; i < spread->count; i++) {
        text_free(&spread->workloads[i].key);
        text_free(&spread->workloads[i].labels[0]);
        text_free(&spread->workloads[i].labels[1]);
    }
    free(spread->workloads);
}
