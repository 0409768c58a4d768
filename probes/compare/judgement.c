#include "probes/compare/judgement.h"

#include <stdlib.h>

#include "probes/compare/crowd.h"
#include "probes/compare/pairs.h"
#include "probes/compare/ranking.h"

static void record_contenders(const struct comparison *comparison, struct result *result)
{
    static const char *const lists[] = {"comparisons", "differences", "unmatched", "ranking",
                                        "outliers"};
    json_t *contenders = finding_list(result, "contenders");
    for (size_t i = 0; i < comparison->contender_count; i++) {
        const struct contender *contender = &comparison->contenders[i];
        json_t *found = json_push(contenders, json_object());
        json_put(found, "name", json_text(contender->name));
        json_put(found, "input", json_count(contender->input));
        json_put(found, "target", json_count(contender->target));
        json_put(found, "path", json_text(contender_fact(contender, "path")));
    }
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        finding_list(result, lists[i]);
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
    /* Before and after of several disks is no crowd: each disk would be in it twice. */
    const bool crowded =
        comparison->contender_count >= CROWD_LEAST && comparison_input_count(comparison) != 2;
    if (tabled)
        pairs_show(comparison, pairs, result);
    if (crowded || !tabled)
        rank_contenders(comparison, !tabled, result);
    if (!comparison->live && comparison_input_count(comparison) > 1)
        result_warn(result, "drift",
                    "Runs taken at different times carry drift that their own intervals cannot "
                    "show. Repeat a close result, or compare the targets live.");
}

/* A check that could not be made must not pass for one that was. */
static bool check_losses(const struct comparison *comparison, const struct pairs *pairs,
                         double allowed, struct error *error)
{
    if (pairs->count == 0 || comparison->contenders[0].input != 0)
        return fail(error, STATUS_INVALID, "unmatched",
                    "--fail-if-slower holds each input against the first, which has no "
                    "measurement in common with the others");
    return pairs_check_losses(comparison, pairs, allowed, error);
}

bool comparison_judge(const struct comparison *comparison, struct number allowed_loss,
                      struct result *result, struct error *error)
{
    record_contenders(comparison, result);
    if (!has_shared_row(comparison))
        return fail_unlike(comparison, error);
    const struct pairs pairs = pairs_judge(comparison);
    pairs_record(comparison, &pairs, result);
    show_all(comparison, &pairs, result);
    const bool ok = !allowed_loss.given ||
                    check_losses(comparison, &pairs, (double)allowed_loss.value / 1e6, error);
    free(pairs.each);
    return ok;
}
