#include "probes/compare/pairs.h"

#include <math.h>

#include "probes/compare/differences.h"

#define TELLING_RATIO_MOST 10.0 /* an interval past this on both sides is not worth its digits */
#define STRIKING_RATIO 1.5      /* told even where it gets no verdict */
#define UNSTEADY_SCATTER 0.1

static void judge(const struct comparison *comparison, struct pair *pair, double confidence)
{
    const struct reading *baseline = pair->baseline, *other = pair->other;
    const struct contender *first = &comparison->contenders[baseline->contender];
    const struct contender *second = &comparison->contenders[other->contender];
    const double factor = row_is_tail(pair->row) ? TAIL_DRIFT_FACTOR : 1;
    const struct assumed_drift drift = {factor * comparison->drift,
                                        factor * hypot(first->scatter, second->scatter) / M_SQRT2,
                                        factor * fmax(first->deviation, second->deviation)};
    if (baseline->rounds && other->rounds)
        pair->ratio =
            paired_ratio(baseline->rounds, other->rounds, other->estimate.samples, confidence);
    else if ((first->input == second->input || comparison->drift == 0) &&
             baseline->runs.count + other->runs.count == 2 && !row_is_tail(pair->row))
        pair->ratio = independent_ratio(baseline->estimate, other->estimate, confidence);
    else
        pair->ratio = ratio_between_runs(&baseline->runs, &other->runs, drift, confidence);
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
        judge(comparison, &pairs.each[i], row_confidence(pairs.count));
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
        FIELDS_SAVE(
            json_push(list, json_object()), field_text("workload", NULL, pair->row->workload),
            field_text("metric", NULL, metric_name(pair->row->metric)),
            field_count("baseline", NULL, UNIT_COUNT, baseline->input),
            field_count("other", NULL, UNIT_COUNT, other->input),
            field_count("baseline_target", NULL, UNIT_COUNT, baseline->target),
            field_count("other_target", NULL, UNIT_COUNT, other->target),
            field_count("baseline_runs", NULL, UNIT_COUNT, max_u64(1, pair->baseline->runs.count)),
            field_count("other_runs", NULL, UNIT_COUNT, max_u64(1, pair->other->runs.count)),
            field_number("baseline_value", NULL, UNIT_NUMBER, pair->baseline->estimate.value),
            field_number("other_value", NULL, UNIT_NUMBER, pair->other->estimate.value),
            field_number("ratio", NULL, UNIT_RATIO, pair->ratio.value),
            field_number("low", NULL, UNIT_RATIO, pair->ratio.low),
            field_number("high", NULL, UNIT_RATIO, pair->ratio.high),
            field_text("verdict", NULL, verdict_name(pair->verdict)));
    }
}

/* Processor time is a cost, but no speed: it wins no race and fails no check. */
static bool is_speed(const struct pair *pair)
{
    return pair->row->metric != METRIC_CPU;
}

static const char *verdict_words(const struct pair *pair)
{
    if (!is_speed(pair) && pair->verdict <= VERDICT_SLOWER)
        return pair->verdict == VERDICT_FASTER ? "less CPU" : "more CPU";
    return verdict_name(pair->verdict);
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

/* The verdicts on one contender's rates, or on its latency tails. */
struct outcome {
    size_t count;
    size_t verdicts[VERDICT_COUNT];
    const struct pair *best, *worst; /* of those that are faster, and slower */
    const struct pair *furthest;     /* from level, whatever its verdict */
    double low, high;                /* the ends of all their speeds' intervals */
};

static void outcome_add(struct outcome *outcome, const struct pair *pair)
{
    const double speed = pair->speed.value;
    outcome->low = outcome->count ? fmin(outcome->low, pair->speed.low) : pair->speed.low;
    outcome->high = outcome->count ? fmax(outcome->high, pair->speed.high) : pair->speed.high;
    if (!outcome->furthest || fabs(log(speed)) > fabs(log(outcome->furthest->speed.value)))
        outcome->furthest = pair;
    outcome->count++;
    outcome->verdicts[pair->verdict]++;
    if (pair->verdict == VERDICT_FASTER && (!outcome->best || speed > outcome->best->speed.value))
        outcome->best = pair;
    if (pair->verdict == VERDICT_SLOWER && (!outcome->worst || speed < outcome->worst->speed.value))
        outcome->worst = pair;
}

/* " in 3 of 6 measures (up to 1.25x the speed, in sequential)" */
static void add_extent(struct text *out, const struct outcome *outcome, const struct pair *extreme)
{
    const size_t count = outcome->verdicts[extreme->verdict];
    const bool tail = row_is_tail(extreme->row);
    const double ratio = tail ? extreme->ratio.value : extreme->speed.value;
    if (outcome->best && extreme == outcome->worst)
        text_add(out, " in %zu", count);
    else if (outcome->count > 1)
        text_add(out, " in %zu of %zu measures", count, outcome->count);
    text_add(out, " (%s%s the %s, in %s)",
             count == 1  ? ""
             : ratio > 1 ? "up to "
                         : "down to ",
             show(UNIT_RATIO, ratio).text, tail ? "time" : "speed", extreme->row->label);
}

static void add_verdicts(struct text *out, const struct outcome *outcome, const char *baseline)
{
    const struct pair *first = outcome->best ? outcome->best : outcome->worst;
    text_add(out, "%s than %s", verdict_name(first->verdict), baseline);
    add_extent(out, outcome, first);
    if (outcome->best && outcome->worst) {
        text_add(out, ", but slower");
        add_extent(out, outcome, outcome->worst);
    }
}

static void add_no_verdict(struct text *out, const struct outcome *rates, const char *baseline,
                           const char *other)
{
    const size_t same = rates->verdicts[VERDICT_SAME];
    const struct pair *furthest = rates->furthest;
    if (same == rates->count)
        text_add(out, "%s and %s are equally fast, to within %.0f%%", baseline, other,
                 100 * SAME_WITHIN);
    else if (fabs(log(furthest->speed.value)) > log(STRIKING_RATIO))
        text_add(out,
                 "%s ran at %s the speed of %s in %s, but noise or drift could explain that; "
                 "more or longer runs would tell",
                 other, show(UNIT_RATIO, furthest->speed.value).text, baseline,
                 furthest->row->label);
    else if (same > 0)
        text_add(
            out,
            "%s and %s are equally fast in %zu of %zu measures; the rest are too noisy to tell",
            baseline, other, same, rates->count);
    else if (isnan(rates->low))
        text_add(out, "There are too few trials to say whether %s and %s differ", baseline, other);
    else if (rates->high / rates->low > TELLING_RATIO_MOST)
        text_add(out,
                 "The figures are too noisy to say whether %s and %s differ; more or longer "
                 "runs on a quiet machine would tell",
                 baseline, other);
    else
        text_add(out,
                 "No difference in speed between %s and %s shows through the noise, which could "
                 "hide anything from %s to %s; more or longer runs would narrow that",
                 baseline, other, show(UNIT_RATIO, rates->low).text,
                 show(UNIT_RATIO, rates->high).text);
}

static void conclude(struct result *result, const struct outcome *rates,
                     const struct outcome *tails, const char *baseline, const char *other)
{
    struct text out = {0};
    if (rates->best || rates->worst) {
        text_add(&out, "%s is ", other);
        add_verdicts(&out, rates, baseline);
    } else {
        add_no_verdict(&out, rates, baseline, other);
    }
    if (tails->best || tails->worst) {
        text_add(&out, ". In its slowest requests, %s is ", other);
        add_verdicts(&out, tails, baseline);
    }
    result_conclude(result, "%s.", text_string(&out));
    text_free(&out);
}

static void add_side(struct text *title, const char *letter, const struct contender *contender,
                     const struct reading *reading)
{
    text_add(title, "%s: %s", letter, contender->name);
    if (reading->runs.count > 1)
        text_add(title, ", %zu runs", reading->runs.count);
}

static void warn_of_drift(const struct comparison *comparison, const struct pair *pair,
                          struct result *result)
{
    if (pair->baseline->runs.count + pair->other->runs.count == 2 && comparison->drift > 0 &&
        isfinite(pair->ratio.low) && comparison_input_count(comparison) > 1)
        result_warn(
            result, "drift",
            "One run a side cannot show how much runs differ by themselves, so the "
            "intervals allow for a drift of %g%% or more in each, and only a large change gets a "
            "verdict. To settle a smaller one, save each side with --runs 5, or compare "
            "the targets live.",
            100 * comparison->drift);
}

/* No interval can allow for a load that lasted through all the runs of one side. */
static void warn_of_unsteadiness(const struct contender *a, const struct contender *b,
                                 struct result *result)
{
    const struct contender *rough = a->scatter > b->scatter ? a : b, *calm = rough == a ? b : a;
    if (calm->scatter > 0 && rough->scatter > fmax(UNSTEADY_SCATTER, 2 * calm->scatter))
        result_warn(result, "unsteady",
                    "Within each run, the rates of %s varied by %s, and those of %s by %s. If "
                    "something else was using the machine, measure that side again.",
                    rough->name, show(UNIT_FRACTION, rough->scatter).text, calm->name,
                    show(UNIT_FRACTION, calm->scatter).text);
}

static void show_contender(const struct comparison *comparison, const struct pairs *pairs,
                           size_t index, struct result *result)
{
    const struct contender *other = &comparison->contenders[index];
    const struct contender *baseline = &comparison->contenders[other->baseline];
    struct outcome rates = {0}, tails = {0};
    struct text title = {0};
    struct table table = {0};
    for (const struct pair *pair = pairs->each; pair < pairs->each + pairs->count; pair++) {
        if (pair->other->contender != index)
            continue;
        if (title.length == 0) {
            add_side(&title, "A", baseline, pair->baseline);
            add_side(&title, "   B", other, pair->other);
            table = table_open(result, NULL, text_string(&title));
            warn_of_drift(comparison, pair, result);
        }
        TABLE_ROW(
            &table, field_text(NULL, "", pair->row->label),
            field_json(NULL, "A", UNIT_NUMBER, row_cell(pair->row, pair->baseline->estimate.value)),
            field_json(NULL, "B", UNIT_NUMBER, row_cell(pair->row, pair->other->estimate.value)),
            field_number(NULL, "B/A", UNIT_RATIO, pair->ratio.value),
            field_json(NULL, "95% interval", UNIT_TEXT, interval_cell(pair->ratio)),
            field_text(NULL, "B is", verdict_words(pair)));
        if (is_speed(pair))
            outcome_add(row_is_tail(pair->row) ? &tails : &rates, pair);
    }
    if (title.length > 0) {
        warn_of_unsteadiness(baseline, other, result);
        report_differences_of_pair(result, baseline, other);
        conclude(result, &rates, &tails, baseline->name, other->name);
    }
    text_free(&title);
}

void pairs_show(const struct comparison *comparison, const struct pairs *pairs,
                struct result *result)
{
    for (size_t i = 0; i < comparison->contender_count; i++)
        if (comparison->contenders[i].baseline != NOBODY)
            show_contender(comparison, pairs, i, result);
}

static void keep_worst(const struct pair **worst, const struct pair *pair)
{
    if (!*worst || pair->speed.value < (*worst)->speed.value)
        *worst = pair;
}

bool pairs_check_losses(const struct comparison *comparison, const struct pairs *pairs,
                        double allowed, struct result *result, struct error *error)
{
    const struct pair *worst = NULL, *unproven = NULL;
    for (const struct pair *pair = pairs->each; pair < pairs->each + pairs->count; pair++) {
        if (is_speed(pair) && loses_more_than(pair->speed, allowed))
            keep_worst(&worst, pair);
        else if (pair->row->metric == METRIC_IOPS && pair->speed.value < 1 - allowed)
            keep_worst(&unproven, pair);
    }
    if (!worst && unproven)
        result_warn(result, "undecided",
                    "--fail-if-slower passed, but %s measured %.1f%% slower in %s. Noise could "
                    "explain that; more runs would tell.",
                    comparison->contenders[unproven->other->contender].name,
                    100 * (1 - unproven->speed.value), unproven->row->label);
    return !worst || fail(error, STATUS_FAILED, "slower",
                          "%s is %.1f%% slower than %s in %s, and --fail-if-slower allows %g%%",
                          comparison->contenders[worst->other->contender].name,
                          100 * (1 - worst->speed.value),
                          comparison->contenders[worst->baseline->contender].name,
                          worst->row->label, 100 * allowed);
}
