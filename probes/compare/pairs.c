#include "probes/compare/pairs.h"

#include <math.h>

#include "probes/compare/differences.h"

#define TELLING_RATIO_MOST 10.0 /* an interval past this on both sides is not worth its digits */

static void judge(struct pair *pair, double confidence)
{
    const struct reading *baseline = pair->baseline, *other = pair->other;
    if (baseline->rounds && other->rounds)
        pair->ratio =
            paired_ratio(baseline->rounds, other->rounds, other->estimate.samples, confidence);
    else
        pair->ratio = independent_ratio(baseline->estimate, other->estimate, confidence);
    pair->speed = pair->row->metric == METRIC_IOPS ? pair->ratio : ratio_inverted(pair->ratio);
    pair->verdict = verdict_on(pair->speed);
}

struct pairs pairs_judge(const struct comparison *comparison)
{
    size_t room = 1;
    for (size_t i = 0; i < comparison->row_count; i++)
        room += comparison->rows[i].reading_count;
    struct pairs pairs = {0, must_allocate(room, sizeof(struct pair))};
    for (size_t i = 0; i < comparison->row_count; i++) {
        const struct row *row = &comparison->rows[i];
        for (size_t k = 0; k < row->reading_count; k++) {
            const struct reading *other = &row->readings[k];
            const struct reading *baseline =
                row_reading(row, comparison->contenders[other->contender].baseline);
            if (baseline)
                pairs.each[pairs.count++] =
                    (struct pair){.row = row, .baseline = baseline, .other = other};
        }
    }
    for (size_t i = 0; i < pairs.count; i++)
        judge(&pairs.each[i], row_confidence(pairs.count));
    return pairs;
}

void pairs_record(const struct comparison *comparison, const struct pairs *pairs,
                  struct result *result)
{
    json_t *list = finding_list(result, "comparisons");
    for (size_t i = 0; i < pairs->count; i++) {
        const struct pair *pair = &pairs->each[i];
        const struct contender *baseline = &comparison->contenders[pair->baseline->contender];
        const struct contender *other = &comparison->contenders[pair->other->contender];
        json_t *found = json_push(list, json_object());
        json_put(found, "workload", json_text(pair->row->workload));
        json_put(found, "metric", json_text(metric_name(pair->row->metric)));
        json_put(found, "baseline", json_count(baseline->input));
        json_put(found, "other", json_count(other->input));
        json_put(found, "baseline_target", json_count(baseline->target));
        json_put(found, "other_target", json_count(other->target));
        json_put(found, "baseline_value", json_decimal(pair->baseline->estimate.value));
        json_put(found, "other_value", json_decimal(pair->other->estimate.value));
        json_put(found, "ratio", json_decimal(pair->ratio.value));
        json_put(found, "low", json_decimal(pair->ratio.low));
        json_put(found, "high", json_decimal(pair->ratio.high));
        json_put(found, "verdict", json_text(verdict_name(pair->verdict)));
    }
}

/* Processor time is a cost, but no speed: it wins no race and fails no check. */
static bool is_speed(const struct pair *pair)
{
    return pair->row->metric != METRIC_CPU;
}

static json_t *verdict_cell(const struct pair *pair)
{
    if (!is_speed(pair) && pair->verdict == VERDICT_FASTER)
        return json_text("less CPU");
    if (!is_speed(pair) && pair->verdict == VERDICT_SLOWER)
        return json_text("more CPU");
    return json_text(verdict_name(pair->verdict));
}

static int decimals_for(double ratio)
{
    return ratio < 0.1 ? 3 : ratio < 10 ? 2 : ratio < 100 ? 1 : 0;
}

static json_t *interval_cell(struct interval ratio)
{
    if (isnan(ratio.low) || isnan(ratio.high))
        return json_null();
    if (ratio.low < 1 / TELLING_RATIO_MOST && ratio.high > TELLING_RATIO_MOST)
        return json_text("very wide");
    return json_textf("%.*f-%.*f", decimals_for(ratio.low), ratio.low, decimals_for(ratio.high),
                      ratio.high);
}

struct tally {
    size_t speeds;
    size_t verdicts[VERDICT_COUNT];
    const struct pair *best, *worst; /* of those that are faster, and slower */
};

static void tally_add(struct tally *tally, const struct pair *pair)
{
    if (!is_speed(pair))
        return;
    tally->speeds++;
    tally->verdicts[pair->verdict]++;
    if (pair->verdict == VERDICT_FASTER &&
        (!tally->best || pair->speed.value > tally->best->speed.value))
        tally->best = pair;
    if (pair->verdict == VERDICT_SLOWER &&
        (!tally->worst || pair->speed.value < tally->worst->speed.value))
        tally->worst = pair;
}

/* " in 3 of 6 measures (up to 1.25x the speed, in sequential)" */
static void add_extent(struct text *out, const struct tally *tally, const struct pair *extreme)
{
    const size_t count = tally->verdicts[extreme->verdict];
    const char *bound = extreme->verdict == VERDICT_FASTER ? "up to " : "down to ";
    if (tally->best && extreme == tally->worst)
        text_add(out, " in %zu", count);
    else if (tally->speeds > 1)
        text_add(out, " in %zu of %zu measures", count, tally->speeds);
    text_add(out, " (%s%s the speed, in %s)", count > 1 ? bound : "",
             show(UNIT_RATIO, extreme->speed.value).text, extreme->row->label);
}

static void conclude(struct result *result, const struct tally *tally, const char *baseline,
                     const char *other)
{
    struct text out = {0};
    const size_t same = tally->verdicts[VERDICT_SAME];
    const struct pair *first = tally->best ? tally->best : tally->worst;
    if (first) {
        text_add(&out, "%s is %s than %s", other, verdict_name(first->verdict), baseline);
        add_extent(&out, tally, first);
    } else if (same == tally->speeds) {
        text_add(&out, "%s and %s are equally fast, to within %.0f%%", baseline, other,
                 100 * SAME_WITHIN);
    } else if (same > 0) {
        text_add(&out,
                 "%s and %s are equally fast in %zu of %zu measures; the rest are too noisy "
                 "to tell",
                 baseline, other, same, tally->speeds);
    } else {
        text_add(&out,
                 "No difference between %s and %s shows through the noise; longer runs may "
                 "tell",
                 baseline, other);
    }
    if (tally->best && tally->worst) {
        text_add(&out, ", but slower");
        add_extent(&out, tally, tally->worst);
    }
    result_conclude(result, "%s.", text_string(&out));
    text_free(&out);
}

static json_t *open_table(struct result *result, const char *baseline, const char *other)
{
    static const struct column columns[] = {
        {.title = ""},
        {.title = "A", .unit = UNIT_NUMBER},
        {.title = "B", .unit = UNIT_NUMBER},
        {.title = "B/A", .unit = UNIT_RATIO},
        {.title = "95% interval"},
        {.title = "B is"},
    };
    struct text title = {0};
    text_add(&title, "A: %s   B: %s", baseline, other);
    json_t *table = view_table(result, text_string(&title), columns, COUNT_OF(columns));
    text_free(&title);
    return table;
}

static void show_contender(const struct comparison *comparison, const struct pairs *pairs,
                           size_t index, struct result *result)
{
    const struct contender *other = &comparison->contenders[index];
    const struct contender *baseline = &comparison->contenders[other->baseline];
    struct tally tally = {0};
    json_t *table = NULL;
    for (size_t i = 0; i < pairs->count; i++) {
        const struct pair *pair = &pairs->each[i];
        if (pair->other->contender != index)
            continue;
        if (!table)
            table = open_table(result, baseline->name, other->name);
        VIEW_ROW(table, json_text(pair->row->label),
                 row_cell(pair->row, pair->baseline->estimate.value),
                 row_cell(pair->row, pair->other->estimate.value), json_decimal(pair->ratio.value),
                 interval_cell(pair->ratio), verdict_cell(pair));
        tally_add(&tally, pair);
    }
    if (!table)
        return;
    report_differences_of_pair(result, baseline, other);
    conclude(result, &tally, baseline->name, other->name);
}

void pairs_show(const struct comparison *comparison, const struct pairs *pairs,
                struct result *result)
{
    for (size_t i = 0; i < comparison->contender_count; i++)
        if (comparison->contenders[i].baseline != NOBODY)
            show_contender(comparison, pairs, i, result);
}

bool pairs_check_losses(const struct comparison *comparison, const struct pairs *pairs,
                        double allowed, struct error *error)
{
    const struct pair *worst = NULL;
    for (size_t i = 0; i < pairs->count; i++) {
        const struct pair *pair = &pairs->each[i];
        if (is_speed(pair) && loses_more_than(pair->speed, allowed) &&
            (!worst || pair->speed.value < worst->speed.value))
            worst = pair;
    }
    if (!worst)
        return true;
    return fail(
        error, STATUS_FAILED, "slower",
        "%s is %.1f%% slower than %s in %s, and --fail-if-slower allows %g%%",
        comparison->contenders[worst->other->contender].name, 100 * (1 - worst->speed.value),
        comparison->contenders[worst->baseline->contender].name, worst->row->label, 100 * allowed);
}
