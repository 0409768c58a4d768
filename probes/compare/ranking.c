#include "probes/compare/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "probes/compare/differences.h"
#include "probes/compare/outlier.h"

#define ENDS_SHOWN 12 /* of a long ranking, at the top and at the bottom */
#define OUTLIERS_NAMED 5
#define OUTLIERS_EXPLAINED 3

struct rank {
    const struct contender *contender;
    size_t rates;
    double log_sum;
    double speed; /* the geometric mean of its rates, each over its row's median */

    const struct row *outlier_row; /* where it stands out most, a loss before any gain; or NULL */
    double outlier_speed;
};

struct ranking {
    size_t count, outliers;
    struct rank *ranks; /* fastest first */
};

static bool is_ranked(const struct row *row)
{
    return row->metric == METRIC_IOPS && row->reading_count > 1;
}

static void note_outlier(struct rank *rank, const struct row *row, double speed)
{
    const double known = rank->outlier_speed;
    if (!rank->outlier_row || (speed < 1 ? speed < known : known > 1 && speed > known)) {
        rank->outlier_row = row;
        rank->outlier_speed = speed;
    }
}

static void score_row(const struct row *row, size_t judged, struct rank *ranks)
{
    double *rates = must_allocate(row->reading_count, sizeof *rates);
    for (size_t i = 0; i < row->reading_count; i++)
        rates[i] = row->readings[i].estimate.value;
    const struct spread spread = spread_of(rates, row->reading_count, judged);
    free(rates);
    for (size_t i = 0; i < row->reading_count; i++) {
        const struct reading *reading = &row->readings[i];
        struct rank *rank = &ranks[reading->contender];
        const double speed = reading->estimate.value / spread.median;
        if (!(isfinite(speed) && speed > 0))
            continue;
        rank->rates++;
        rank->log_sum += log(speed);
        if (is_outlier(spread, reading->estimate))
            note_outlier(rank, row, speed);
    }
}

static int fastest_first(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    if (a->speed != b->speed)
        return a->speed < b->speed ? 1 : -1;
    return (a->contender > b->contender) - (a->contender < b->contender);
}

static struct ranking rank_all(const struct comparison *comparison)
{
    struct ranking ranking = {.ranks =
                                  must_allocate(comparison->contender_count, sizeof(struct rank))};
    size_t judged = 0;
    for (size_t i = 0; i < comparison->row_count; i++)
        judged += is_ranked(&comparison->rows[i]) ? comparison->rows[i].reading_count : 0;
    for (size_t i = 0; i < comparison->row_count; i++)
        if (is_ranked(&comparison->rows[i]))
            score_row(&comparison->rows[i], judged, ranking.ranks);
    for (size_t i = 0; i < comparison->contender_count; i++) {
        struct rank rank = ranking.ranks[i];
        if (rank.rates == 0)
            continue;
        rank.contender = &comparison->contenders[i];
        rank.speed = exp(rank.log_sum / (double)rank.rates);
        ranking.ranks[ranking.count++] = rank;
        ranking.outliers += rank.outlier_row != NULL;
    }
    qsort(ranking.ranks, ranking.count, sizeof(struct rank), fastest_first);
    return ranking;
}

static const char *outlier_kind(const struct rank *rank)
{
    return !rank->outlier_row ? NULL : rank->outlier_speed < 1 ? "slow" : "fast";
}

static void record_outliers(const struct ranking *ranking, size_t input_count,
                            struct result *result)
{
    bool *outlying = must_allocate(input_count, sizeof *outlying);
    for (size_t i = 0; i < ranking->count; i++)
        outlying[ranking->ranks[i].contender->input] |= ranking->ranks[i].outlier_row != NULL;
    for (size_t input = 0; input < input_count; input++)
        if (outlying[input])
            json_push(finding_list(result, "outliers"), json_count(input));
    free(outlying);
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
        TABLE_ROW_INTO(shown ? &table : &only_saved, contender_record(rank->contender, table.list),
                       field_count(NULL, "rank", UNIT_COUNT, i + 1),
                       field_text(NULL, "", rank->contender->name),
                       field_text("outlier", "outlier", outlier_kind(rank)),
                       field_bar(field_number("speed", "speed", UNIT_RATIO, rank->speed)));
    }
    if (hidden > 0)
        view_note(result, "%s in the middle are not shown; --json lists them all.",
                  show_count(hidden).text);
}

/* The ordinary contender nearest to the middle; NULL if each stands out in something. */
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
        report_differences_of_outlier(result, usual->contender, odd->contender);
        explained++;
    }
}

static void conclude_on_outliers(const struct ranking *ranking, struct result *result)
{
    struct text out = {0};
    size_t named = 0;
    for (size_t i = ranking->count; i-- > 0 && named < OUTLIERS_NAMED;) {
        const struct rank *odd = &ranking->ranks[i];
        if (odd->outlier_row)
            text_add(&out, "%s%s is %s (%s the median in %s)", named++ ? "; " : "",
                     odd->contender->name, outlier_kind(odd),
                     show(UNIT_RATIO, odd->outlier_speed).text, odd->outlier_row->label);
    }
    if (named < ranking->outliers)
        text_add(&out, "; and %zu more", ranking->outliers - named);
    result_conclude(result, "%zu of %s stand%s out: %s.", ranking->outliers,
                    show_count(ranking->count).text, ranking->outliers == 1 ? "s" : "",
                    text_string(&out));
    text_free(&out);
}

void rank_contenders(const struct comparison *comparison, bool alone, struct result *result)
{
    struct ranking ranking = rank_all(comparison);
    if (ranking.count > 0) {
        record_outliers(&ranking, comparison->contenders[comparison->contender_count - 1].input + 1,
                        result);
        tabulate(&ranking, result);
    }
    if (ranking.outliers > 0)
        conclude_on_outliers(&ranking, result);
    if (alone && ranking.outliers > 0)
        explain_outliers(&ranking, result);
    else if (alone && ranking.count > 0)
        result_conclude(result, "None of the %s stands out: they lie from %s to %s the median.",
                        show_count(ranking.count).text,
                        show(UNIT_RATIO, ranking.ranks[ranking.count - 1].speed).text,
                        show(UNIT_RATIO, ranking.ranks[0].speed).text);
    free(ranking.ranks);
}
