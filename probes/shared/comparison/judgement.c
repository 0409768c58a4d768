/* The order of a comparison's report: failures, tables, ranking, and what is not sound. */
#include "probes/shared/comparison/judgement.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/stats/outlier.h"
#include "probes/shared/comparison/causes.h"
#include "probes/shared/comparison/grid.h"
#include "probes/shared/comparison/match.h"
#include "probes/shared/comparison/pairs.h"
#include "probes/shared/comparison/ranking.h"
#include "probes/shared/comparison/suspects.h"

#define FAILURES_EXPLAINED 24

static void record_candidates(const struct comparison *comparison, struct result *result)
{
    static const char *const lists[] = {"failures", "comparisons", "differences", "unmatched",
                                        "ranking",  "outliers",    "suspects",    "matrix",
                                        "causes",   "dearer"};
    json_t *candidates = result_find(result, "contenders", json_array());
    for (size_t i = 0; i < comparison->candidate_count; i++)
        candidate_record(&comparison->candidates[i], candidates);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        finding_list(result, lists[i]);
}

/* They come before every table and every other sentence. False if there is any. */
static bool report_failures(const struct comparison *comparison, struct result *result,
                            struct error *error)
{
    struct name_list names = {0};
    for (size_t i = 0; i < comparison->candidate_count; i++) {
        const struct candidate *failed = &comparison->candidates[i];
        if (!failed->failure)
            continue;
        FIELDS_SAVE(candidate_record(failed, finding_list(result, "failures")),
                    field_text("code", NULL, failed->failure_code),
                    field_text("message", NULL, failed->failure));
        const char *name =
            strstr(failed->name, failed->source)
                ? failed->name
                : arena_format(&result->arena, "%s (%s)", failed->name, failed->source);
        const bool by_path =
            comparison->live && strcmp(name, failed->source) == 0; /* as its error is */
        if (names.count < FAILURES_EXPLAINED)
            view_note(result, "FAILED (%s): %s%s%s", failed->failure_code, by_path ? "" : name,
                      by_path ? "" : ": ", failed->failure);
        name_list_add(&names, name);
    }
    if (names.count > 0) {
        error_set(error, STATUS_FAILED, "failed", "%zu of %s failed, and %s not ranked: %s",
                  names.count, show_count(comparison->candidate_count).text,
                  names.count == 1 ? "is" : "are", name_list_end(&names));
        error->faultless = comparison->live; /* each has an error of its own */
        result_conclude(result, "%s.", error->message);
    }
    text_free(&names.text);
    return names.count == 0;
}

/* The events of live targets close the run's conclusion in any case. False if there is any. */
static bool report_suspects(const struct comparison *comparison, struct result *result,
                            struct error *error)
{
    struct name_list names = {0};
    for (size_t i = 0; i < comparison->candidate_count; i++) {
        const struct candidate *suspect = &comparison->candidates[i];
        if (!suspect->trouble || suspect->failure)
            continue;
        FIELDS_SAVE(candidate_record(suspect, finding_list(result, "suspects")),
                    field_text("message", NULL, suspect->trouble));
        name_list_add(&names, comparison->live ? suspect->name
                                               : arena_format(&result->arena, "%s (%s)",
                                                              suspect->name, suspect->trouble));
    }
    if (names.count > 0) {
        error_set(error, STATUS_FAILED, "suspect", "%zu of %s %s suspect, and not ranked: %s",
                  names.count, show_count(comparison->candidate_count).text,
                  names.count == 1 ? "is" : "are", name_list_end(&names));
        error->faultless = true;
        result_conclude(result, "%s.", error->message);
    }
    text_free(&names.text);
    return names.count == 0;
}

static bool has_shared_row(const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->row_count; i++)
        if (comparison->rows[i].score_count > 1)
            return true;
    return false;
}

/* Of watches, if some could not trace and others did. */
static const struct candidate *untraced_watch(const struct comparison *comparison)
{
    const struct candidate *untraced = NULL;
    bool traced = false;
    for (size_t i = 0; i < comparison->candidate_count; i++)
        EACH_JSON (run, json_object_get(comparison->candidates[i].about, "watches")) {
            if (json_text_is(run, "source", "counters"))
                untraced = &comparison->candidates[i];
            else
                traced = true;
        }
    return traced ? untraced : NULL;
}

static bool fail_unlike(const struct comparison *comparison, struct error *error)
{
    if (comparison->candidate_count < 2)
        return fail(error, STATUS_INVALID, "unmatched",
                    "there is nothing to compare: give two or more results that hold timed "
                    "measurements, or one result of several targets");
    const struct candidate *untraced = untraced_watch(comparison);
    if (untraced)
        return fail(
            error, STATUS_INVALID, "unmatched",
            "the results have no measurement in common: %s had only the kernel's counters, "
            "which time requests and not calls. Save the other with --trace none, under the "
            "same load",
            untraced->name);
    struct text miss = {0};
    add_nearest_miss(comparison, &miss);
    error_set(error, STATUS_INVALID, "unmatched",
              "the results have no measurement in common%s. Save them with the same command",
              text_string(&miss));
    text_free(&miss);
    return false;
}

static void show_all(const struct comparison *comparison, const struct pairs *pairs,
                     struct result *result)
{
    const bool tabled = comparison_is_tabled(comparison) && pairs->count > 0;
    /* Before and after of several disks is not ranked: each disk would be in it twice. */
    const bool ranked = comparison_sound_count(comparison) >= OUTLIER_GROUP_LEAST &&
                        comparison_input_count(comparison) != 2;
    const bool gridded = ranked && comparison_sound_count(comparison) <= GRID_COLUMNS_MOST;
    /* Turns on one machine show a small lead too, where a shelf's results only show outliers. */
    const bool raced =
        gridded && comparison->live && comparison_has_costs(comparison) && causes_apply(comparison);
    if (gridded)
        grid_show(comparison, result);
    if (tabled)
        pairs_show(comparison, pairs,
                   raced     ? PAIRS_RECORDED
                   : gridded ? PAIRS_WORDED
                             : PAIRS_TABLED,
                   result);
    if (ranked || !tabled)
        rank_candidates(comparison, !tabled && !raced, result);
    if (gridded || comparison->candidate_count == 2)
        causes_conclude(comparison, raced, result);
}

/* A check that could not be made must not pass for one that was. */
static bool check_losses(const struct comparison *comparison, const struct pairs *pairs,
                         double allowed, struct result *result, struct error *error)
{
    if (pairs->count == 0 || comparison->candidates[0].input != 0)
        return fail(error, STATUS_INVALID, "unmatched",
                    "--fail-if-slower holds each input against the first, which has no "
                    "measurement in common with the others");
    return pairs_check_losses(comparison, pairs, allowed, result, error);
}

bool comparison_judge(struct comparison *comparison, struct number allowed_loss,
                      struct result *result, struct error *error)
{
    record_candidates(comparison, result);
    const bool sound = report_failures(comparison, result, error);
    match_baselines(comparison, result);
    report_unmatched(comparison, result);
    mark_odd_workloads(comparison, result);
    const bool shared = has_shared_row(comparison);
    const struct pairs pairs = pairs_judge(comparison);
    pairs_record(comparison, &pairs, result);
    if (shared)
        show_all(comparison, &pairs, result);
    conclude_on_control(comparison, &pairs, result);
    conclude_on_arrays(comparison, result);
    struct error trouble;
    const bool calm = report_suspects(comparison, result, &trouble);
    if (!sound)
        result_conclude(result, "A failure outranks every rate: find its cause first.");
    bool ok = sound && (shared || fail_unlike(comparison, error));
    if (ok && allowed_loss.given) {
        ok = check_losses(comparison, &pairs, (double)allowed_loss.value / 1e6, result, error);
        if (ok && !calm)
            *error = trouble;
        ok = ok && calm;
    }
    free(pairs.each);
    return ok;
}

bool comparison_finish_live(struct comparison *comparison, bool measured,
                            struct number allowed_loss, struct result *result, struct error *error)
{
    for (size_t i = 0; i < comparison->candidate_count; i++)
        candidate_take_trouble(comparison, i, result, i);
    comparison_settle(comparison);
    if (measured && !interrupt_signal())
        return comparison_judge(comparison, allowed_loss, result, error);
    struct error lesser;
    comparison_judge(comparison, (struct number){0}, result, &lesser);
    return measured;
}
