/* The statistics of `strata compare`, on simulated noise whose truth is known. */
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/stats/outlier.h"
#include "probes/shared/rounds.h"
#include "tests/sim/noise.h"
#include "tests/unit/unit.h"

#define COMPARISONS 1000
#define ROWS 7 /* of the standard live table */
#define NOISE 0.05

enum drift { CALM, RAMP, WANDER, WAVE, STEP, STALLS, FIRST_IS_FAVOURED, DRIFT_KINDS };

static const char *const drift_names[] = {"calm", "ramp",   "wander",           "wave",
                                          "step", "stalls", "first is favoured"};

/* What the machine does to whoever is measured in a slot. `walk` persists between slots. */
static double drift_factor(enum drift kind, size_t slot, double *walk, struct random *random)
{
    const double progress = (double)slot / (2 * ROUNDS_DEFAULT);
    switch (kind) {
    case RAMP:
        return 1 - 0.3 * progress;
    case WANDER:
        return exp(*walk += 0.02 * random_normal(random));
    case WAVE:
        return 1 + 0.1 * sin(2 * M_PI * 2.5 * progress);
    case STEP:
        return progress < 0.43 ? 1 : 0.8;
    case STALLS:
        return random_unit(random) < 0.05 ? 0.3 : 1;
    case FIRST_IS_FAVOURED:
        return slot % 2 ? 1 : 1.05;
    default:
        return 1;
    }
}

static struct interval interleave(enum drift kind, double truth, size_t rows, struct random *random)
{
    const uint64_t seed = random_next(random);
    double rates[2][ROUNDS_DEFAULT], walk = 0;
    struct rounds rounds = {ROUNDS_DEFAULT, 2, seed};
    for (size_t slot = 0; rounds_next(&rounds); slot++) {
        const size_t who = rounds.who;
        rates[who][slot / 2] = (who ? truth : 1) * drift_factor(kind, slot, &walk, random) *
                               (1 + NOISE * random_normal(random));
    }
    return paired_ratio(rates[0], rates[1], ROUNDS_DEFAULT, row_confidence(rows));
}

/* Tables in which any row names a winner between equals. */
static int false_tables(enum drift kind, size_t rows)
{
    struct random random = {derive_key(kind, rows)};
    int count = 0;
    for (int i = 0; i < COMPARISONS; i++) {
        bool any = false;
        for (size_t row = 0; row < rows; row++)
            any |= standing_of(interleave(kind, 1, rows, &random)) <= STANDING_SLOWER;
        count += any;
    }
    print_message("# %s, %zu rows: %d false of %d\n", drift_names[kind], rows, count, COMPARISONS);
    return count;
}

TEST(equals_get_a_false_winner_in_at_most_5_percent_of_tables)
{
    for (enum drift kind = CALM; kind < DRIFT_KINDS; kind++)
        assert_in_range(false_tables(kind, ROWS), 0, 50);
}

TEST(neither_a_short_table_nor_a_long_one_breeds_false_winners)
{
    assert_in_range(false_tables(CALM, 1), 0, 50);
    assert_in_range(false_tables(CALM, 40), 0, 50);
}

TEST(a_true_10_percent_is_found_in_90_percent)
{
    for (enum drift kind = CALM; kind <= STEP; kind++) {
        struct random random = {derive_key(kind, 99)};
        int gains = 0, losses = 0, covered = 0;
        for (int i = 0; i < COMPARISONS; i++) {
            const struct interval gain = interleave(kind, 1.1, ROWS, &random);
            gains += standing_of(gain) == STANDING_FASTER;
            covered += gain.low <= 1.1 && 1.1 <= gain.high;
            losses += standing_of(interleave(kind, 0.9, ROWS, &random)) == STANDING_SLOWER;
        }
        print_message("# %s: %d gains and %d losses found of %d\n", drift_names[kind], gains,
                      losses, COMPARISONS);
        assert_in_range(gains, 900, COMPARISONS);
        assert_in_range(losses, 900, COMPARISONS);
        assert_in_range(covered, 950, COMPARISONS);
    }
}

static struct estimate run_of(double truth, double noise, size_t trials, struct random *random)
{
    double rates[64];
    for (size_t i = 0; i < trials; i++)
        rates[i] = truth * (1 + noise * random_normal(random));
    return estimate_of(rates, trials);
}

TEST(separate_runs_may_differ_in_noise_and_length)
{
    struct random random = {5};
    int false_verdicts = 0, found = 0;
    for (int i = 0; i < COMPARISONS; i++) {
        const struct estimate steady = run_of(1, 0.01, 30, &random);
        const struct estimate rough = run_of(1, 0.10, 5, &random);
        const struct estimate before = run_of(1, NOISE, 10, &random);
        const struct estimate after = run_of(1.1, NOISE, 10, &random);
        const double confidence = row_confidence(1);
        false_verdicts +=
            standing_of(independent_ratio(steady, rough, confidence)) <= STANDING_SLOWER;
        found += standing_of(independent_ratio(before, after, confidence)) == STANDING_FASTER;
    }
    print_message("# separate runs: %d false, %d found\n", false_verdicts, found);
    assert_in_range(false_verdicts, 0, 50);
    assert_in_range(found, 900, COMPARISONS);
}

#define SURVEY_ROWS 11
#define SAVED_COMPARISONS 400

/* How a machine's runs differ, though nothing was changed. */
struct machine {
    const char *name;
    double scatter; /* from trial to trial */
    double own;     /* from run to run, in each workload by itself */
    double shared;  /* from run to run, in all workloads alike */
    double memory;  /* of that from one run to the next, with a pause between the sides */
};

static const struct machine machines[] = {
    {"steady", 0.01, 0.01, 0, 0},
    {"each workload drifts 5%", 0.03, 0.05, 0, 0},
    {"all drift 5%", 0.03, 0.01, 0.05, 0},
    {"slow drift of 4%", 0.03, 0.02, 0.04, 0.7},
    {"unseen drift of 10%", 0.01, 0.1, 0, 0},
    {"busy", 0.2, 0.2, 0.2, 0.3},
};
#define QUIET_MACHINES 4

static void save_runs(const struct machine *machine, size_t runs, double truth,
                      struct run_series series[2 * SURVEY_ROWS], struct random *random)
{
    double level = random_normal(random);
    for (size_t run = 0; run < runs; run++) {
        for (size_t row = 0; row < 2 * SURVEY_ROWS; row++) {
            const double factor = row < SURVEY_ROWS ? 1 : TAIL_DRIFT_FACTOR;
            const double drift = machine->shared * level + machine->own * random_normal(random);
            series_add(&series[row], (row < SURVEY_ROWS ? truth : 1) * exp(factor * drift),
                       factor * machine->scatter);
        }
        level = machine->memory * level +
                sqrt(1 - machine->memory * machine->memory) * random_normal(random);
    }
}

static double deviation_of(const struct run_series series[SURVEY_ROWS])
{
    double sum = 0;
    for (size_t row = 0; row < SURVEY_ROWS && series[row].count > 1; row++)
        sum += series_deviation(&series[row]);
    return sum / SURVEY_ROWS;
}

/* How many comparisons of surveys, rates and tails, have a verdict in any of the first `rows`. */
static int tables_with_verdict(const struct machine *machine, size_t before, size_t after,
                               double truth, size_t rows)
{
    struct random random = {derive_key(before, after)};
    int count = 0;
    for (int i = 0; i < SAVED_COMPARISONS; i++) {
        struct run_series sides[2][2 * SURVEY_ROWS] = {0};
        save_runs(machine, before, 1, sides[0], &random);
        save_runs(machine, after, truth, sides[1], &random);
        const double deviation = fmax(deviation_of(sides[0]), deviation_of(sides[1]));
        bool any = false;
        for (size_t row = 0; row < rows && !any; row++) {
            const double factor = row < SURVEY_ROWS ? 1 : TAIL_DRIFT_FACTOR;
            const struct assumed_drift drift = {factor * DRIFT_DEFAULT, factor * machine->scatter,
                                                factor * deviation};
            any =
                standing_of(ratio_between_runs(&sides[0][row], &sides[1][row], drift,
                                               row_confidence(2 * SURVEY_ROWS))) <= STANDING_SLOWER;
        }
        count += any;
    }
    print_message("# %s, %zu and %zu runs, %g, %zu rows: %d of %d\n", machine->name, before, after,
                  truth, rows, count, SAVED_COMPARISONS);
    return count;
}

TEST(drift_between_runs_gives_a_false_verdict_in_at_most_5_percent)
{
    static const size_t runs[][2] = {{1, 1}, {2, 2}, {5, 1}, {5, 5}};
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        for (size_t k = 0; k < COUNT_OF(runs); k++)
            assert_in_range(
                tables_with_verdict(&machines[i], runs[k][0], runs[k][1], 1, 2 * SURVEY_ROWS), 0,
                SAVED_COMPARISONS / 20);
}

TEST(five_runs_a_side_find_a_loss_of_20_percent)
{
    for (size_t i = 0; i < QUIET_MACHINES; i++) {
        assert_in_range(tables_with_verdict(&machines[i], 5, 5, 0.8, SURVEY_ROWS),
                        SAVED_COMPARISONS * 9 / 10, SAVED_COMPARISONS);
        assert_in_range(tables_with_verdict(&machines[i], 5, 5, 0.8, 1), SAVED_COMPARISONS * 3 / 4,
                        SAVED_COMPARISONS);
    }
    assert_int_equal(tables_with_verdict(&machines[0], 1, 1, 0.5, 1), SAVED_COMPARISONS);
}

/* Errors of 3% and 4% add up to 5%; Welch gives 16.7 degrees of freedom, whose t is 2.113. */
TEST(an_interval_agrees_with_the_tables)
{
    const struct interval ratio =
        independent_ratio((struct estimate){100, 0.03, 10}, (struct estimate){200, 0.04, 10}, 0.95);
    assert_near(ratio.value, 2, 1e-12);
    assert_near(ratio.high, 2 * exp(2.113 * 0.05), 1e-4);
    assert_near(ratio.low * ratio.high, 4, 1e-12);
}

TEST(too_little_evidence_is_inconclusive)
{
    const double slow[] = {1, 1, 1}, fast[] = {9, 9, 9}, nothing[] = {0, 0, 0};
    assert_int_equal(standing_of(paired_ratio(slow, fast, 3, 0.95)), STANDING_FASTER);
    assert_int_equal(standing_of(paired_ratio(slow, fast, 2, 0.95)), STANDING_INCONCLUSIVE);
    assert_int_equal(standing_of(paired_ratio(nothing, fast, 3, 0.95)), STANDING_INCONCLUSIVE);
    assert_int_equal(
        standing_of(independent_ratio(estimate_of(slow, 3), estimate_of(fast, 2), 0.95)),
        STANDING_INCONCLUSIVE);
}

TEST(verdicts_need_both_size_and_certainty)
{
    assert_int_equal(standing_of((struct interval){1.01, 1.009, 1.011}), STANDING_SAME);
    assert_int_equal(standing_of((struct interval){1.0, 0.8, 1.25}), STANDING_INCONCLUSIVE);
    assert_int_equal(standing_of(ratio_inverted((struct interval){1.2, 1.1, 1.3})),
                     STANDING_SLOWER);
    assert_true(loses_more_than((struct interval){0.90, 0.83, 0.97}, 0.05));
    assert_false(loses_more_than((struct interval){0.97, 0.96, 0.98}, 0.05));
    assert_false(loses_more_than((struct interval){0.80, 0.60, 1.05}, 0.05));
}

TEST(every_round_has_everyone_once_and_places_even_out)
{
    for (size_t count = 2; count <= 9; count++) {
        size_t place_sums[9] = {0}, changes = 0;
        struct rounds rounds = {ROUNDS_DEFAULT, count, 7};
        size_t firsts[ROUNDS_DEFAULT];
        for (size_t round = 0; round < ROUNDS_DEFAULT; round++) {
            uint32_t seen = 0;
            for (size_t place = 0; place < count; place++) {
                assert_true(rounds_next(&rounds));
                assert_int_equal(rounds.done, round);
                seen |= 1U << rounds.who;
                place_sums[rounds.who] += place;
                firsts[round] = place == 0 ? rounds.who : firsts[round];
            }
            assert_int_equal(seen, (1U << count) - 1);
            changes += firsts[round] != firsts[round % 2];
        }
        assert_false(rounds_next(&rounds));
        assert_int_equal(rounds.done, ROUNDS_DEFAULT);
        for (size_t who = 0; who < count; who++)
            assert_int_equal(place_sums[who], (count - 1) * ROUNDS_DEFAULT / 2);
        assert_true(changes > 0);
    }
}

/* Disks that differ by 2% among themselves, of which the first `bad` run at 70%. */
static void judge_shelf(size_t count, size_t bad, struct random *random, int *missed, int *wronged)
{
    struct estimate disks[200];
    double rates[200];
    for (size_t i = 0; i < count; i++) {
        const double truth = (i < bad ? 0.7 : 1) * (1 + 0.02 * random_normal(random));
        disks[i] = run_of(truth, 0.03, 8, random);
        rates[i] = disks[i].value;
    }
    const struct spread spread = spread_of(rates, count, count);
    bool any_missed = false, any_wronged = false;
    for (size_t i = 0; i < count; i++)
        *(i < bad ? &any_missed : &any_wronged) |= is_outlier(spread, disks[i]) == (i >= bad);
    *missed += any_missed;
    *wronged += any_wronged;
}

TEST(slow_disks_stand_out_and_healthy_ones_do_not)
{
    static const size_t shelves[][2] = {{3, 0}, {3, 1}, {4, 1}, {12, 0}, {12, 3}, {200, 10}};
    struct random random = {3};
    for (size_t i = 0; i < COUNT_OF(shelves); i++) {
        int missed = 0, wronged = 0;
        for (int repeat = 0; repeat < 200; repeat++)
            judge_shelf(shelves[i][0], shelves[i][1], &random, &missed, &wronged);
        print_message("# %zu disks, %zu slow: missed in %d, wronged in %d of 200\n", shelves[i][0],
                      shelves[i][1], missed, wronged);
        assert_in_range(missed, 0, 20);
        assert_in_range(wronged, 0, 10);
    }
}

TEST(a_rate_too_noisy_to_tell_is_no_outlier)
{
    double rates[] = {100, 101, 99, 100, 70};
    const struct spread spread = spread_of(rates, COUNT_OF(rates), COUNT_OF(rates));
    assert_true(is_outlier(spread, (struct estimate){70, 0.02, 5}));
    assert_false(is_outlier(spread, (struct estimate){70, 0.30, 5}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equals_get_a_false_winner_in_at_most_5_percent_of_tables),
        cmocka_unit_test(neither_a_short_table_nor_a_long_one_breeds_false_winners),
        cmocka_unit_test(a_true_10_percent_is_found_in_90_percent),
        cmocka_unit_test(separate_runs_may_differ_in_noise_and_length),
        cmocka_unit_test(drift_between_runs_gives_a_false_verdict_in_at_most_5_percent),
        cmocka_unit_test(five_runs_a_side_find_a_loss_of_20_percent),
        cmocka_unit_test(an_interval_agrees_with_the_tables),
        cmocka_unit_test(too_little_evidence_is_inconclusive),
        cmocka_unit_test(verdicts_need_both_size_and_certainty),
        cmocka_unit_test(every_round_has_everyone_once_and_places_even_out),
        cmocka_unit_test(slow_disks_stand_out_and_healthy_ones_do_not),
        cmocka_unit_test(a_rate_too_noisy_to_tell_is_no_outlier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
