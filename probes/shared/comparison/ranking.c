/* The ranking of three or more, and its outliers. */
#include "probes/shared/comparison/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "core/stats/outlier.h"
#include "probes/shared/comparison/differences.h"

#define ENDS_SHOWN 12 /* of a long ranking, at the top and at the bottom */
#define OUTLIERS_NAMED 5
#define OUTLIERS_EXPLAINED 3

struct rank {
    const struct candidate *candidate;
    size_t rates;
    double log_sum;
    double speed; /* the geometric mean of its rates, each over its row's median */

    const struct row *outlier_row; /* where it stands out most, a loss before any gain; or NULL */
    double outlier_speed;
    const struct row *worst_row;
    double worst_speed;
};

struct ranking {
    size_t count, outliers;
    struct rank *ranks; /* fastest first */
};

/* Beside the tables, a row of two adds nothing, and would rank one of them above a third. */
static bool is_ranked(const struct row *row, bool alone)
{
    return row->metric == METRIC_IOPS && row->score_count >= (alone ? 2 : OUTLIER_GROUP_LEAST);
}

static void note_outlier(struct rank *rank, const struct row *row, double speed)
{
    const double known = rank->outlier_speed;
    if (!rank->outlier_row || (speed < 1 ? speed < known : known > 1 && speed > known)) {
        rank->outlier_row = row;
        rank->outlier_speed = speed;
    }
}

static bool takes_part(const struct comparison *comparison, const struct score *score)
{
    return !score->odd && !comparison->candidates[score->candidate].trouble;
}

static void rank_row(const struct comparison *comparison, const struct row *row, size_t judged,
                     struct rank *ranks)
{
    double *rates = must_allocate(row->score_count, sizeof *rates);
    size_t count = 0;
    for (size_t i = 0; i < row->score_count; i++)
        if (takes_part(comparison, &row->scores[i]))
            rates[count++] = row->scores[i].estimate.value;
    const struct spread spread = spread_of(rates, count, judged);
    free(rates);
    for (size_t i = 0; i < row->score_count; i++) {
        const struct score *score = &row->scores[i];
        struct rank *rank = &ranks[score->candidate];
        const double speed = score->estimate.value / spread.median;
        if (!takes_part(comparison, score) || count < 2 || !(isfinite(speed) && speed > 0))
            continue;
        rank->rates++;
        rank->log_sum += log(speed);
        if (!rank->worst_row || speed < rank->worst_speed) {
            rank->worst_row = row;
            rank->worst_speed = speed;
        }
        if (is_outlier(spread, score->estimate))
            note_outlier(rank, row, speed);
    }
}

static int fastest_first(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    if (a->speed != b->speed)
        return a->speed < b->speed ? 1 : -1;
    return (a->candidate > b->candidate) - (a->candidate < b->candidate);
}

/*
 * Two slow ones among few widen a row's spread until it hides both. So whoever is slower than a
 * slow outlier, both overall and at its worst, stands out too.
 */
static void complete_outliers(struct ranking *ranking)
{
    double outlying_speed = 0;
    for (struct rank *rank = ranking->ranks; rank < ranking->ranks + ranking->count; rank++) {
        if (rank->outlier_row && rank->outlier_speed < 1)
            outlying_speed = fmax(outlying_speed, rank->outlier_speed);
        else if (rank->worst_speed < outlying_speed)
            note_outlier(rank, rank->worst_row, rank->worst_speed);
        ranking->outliers += rank->outlier_row != NULL;
    }
}

static struct ranking rank_all(const struct comparison *comparison, bool alone)
{
    struct ranking ranking = {.ranks =
                                  must_allocate(comparison->candidate_count, sizeof(struct rank))};
    size_t judged = 0;
    for (size_t i = 0; i < comparison->row_count; i++)
        judged += is_ranked(&comparison->rows[i], alone) ? comparison->rows[i].score_count : 0;
    for (size_t i = 0; i < comparison->row_count; i++)
        if (is_ranked(&comparison->rows[i], alone))
            rank_row(comparison, &comparison->rows[i], judged, ranking.ranks);
    for (size_t i = 0; i < comparison->candidate_count; i++) {
        struct rank rank = ranking.ranks[i];
        if (rank.rates == 0)
            continue;
        rank.candidate = &comparison->candidates[i];
        rank.speed = exp(rank.log_sum / (double)rank.rates);
        ranking.ranks[ranking.count++] = rank;
    }
    qsort(ranking.ranks, ranking.count, sizeof(struct rank), fastest_first);
    complete_outliers(&ranking);
    return ranking;
}

static const char *outlier_kind(const struct rank *rank)
{
    return !rank->outlier_row ? NULL : rank->outlier_speed < 1 ? "slow" : "fast";
}

static void record_outliers(const struct ranking *ranking, size_t input_count,
                            struct result *result)
{
    bool *outlying = arena_allocate(&result->arena, input_count, sizeof *outlying);
    for (size_t i = 0; i < ranking->count; i++)
        outlying[ranking->ranks[i].candidate->input] |= ranking->ranks[i].outlier_row != NULL;
    for (size_t input = 0; input < input_count; input++)
        if (outlying[input])
            json_push(finding_list(result, "outliers"), json_count(input));
}

static void tabulate(const struct ranking *ranking, struct result *result)
{
    struct table table = finding_table(result, "ranking", "Ranking, against the median");
    struct table only_saved = {0};
    size_t hidden = 0;
    for (size_t i = 0; i < ranking->count; i++) {
        const struct rank *rank = &ranking->ranks[i];
        const bool shown = ranking->count <= 3 * ENDS_SHOWN || i < ENDS_SHOWN ||
                           i >= ranking->count - ENDS_SHOWN || rank->outlier_row;
        hidden += !shown;
        TABLE_ROW_INTO(shown ? &table : &only_saved, candidate_record(rank->candidate, table.list),
                       field_count(NULL, "rank", UNIT_COUNT, i + 1),
                       field_text(NULL, "", rank->candidate->name),
                       field_text("outlier", "outlier", outlier_kind(rank)),
                       field_bar(field_number("speed", "speed", UNIT_RATIO, rank->speed)));
    }
    if (hidden > 0)
        view_note(result, "%s in the middle are not shown; --json lists them all.",
                  show_count(hidden).text);
}

/* The ordinary candidate nearest to the middle; NULL if each stands out in something. */
static const struct rank *typical(const struct ranking *ranking)
{
    const struct rank *best = NULL;
    for (size_t i = 0; i < ranking->count; i++) {
        const struct rank *rank = &ranking->ranks[i];
        if (!rank->outlier_row && (!best || fabs(log(rank->speed)) < fabs(log(best->speed))))
            best = rank;
    }
    return best;
}

static void explain_outliers(const struct ranking *ranking, struct result *result)
{
    const struct rank *usual = typical(ranking);
    size_t explained = 0;
    for (size_t i = ranking->count; usual && i-- > 0 && explained < OUTLIERS_EXPLAINED;) {
        const struct rank *odd = &ranking->ranks[i];
        if (!odd->outlier_row)
            continue;
        report_differences_of_outlier(result, usual->candidate, odd->candidate);
        explained++;
    }
}

static void conclude_on_outliers(const struct ranking *ranking, struct result *result)
{
    struct text *out = arena_text(&result->arena);
    size_t named = 0;
    for (size_t i = ranking->count; i-- > 0 && named < OUTLIERS_NAMED;) {
        const struct rank *odd = &ranking->ranks[i];
        if (odd->outlier_row)
            text_add(out, "%s%s is %s (%s the median in %s)", named++ ? "; " : "",
                     odd->candidate->name, outlier_kind(odd),
                     show(UNIT_RATIO, odd->outlier_speed).text, odd->outlier_row->label);
    }
    if (named < ranking->outliers)
        text_add(out, "; and %zu more", ranking->outliers - named);
    result_conclude(result, "%zu of %s stand%s out: %s.", ranking->outliers,
                    show_count(ranking->count).text, ranking->outliers == 1 ? "s" : "",
                    text_string(out));
}

void rank_candidates(const struct comparison *comparison, bool alone, struct result *result)
{
    struct ranking ranking = rank_all(comparison, alone);
    if (ranking.count > 0) {
        record_outliers(&ranking, comparison->candidates[comparison->candidate_count - 1].input + 1,
                        result);
        tabulate(&ranking, result);
    }
    if (alone && ranking.count == 0)
        result_conclude(result, "No two sound ones ran the same workload, so none is ranked.");
    if (ranking.outliers > 0)
        conclude_on_outliers(&ranking, result);
    if (alone && ranking.outliers > 0)
        explain_outliers(&ranking, result);
    else if (alone && ranking.count > 0)
        result_conclude(result, "None of the %s%s stands out: they lie from %s to %s the median.",
                        show_count(ranking.count).text,
                        ranking.count < comparison->candidate_count ? " ranked" : "",
                        show(UNIT_RATIO, ranking.ranks[ranking.count - 1].speed).text,
                        show(UNIT_RATIO, ranking.ranks[0].speed).text);
    free(ranking.ranks);
}
