#include "probes/compare/judgement.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "probes/compare/match.h"
#include "probes/compare/outlier.h"
#include "probes/compare/pairs.h"
#include "probes/compare/ranking.h"

#define FAILURES_EXPLAINED 24

static void record_contenders(const struct comparison *comparison, struct result *result)
{
    static const char *const lists[] = {"failures",  "comparisons", "differences",
                                        "unmatched", "ranking",     "outliers"};
    json_t *contenders = result_find(result, "contenders", json_array());
    for (size_t i = 0; i < comparison->contender_count; i++)
        contender_record(&comparison->contenders[i], contenders);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        finding_list(result, lists[i]);
}

/* They come before every table and every other sentence. False if there is any. */
static bool report_failures(const struct comparison *comparison, struct result *result,
                            struct error *error)
{
    struct name_list names = {0};
    for (size_t i = 0; i < comparison->contender_count; i++) {
        const struct contender *failed = &comparison->contenders[i];
        if (!failed->failure)
            continue;
        FIELDS_SAVE(contender_record(failed, finding_list(result, "failures")),
                    field_text("code", NULL, failed->failure_code),
                    field_text("message", NULL, failed->failure));
        struct text name = {0};
        text_add(&name, "%s", failed->name);
        if (!strstr(failed->name, failed->source))
            text_add(&name, " (%s)", failed->source);
        const bool names_itself = text_starts_with(failed->failure, text_string(&name)) &&
                                  strchr(" :", failed->failure[name.length]);
        if (names.count < FAILURES_EXPLAINED)
            view_note(result, "FAILED (%s): %s%s%s", failed->failure_code,
                      names_itself ? "" : text_string(&name), names_itself ? "" : ": ",
                      failed->failure);
        name_list_add(&names, text_string(&name));
        text_free(&name);
    }
    if (names.count > 0) {
        error_set(error, STATUS_FAILED, "failed", "%zu of %s failed, and %s not ranked: %s",
                  names.count, show_count(comparison->contender_count).text,
                  names.count == 1 ? "is" : "are", name_list_end(&names));
        result_conclude(result, "%s.", error->message);
    }
    text_free(&names.text);
    return names.count == 0;
}

static bool has_shared_row(const struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->row_count; i++)
        if (comparison->rows[i].reading_count > 1)
            return true;
    return false;
}

static bool fail_unlike(const struct comparison *comparison, struct error *error)
{
    if (comparison->contender_count < 2)
        return fail(error, STATUS_INVALID, "unmatched",
                    "there is nothing to compare: give two or more results that hold timed "
                    "measurements, or one result of several targets");
    return fail(error, STATUS_INVALID, "unmatched",
                "the results have no measurement in common: name, backend, op, record, depth and "
                "threads must all agree. Save them with the same command");
}

static void show_all(const struct comparison *comparison, const struct pairs *pairs,
                     struct result *result)
{
    const bool tabled = comparison_is_tabled(comparison) && pairs->count > 0;
    /* Before and after of several disks is not ranked: each disk would be in it twice. */
    const bool ranked = comparison_sound_count(comparison) >= OUTLIER_GROUP_LEAST &&
                        comparison_input_count(comparison) != 2;
    if (tabled)
        pairs_show(comparison, pairs, result);
    if (ranked || !tabled)
        rank_contenders(comparison, !tabled, result);
}

/* A check that could not be made must not pass for one that was. */
static bool check_losses(const struct comparison *comparison, const struct pairs *pairs,
                         double allowed, struct result *result, struct error *error)
{
    if (pairs->count == 0 || comparison->contenders[0].input != 0)
        return fail(error, STATUS_INVALID, "unmatched",
                    "--fail-if-slower holds each input against the first, which has no "
                    "measurement in common with the others");
    return pairs_check_losses(comparison, pairs, allowed, result, error);
}

bool comparison_judge(struct comparison *comparison, struct number allowed_loss,
                      struct result *result, struct error *error)
{
    record_contenders(comparison, result);
    const bool sound = report_failures(comparison, result, error);
    match_baselines(comparison, result);
    report_unmatched(comparison, result);
    if (!has_shared_row(comparison))
        return sound && fail_unlike(comparison, error);
    const struct pairs pairs = pairs_judge(comparison);
    pairs_record(comparison, &pairs, result);
    show_all(comparison, &pairs, result);
    if (!sound)
        result_conclude(result, "A failure outranks every rate: find its cause first.");
    const bool ok = sound && (!allowed_loss.given ||
                              check_losses(comparison, &pairs, (double)allowed_loss.value / 1e6,
                                           result, error));
    free(pairs.each);
    return ok;
}

bool comparison_finish_live(struct comparison *comparison, bool measured,
                            struct number allowed_loss, struct result *result, struct error *error)
{
    comparison_settle(comparison);
    if (measured && !interrupt_signal())
        return comparison_judge(comparison, allowed_loss, result, error);
    struct error lesser;
    comparison_judge(comparison, (struct number){0}, result, &lesser);
    return measured;
}
