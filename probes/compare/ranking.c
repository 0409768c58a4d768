#include "probes/compare/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "probes/compare/crowd.h"
#include "probes/compare/differences.h"

#define ENDS_SHOWN 12 /* of a long ranking, at the top and at the bottom */
#define OUTLIERS_NAMED 5
#define OUTLIERS_EXPLAINED 3

struct standing {
    const struct contender *contender;
    size_t rates;
    double log_sum;
    double speed; /* the geometric mean of its rates, each over its row's median */

    const struct row *odd_row; /* where it stands out most, a loss before any gain; or NULL */
    double odd_speed;
};

struct ranking {
    size_t count, outliers;
    struct standing *standings; /* fastest first */
};

static bool is_ranked(const struct row *row)
{
    return row->metric == METRIC_IOPS && row->reading_count > 1;
}

static void note_oddity(struct standing *standing, const struct row *row, double speed)
{
    const double known = standing->odd_speed;
    if (!standing->odd_row || (speed < 1 ? speed < known : known > 1 && speed > known)) {
        standing->odd_row = row;
        standing->odd_speed = speed;
    }
}

static void score_row(const struct row *row, size_t judged, struct standing *standings)
{
    double *rates = must_allocate(row->reading_count, sizeof *rates);
    for (size_t i = 0; i < row->reading_count; i++)
        rates[i] = row->readings[i].estimate.value;
    const struct crowd crowd = crowd_of(rates, row->reading_count, judged);
    free(rates);
    for (size_t i = 0; i < row->reading_count; i++) {
        const struct reading *reading = &row->readings[i];
        struct standing *standing = &standings[reading->contender];
        const double speed = reading->estimate.value / crowd.median;
        if (!(isfinite(speed) && speed > 0))
            continue;
        standing->rates++;
        standing->log_sum += log(speed);
        if (stands_out(crowd, reading->estimate))
            note_oddity(standing, row, speed);
    }
}

static int fastest_first(const void *left, const void *right)
{
    const struct standing *a = left, *b = right;
    if (a->speed != b->speed)
        return a->speed < b->speed ? 1 : -1;
    return (a->contender > b->contender) - (a->contender < b->contender);
}

static struct ranking rank(const struct comparison *comparison)
{
    struct ranking ranking = {
        .standings = must_allocate(comparison->contender_count, sizeof(struct standing))};
    size_t judged = 0;
    for (size_t i = 0; i < comparison->row_count; i++)
        judged += is_ranked(&comparison->rows[i]) ? comparison->rows[i].reading_count : 0;
    for (size_t i = 0; i < comparison->row_count; i++)
        if (is_ranked(&comparison->rows[i]))
            score_row(&comparison->rows[i], judged, ranking.standings);
    for (size_t i = 0; i < comparison->contender_count; i++) {
        struct standing standing = ranking.standings[i];
        if (standing.rates == 0)
            continue;
        standing.contender = &comparison->contenders[i];
        standing.speed = exp(standing.log_sum / (double)standing.rates);
        ranking.standings[ranking.count++] = standing;
        ranking.outliers += standing.odd_row != NULL;
    }
    qsort(ranking.standings, ranking.count, sizeof(struct standing), fastest_first);
    return ranking;
}

static const char *oddity(const struct standing *standing)
{
    return !standing->odd_row ? NULL : standing->odd_speed < 1 ? "slow" : "fast";
}

static void record(const struct ranking *ranking, size_t input_count, struct result *result)
{
    bool *odd_inputs = must_allocate(input_count, sizeof *odd_inputs);
    for (size_t i = 0; i < ranking->count; i++) {
        const struct standing *standing = &ranking->standings[i];
        json_t *found = json_push(finding_list(result, "ranking"), json_object());
        json_put(found, "name", json_text(standing->contender->name));
        json_put(found, "input", json_count(standing->contender->input));
        json_put(found, "target", json_count(standing->contender->target));
        json_put(found, "speed", json_decimal(standing->speed));
        json_put(found, "outlier", json_text(oddity(standing)));
        if (standing->odd_row)
            odd_inputs[standing->contender->input] = true;
    }
    for (size_t input = 0; input < input_count; input++)
        if (odd_inputs[input])
            json_push(finding_list(result, "outliers"), json_count(input));
    free(odd_inputs);
}

static void tabulate(const struct ranking *ranking, struct result *result)
{
    static const struct column columns[] = {
        {.title = "rank", .unit = UNIT_COUNT},
        {.title = ""},
        {.title = "outlier"},
        {.title = "speed", .unit = UNIT_RATIO, .bar = true},
    };
    json_t *table = view_table(result, "Ranking, against the median", columns, COUNT_OF(columns));
    size_t hidden = 0;
    for (size_t i = 0; i < ranking->count; i++) {
        const struct standing *standing = &ranking->standings[i];
        if (ranking->count > 3 * ENDS_SHOWN && i >= ENDS_SHOWN && i < ranking->count - ENDS_SHOWN &&
            !standing->odd_row) {
            hidden++;
            continue;
        }
        VIEW_ROW(table, json_count(i + 1), json_text(standing->contender->name),
                 json_text(standing->odd_row ? oddity(standing) : ""),
                 json_decimal(standing->speed));
    }
    if (hidden > 0)
        view_note(result, "%s in the middle are not shown; --json lists them all.",
                  show_count(hidden).text);
}

/* The ordinary contender nearest to the middle; NULL if each stands out in something. */
static const struct standing *typical(const struct ranking *ranking)
{
    const struct standing *best = NULL;
    for (size_t i = 0; i < ranking->count; i++) {
        const struct standing *standing = &ranking->standings[i];
        if (!standing->odd_row && (!best || fabs(log(standing->speed)) < fabs(log(best->speed))))
            best = standing;
    }
    return best;
}

static void explain_outliers(const struct ranking *ranking, struct result *result)
{
    const struct standing *usual = typical(ranking);
    size_t explained = 0;
    for (size_t i = ranking->count; usual && i-- > 0 && explained < OUTLIERS_EXPLAINED;) {
        const struct standing *odd = &ranking->standings[i];
        if (!odd->odd_row)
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
        const struct standing *odd = &ranking->standings[i];
        if (odd->odd_row)
            text_add(&out, "%s%s is %s (%s the median in %s)", named++ ? "; " : "",
                     odd->contender->name, oddity(odd), show(UNIT_RATIO, odd->odd_speed).text,
                     odd->odd_row->label);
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
    struct ranking ranking = rank(comparison);
    if (ranking.count > 0) {
        record(&ranking, comparison->contenders[comparison->contender_count - 1].input + 1, result);
        tabulate(&ranking, result);
    }
    if (ranking.outliers > 0)
        conclude_on_outliers(&ranking, result);
    if (alone && ranking.outliers > 0)
        explain_outliers(&ranking, result);
    else if (alone && ranking.count > 0)
        result_conclude(result, "None of the %s stands out: they lie from %s to %s the median.",
                        show_count(ranking.count).text,
                        show(UNIT_RATIO, ranking.standings[ranking.count - 1].speed).text,
                        show(UNIT_RATIO, ranking.standings[0].speed).text);
    free(ranking.standings);
}
