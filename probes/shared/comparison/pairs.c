/* Each candidate against its baseline: the ratios, their table, and the sentence on them. */
#include "probes/shared/comparison/pairs.h"

#include <math.h>

#include "probes/shared/comparison/costs.h"
#include "probes/shared/comparison/differences.h"
#include "probes/shared/comparison/suspects.h"

#define TELLING_RATIO_MOST 10.0 /* an interval past this on both sides is not worth its digits */
#define STRIKING_RATIO 1.5      /* told even where it gets no verdict */
#define UNSTEADY_SCATTER 0.1

/* The seconds of a watch scatter with the application's load, which tells nothing of drift. */
static struct estimate with_drift(struct estimate estimate, double drift)
{
    estimate.error = hypot(estimate.error, drift);
    return estimate;
}

/* How much quicker it might have been. Ticks show only part of what was withheld, hence twice. */
static double unstarved(const struct score *score)
{
    return 1 / fmax(1 - 2 * score->starved, 1 / TELLING_RATIO_MOST);
}

static void allow_for_starvation(struct pair *pair)
{
    const bool rate = pair->row->metric == METRIC_IOPS;
    pair->ratio.low /= unstarved(rate ? pair->baseline : pair->other);
    pair->ratio.high *= unstarved(rate ? pair->other : pair->baseline);
}

void pair_judge(const struct comparison *comparison, struct pair *pair, double confidence)
{
    const struct score *baseline = pair->baseline, *other = pair->other;
    const struct candidate *first = &comparison->candidates[baseline->candidate];
    const struct candidate *second = &comparison->candidates[other->candidate];
    const double factor = row_is_tail(pair->row) ? TAIL_DRIFT_FACTOR : 1;
    const struct assumed_drift drift = {factor * comparison->drift,
                                        factor * hypot(first->scatter, second->scatter) / M_SQRT2,
                                        factor * fmax(first->deviation, second->deviation)};
    if (baseline->rounds && other->rounds)
        pair->ratio =
            paired_ratio(baseline->rounds, other->rounds, other->estimate.samples, confidence);
    else if (comparison->live ||
             ((first->input == second->input || comparison->drift == 0) &&
              baseline->runs.count + other->runs.count == 2 && !row_is_tail(pair->row)))
        pair->ratio = independent_ratio(baseline->estimate, other->estimate, confidence);
    else if (pair->row->metric == METRIC_LATENCY && baseline->runs.count + other->runs.count == 2)
        pair->ratio = independent_ratio(with_drift(baseline->estimate, comparison->drift),
                                        with_drift(other->estimate, comparison->drift), confidence);
    else
        pair->ratio = ratio_between_runs(&baseline->runs, &other->runs, drift, confidence);
    allow_for_starvation(pair);
    pair->unlike = scores_unlike(baseline, other, NULL);
    if (pair->unlike)
        pair->ratio.low = pair->ratio.high = NAN;
    pair->speed = pair->row->metric == METRIC_IOPS ? pair->ratio : ratio_inverted(pair->ratio);
    pair->verdict = standing_of(pair->speed);
    /* A loss that came with trouble is a loss all the same. */
    pair->suspect = (first->trouble && pair->verdict != STANDING_FASTER) ||
                    (second->trouble && pair->verdict != STANDING_SLOWER);
    if (pair->suspect)
        pair->verdict = STANDING_INCONCLUSIVE;
}

struct pairs pairs_judge(const struct comparison *comparison)
{
    size_t room = 1;
    for (size_t i = 0; i < comparison->row_count; i++)
        room += comparison->rows[i].score_count;
    struct pairs pairs = {0, must_allocate(room, sizeof(struct pair))};
    for (size_t i = 0; i < comparison->row_count; i++) {
        const struct row *row = &comparison->rows[i];
        for (size_t k = 0; k < row->score_count; k++) {
            const struct score *other = &row->scores[k];
            const struct score *baseline =
                row_score(row, comparison->candidates[other->candidate].baseline);
            if (baseline)
                pairs.each[pairs.count++] =
                    (struct pair){.row = row, .baseline = baseline, .other = other};
        }
    }
    for (size_t i = 0; i < pairs.count; i++)
        pair_judge(comparison, &pairs.each[i], row_confidence(pairs.count));
    return pairs;
}

void pairs_record(const struct comparison *comparison, const struct pairs *pairs,
                  struct result *result)
{
    json_t *list = finding_list(result, "comparisons");
    for (size_t i = 0; i < pairs->count; i++) {
        const struct pair *pair = &pairs->each[i];
        const struct candidate *baseline = &comparison->candidates[pair->baseline->candidate];
        const struct candidate *other = &comparison->candidates[pair->other->candidate];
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
            field_flag("unlike", NULL, pair->unlike),
            field_text("verdict", NULL, standing_name(pair->verdict)));
    }
}

/* Processor time is a cost, but no speed: it wins no race and fails no check. */
static bool is_speed(const struct pair *pair)
{
    return pair->row->metric != METRIC_CPU;
}

static const char *verdict_words(const struct pair *pair)
{
    if (pair->unlike || pair->suspect)
        return pair->unlike ? "other work" : "not judged";
    if (!is_speed(pair) && pair->verdict <= STANDING_SLOWER)
        return pair->verdict == STANDING_FASTER ? "less CPU" : "more CPU";
    return standing_name(pair->verdict);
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

/* The verdicts on one candidate's rates, or on its latency tails. */
struct standings {
    size_t count;
    size_t verdicts[STANDING_COUNT];
    const struct pair *best, *worst; /* of those that are faster, and slower */
    const struct pair *furthest;     /* from level, whatever its verdict */
    double low, high;                /* the ends of all their speeds' intervals */
};

static void standings_add(struct standings *standings, const struct pair *pair)
{
    const double speed = pair->speed.value;
    standings->low = standings->count ? fmin(standings->low, pair->speed.low) : pair->speed.low;
    standings->high = standings->count ? fmax(standings->high, pair->speed.high) : pair->speed.high;
    if (!standings->furthest || fabs(log(speed)) > fabs(log(standings->furthest->speed.value)))
        standings->furthest = pair;
    standings->count++;
    standings->verdicts[pair->verdict]++;
    if (pair->verdict == STANDING_FASTER &&
        (!standings->best || speed > standings->best->speed.value))
        standings->best = pair;
    if (pair->verdict == STANDING_SLOWER &&
        (!standings->worst || speed < standings->worst->speed.value))
        standings->worst = pair;
}

/* " in 3 of 6 measures (up to 1.25x the speed, in sequential)" */
static void add_extent(struct text *out, const struct standings *standings,
                       const struct pair *extreme)
{
    const size_t count = standings->verdicts[extreme->verdict];
    const bool tail = row_is_tail(extreme->row);
    const double ratio = tail ? extreme->ratio.value : extreme->speed.value;
    if (standings->best && extreme == standings->worst)
        text_add(out, " in %zu", count);
    else if (standings->count > 1)
        text_add(out, " in %zu of %zu measures", count, standings->count);
    text_add(out, " (%s%s the %s, in %s)",
             count == 1  ? ""
             : ratio > 1 ? "up to "
                         : "down to ",
             show(UNIT_RATIO, ratio).text, tail ? "time" : "speed", extreme->row->label);
}

static void add_verdicts(struct text *out, const struct standings *standings, const char *baseline)
{
    const struct pair *first = standings->best ? standings->best : standings->worst;
    text_add(out, "%s than %s", standing_name(first->verdict), baseline);
    add_extent(out, standings, first);
    if (standings->best && standings->worst) {
        text_add(out, ", but slower");
        add_extent(out, standings, standings->worst);
    }
}

static void add_no_verdict(struct text *out, const struct standings *rates, const char *baseline,
                           const char *other)
{
    const size_t same = rates->verdicts[STANDING_SAME];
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

static void conclude(const struct comparison *comparison, struct result *result,
                     const struct standings *rates, const struct standings *tails,
                     const struct candidate *first, const struct candidate *second)
{
    const char *baseline = first->name, *other = second->name;
    struct text *out = arena_text(&result->arena);
    if (rates->best || rates->worst) {
        text_add(out, "%s is ", other);
        add_verdicts(out, rates, baseline);
    } else {
        add_no_verdict(out, rates, baseline, other);
    }
    if (tails->best || tails->worst) {
        text_add(out, ". In its slowest requests, %s is ", other);
        add_verdicts(out, tails, baseline);
    }
    text_add(out, ".");
    if (rates->best || rates->worst || tails->worst)
        add_suspects(out, comparison, (const struct candidate *[]){first, second},
                     rates->worst ? rates->worst : tails->worst);
    result_conclude(result, "%s", text_string(out));
}

static void conclude_unlike(struct result *result, json_t *options, size_t unlike, size_t rows,
                            const char *baseline, const char *other)
{
    struct text *out = arena_text(&result->arena);
    text_add(out, "%s and %s ran different workloads", baseline, other);
    if (unlike < rows)
        text_add(out, " in %zu of %zu rows", unlike, rows);
    add_option_differences(out, options);
    result_conclude(result, "%s, so %s figures do not show which is faster.", text_string(out),
                    unlike < rows ? "those" : "the");
}

static void add_side(struct text *title, const char *letter, const struct candidate *candidate,
                     const struct score *score)
{
    text_add(title, "%s: %s", letter, candidate->name);
    if (score->runs.count > 1)
        text_add(title, ", %zu runs", score->runs.count);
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
static void warn_of_unsteadiness(const struct candidate *a, const struct candidate *b,
                                 struct result *result)
{
    const struct candidate *rough = a->scatter > b->scatter ? a : b, *calm = rough == a ? b : a;
    if (calm->scatter > 0 && rough->scatter > fmax(UNSTEADY_SCATTER, 2 * calm->scatter))
        result_warn(result, "unsteady",
                    "Within each run, the rates of %s varied by %s, and those of %s by %s. If "
                    "something else was using the machine, measure that side again.",
                    rough->name, show(UNIT_FRACTION, rough->scatter).text, calm->name,
                    show(UNIT_FRACTION, calm->scatter).text);
}

static void show_candidate(const struct comparison *comparison, const struct pairs *pairs,
                           size_t index, enum pair_detail detail, struct result *result)
{
    const struct candidate *other = &comparison->candidates[index];
    const struct candidate *baseline = &comparison->candidates[other->baseline];
    const size_t sides[] = {other->baseline, index};
    struct standings rates = {0}, tails = {0};
    struct text *title = arena_text(&result->arena);
    struct table table = {0};
    json_t *options = json_object();
    size_t rows = 0, unlike = 0;
    for (const struct pair *pair = pairs->each; pair < pairs->each + pairs->count; pair++) {
        if (pair->other->candidate != index)
            continue;
        if (title->length == 0) {
            add_side(title, "A", baseline, pair->baseline);
            add_side(title, "   B", other, pair->other);
            table = table_open(detail == PAIRS_TABLED ? result : NULL, NULL, text_string(title));
            warn_of_drift(comparison, pair, result);
        }
        TABLE_ROW(
            &table, field_text(NULL, "", pair->row->label),
            field_json(NULL, "A", UNIT_NUMBER, row_cell(pair->row, pair->baseline->estimate.value)),
            field_json(NULL, "B", UNIT_NUMBER, row_cell(pair->row, pair->other->estimate.value)),
            field_number(NULL, "B/A", UNIT_RATIO, pair->ratio.value),
            field_json(NULL, "95% interval", UNIT_TEXT, interval_cell(pair->ratio)),
            field_text(NULL, "B is", verdict_words(pair)));
        rows++;
        unlike += scores_unlike(pair->baseline, pair->other, options);
        if (is_speed(pair) && !pair->unlike)
            standings_add(row_is_tail(pair->row) ? &tails : &rates, pair);
    }
    if (title->length > 0) {
        warn_of_unsteadiness(baseline, other, result);
        if (detail == PAIRS_TABLED) {
            costs_show_pair(comparison, sides, result);
            costs_show_splits(comparison, sides, (const char *const[]){"A", "B"}, COUNT_OF(sides),
                              result);
        }
        report_differences_of_pair(result, baseline, other, options, detail == PAIRS_TABLED);
    }
    if (unlike > 0)
        conclude_unlike(result, options, unlike, rows, baseline->name, other->name);
    if (detail != PAIRS_RECORDED &&
        (rates.best || rates.worst || (rates.count > 0 && !baseline->trouble && !other->trouble)))
        conclude(comparison, result, &rates, &tails, baseline, other);
    if (detail == PAIRS_TABLED)
        costs_conclude_pair(comparison, sides, result);
    json_decref(options);
}

void pairs_show(const struct comparison *comparison, const struct pairs *pairs,
                enum pair_detail detail, struct result *result)
{
    for (size_t i = 0; i < comparison->candidate_count; i++)
        if (comparison->candidates[i].baseline != NOBODY)
            show_candidate(comparison, pairs, i, detail, result);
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
    size_t alike = 0;
    for (const struct pair *pair = pairs->each; pair < pairs->each + pairs->count; pair++) {
        alike += !pair->unlike;
        if (is_speed(pair) && !pair->suspect && loses_more_than(pair->speed, allowed))
            keep_worst(&worst, pair);
        else if (pair->row->metric == METRIC_IOPS && !pair->unlike &&
                 pair->speed.value < 1 - allowed)
            keep_worst(&unproven, pair);
    }
    if (alike == 0)
        return fail(error, STATUS_INVALID, "unmatched",
                    "--fail-if-slower cannot be judged, since the workloads differ. Save the "
                    "results with the same command");
    if (!worst && unproven)
        result_warn(result, "undecided",
                    "--fail-if-slower passed, but %s measured %.1f%% slower in %s. Noise could "
                    "explain that; more runs would tell.",
                    comparison->candidates[unproven->other->candidate].name,
                    100 * (1 - unproven->speed.value), unproven->row->label);
    if (!worst)
        return true;
    error_set(error, STATUS_FAILED, "slower",
              "%s is %.1f%% slower than %s in %s, and --fail-if-slower allows %g%%",
              comparison->candidates[worst->other->candidate].name, 100 * (1 - worst->speed.value),
              comparison->candidates[worst->baseline->candidate].name, worst->row->label,
              100 * allowed);
    error->faultless = true;
    return false;
}
