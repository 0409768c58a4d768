/* tune's search on simulated stacks, whose best settings are found by trying every combination. */
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "probes/tune/opening.h"
#include "probes/tune/search.h"
#include "tests/sim/noise.h"
#include "tests/unit/unit.h"

#define TIME_NS (170 * NS_PER_S)

enum { DEPTH, REQUESTS, AHEAD, SECTORS, STRIPES, THREADS, MERGES, AFFINITY, SCHEDULER, KNOB_COUNT };
enum { SINGLE, QUEUED, SEQUENTIAL, BUFFERED, QUEUED_WRITES, SEQUENTIAL_WRITES, LOAD_COUNT };

static const struct {
    double usual, planted, roomy, others[3];
    int partner;
} rows[KNOB_COUNT] = {
    [DEPTH] = {32, 4, 32, {8, 32, 128}, -1},
    [REQUESTS] = {256, 4, 256, {256, 1024}, DEPTH},
    [AHEAD] = {128, 4, 1024, {128, 1024, 4096}, -1},
    [SECTORS] = {1280, 16, 1280, {1280, 4096}, AHEAD},
    [STRIPES] = {256, 17, 2048, {256, 2048, 8192}, -1},
    [THREADS] = {1, 1, 0, {2, 4}, STRIPES},
    [MERGES] = {1, 1, 0, {2}, -1},
    [AFFINITY] = {1, 1, 0, {2}, -1},
    [SCHEDULER] = {1, 3, 0, {1, 2, 3}, REQUESTS},
};

struct stack {
    void (*model)(const double *settings, double *speeds);
    double noise;       /* of a turn */
    double stalls;      /* the share of turns that lose most of their time */
    double drift, tail; /* the step of a random walk; what a depth over 32 does to the tail */
    size_t refused;     /* a knob whose other values the kernel refuses, or KNOB_COUNT */
    uint64_t stop_after;
    uint64_t slowness; /* turns take so many times as long as planned */
    uint64_t time_ns;
    double drain_ns; /* a turn of `array` ends by waiting so long, over the requests in flight */

    struct knobs knobs;
    double values[KNOB_COUNT][KNOB_VALUES_LIMIT];
    struct random random;
    double level;
    uint64_t now_ns, turn_ns, turns;
};

static void indifferent(const double *settings, double *speeds)
{
    (void)settings;
    for (size_t load = 0; load < LOAD_COUNT; load++)
        speeds[load] = 1000;
}

/* Limits in series; the third scheduler is costly, and any other resets nr_requests. */
static void array(const double *settings, double *speeds)
{
    const double in_flight = fmin(32, fmin(settings[DEPTH], settings[REQUESTS]));
    const double cost = settings[SCHEDULER] == 3 ? 0.7 : 1;
    const double request_kib = fmin(settings[SECTORS], 1024);
    speeds[SINGLE] = 1;
    speeds[QUEUED] = cost * in_flight;
    speeds[SEQUENTIAL] = fmin(1024, request_kib * in_flight);
    speeds[BUFFERED] = fmin(fmin(1024, settings[AHEAD]), request_kib * in_flight);
    speeds[QUEUED_WRITES] = cost * fmin(in_flight, settings[STRIPES]);
    speeds[SEQUENTIAL_WRITES] = fmin(fmin(1024, 2 * settings[STRIPES]), request_kib * in_flight);
}

/* Neither helps alone, and the roomy values do not either. */
static void coupled(const double *settings, double *speeds)
{
    indifferent(settings, speeds);
    speeds[QUEUED_WRITES] *= settings[THREADS] == 4 && settings[STRIPES] == 8192 ? 1.6 : 1;
}

/* The threads gain nothing until the cache has room. */
static void masked(const double *settings, double *speeds)
{
    indifferent(settings, speeds);
    speeds[QUEUED_WRITES] *= settings[STRIPES] < 256 ? 0.5 : settings[THREADS] == 2 ? 1.3 : 1;
}

static void trading(const double *settings, double *speeds)
{
    indifferent(settings, speeds);
    speeds[SEQUENTIAL] *= settings[SCHEDULER] == 2 ? 1.3 : 1;
    speeds[QUEUED] *= settings[SCHEDULER] == 2 ? 0.6 : 1;
}

static void queue_only(const double *settings, double *speeds)
{
    indifferent(settings, speeds);
    speeds[QUEUED] *= fmin(32, settings[REQUESTS]);
}

static void deep(const double *settings, double *speeds)
{
    indifferent(settings, speeds);
    speeds[QUEUED] *= settings[DEPTH] > 32 ? 1.15 : 1;
}

static void true_speeds(const struct stack *stack, const struct choice *choice, double *speeds)
{
    double settings[KNOB_COUNT];
    for (size_t i = 0; i < KNOB_COUNT; i++)
        settings[i] = stack->values[i][choice->of[i]];
    if (choice->of[SCHEDULER] && !choice->of[REQUESTS])
        settings[REQUESTS] = rows[REQUESTS].usual;
    stack->model(settings, speeds);
}

static enum turn_end take_turn(void *bench, struct turn *turn)
{
    struct stack *stack = bench;
    if (++stack->turns == stack->stop_after)
        return TURN_STOP;
    if (turn->choice.of[stack->refused])
        return TURN_REFUSED;
    true_speeds(stack, &turn->choice, turn->speed);
    stack->now_ns += (uint64_t)(stack->drain_ns / turn->speed[QUEUED]);
    stack->level += stack->drift * random_normal(&stack->random);
    for (size_t load = 0; load < LOAD_COUNT; load++) {
        turn->speed[load] *= exp(stack->level + stack->noise * random_normal(&stack->random));
        turn->speed[load] *= random_unit(&stack->random) < stack->stalls ? 0.3 : 1;
        const bool deeper = load == QUEUED && stack->values[DEPTH][turn->choice.of[DEPTH]] > 32;
        turn->tail_ns[load] = (deeper ? stack->tail : 1) * 1e9 / turn->speed[load];
    }
    stack->now_ns += stack->turn_ns;
    return TURN_TAKEN;
}

static uint64_t now_ns(void *bench)
{
    return ((struct stack *)bench)->now_ns;
}

/* `planted` has a bit for each knob that starts at a bad value. */
static struct stack make_stack(void (*model)(const double *, double *), uint32_t planted,
                               double noise)
{
    struct stack stack = {model,
                          noise,
                          .tail = 1,
                          .slowness = 1,
                          .time_ns = TIME_NS,
                          .refused = KNOB_COUNT,
                          .knobs.count = KNOB_COUNT};
    for (size_t i = 0; i < KNOB_COUNT; i++) {
        struct knob *knob = &stack.knobs.at[i];
        const double present = planted >> i & 1 ? rows[i].planted : rows[i].usual;
        *knob = (struct knob){.value_count = 1, .graded = i != SCHEDULER};
        stack.values[i][0] = present;
        for (size_t j = 0; j < 3 && rows[i].others[j] > 0; j++) {
            if (rows[i].others[j] == rows[i].roomy && rows[i].roomy > present)
                knob->roomy = knob->value_count;
            if (rows[i].others[j] != present)
                stack.values[i][knob->value_count++] = rows[i].others[j];
        }
    }
    return stack;
}

static struct proposal search(struct stack *stack, uint64_t seed)
{
    for (size_t i = 0; i < KNOB_COUNT; i++)
        stack->knobs.at[i].partner = rows[i].partner < 0 ? NULL : &stack->knobs.at[rows[i].partner];
    stack->random = (struct random){derive_key(seed, 1)};
    stack->level = 0;
    stack->now_ns = stack->turns = 0;
    stack->turn_ns = stack->slowness * stack->time_ns / search_turns(&stack->knobs);
    return search_settings(&(struct search_plan){&stack->knobs, LOAD_COUNT, stack->time_ns,
                                                 stack->turn_ns + (uint64_t)stack->drain_ns / 4,
                                                 seed, stack, take_turn, now_ns});
}

static void exhaust(const struct stack *stack, double *best)
{
    struct choice choice = {0};
    memset(best, 0, LOAD_COUNT * sizeof *best);
    for (size_t carry = 0; carry < KNOB_COUNT;) {
        double speeds[LOAD_COUNT];
        true_speeds(stack, &choice, speeds);
        for (size_t load = 0; load < LOAD_COUNT; load++)
            best[load] = fmax(best[load], speeds[load]);
        for (carry = 0;
             carry < KNOB_COUNT && ++choice.of[carry] == stack->knobs.at[carry].value_count;)
            choice.of[carry++] = 0;
    }
}

static size_t count_changes(const struct proposal *proposal)
{
    size_t count = 0;
    for (size_t i = 0; i < KNOB_COUNT; i++)
        count += proposal->best.of[i] != 0;
    return count;
}

static bool regains(const struct stack *stack, const struct proposal *proposal, const double *best)
{
    double speeds[LOAD_COUNT];
    bool all = true;
    true_speeds(stack, &proposal->best, speeds);
    for (size_t load = 0; load < LOAD_COUNT; load++)
        all = all && speeds[load] >= 0.9 * best[load];
    return all;
}

TEST(bad_values_singly_and_in_pairs_are_undone_in_time)
{
    static const size_t plants[] = {DEPTH, REQUESTS, AHEAD, SECTORS, STRIPES, SCHEDULER};
    const size_t count = COUNT_OF(plants), seeds = 10;
    for (int percent = 2; percent <= 8; percent += 3) {
        size_t runs = 0, regained = 0;
        for (size_t pair = 0; pair < count * count; pair++) {
            if (pair / count > pair % count)
                continue;
            struct stack stack = make_stack(
                array, 1U << plants[pair / count] | 1U << plants[pair % count], percent / 100.0);
            double best[LOAD_COUNT];
            exhaust(&stack, best);
            for (size_t seed = 0; seed < seeds; seed++, runs++) {
                const struct proposal proposal = search(&stack, runs);
                regained += regains(&stack, &proposal, best);
                assert_true(stack.now_ns <= 180 * NS_PER_S);
            }
        }
        print_message("noise %d%%: %zu of %zu regain 90%% on every load\n", percent, regained,
                      runs);
        assert_true(regained >= runs * 95 / 100);
    }
}

TEST(a_disk_whose_turns_run_long_is_tuned_in_time_all_the_same)
{
    struct stack stack = make_stack(array, 1U << DEPTH | 1U << AHEAD, 0.02);
    double best[LOAD_COUNT];
    exhaust(&stack, best);
    for (stack.slowness = 2; stack.slowness <= 4; stack.slowness++)
        for (uint64_t seed = 0; seed < 30; seed++) {
            const struct proposal proposal = search(&stack, seed);
            assert_true(regains(&stack, &proposal, best));
            assert_in_range(stack.now_ns, 0, 180 * NS_PER_S);
        }
}

TEST(any_time_is_kept_to_and_one_that_is_too_short_is_named_so)
{
    struct stack stack = make_stack(array, 1U << DEPTH | 1U << AHEAD, 0.02);
    double best[LOAD_COUNT];
    exhaust(&stack, best);
    stack.drain_ns = 4e9; /* a second at the start's depth */
    size_t hurried_gains = 0, no_answers = 0;
    for (uint64_t seconds = 1; seconds <= 170; seconds++) {
        stack.time_ns = seconds * NS_PER_S;
        struct proposal proposal = search(&stack, seconds);
        assert_in_range(stack.now_ns, 0, stack.time_ns + 2 * NS_PER_S);
        assert_true(proposal.finished && (proposal.gains || (proposal.hurried && seconds < 20)));
        if (proposal.gains && !regains(&stack, &proposal, best))
            assert_true(isnan(proposal.hope_beyond));
        hurried_gains += proposal.gains && proposal.hurried;
        if (proposal.gains)
            continue;
        no_answers++;
        stack.time_ns = proposal.ample_ns;
        proposal = search(&stack, seconds);
        assert_true(!proposal.hurried && regains(&stack, &proposal, best));
    }
    assert_true(hurried_gains > 0 && no_answers > 0);
}

TEST(where_nothing_matters_a_change_is_seldom_recommended)
{
    static const double kinds[][4] = {
        {0.02, 0, 0, 1}, {0.1, 0, 0, 1}, {0.3, 0, 0, 1}, {0.03, 0.05, 0.03, 1}, {0.1, 0, 0, 10}};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        struct stack stack = make_stack(indifferent, 0, kinds[kind][0]);
        stack.stalls = kinds[kind][1];
        stack.drift = kinds[kind][2];
        stack.slowness = (uint64_t)kinds[kind][3];
        size_t changed = 0, cleared = 0;
        for (uint64_t seed = 0; seed < 200; seed++) {
            const struct proposal proposal = search(&stack, seed);
            changed += proposal.gains;
            cleared += !proposal.gains && proposal.hope <= WORTHWHILE;
        }
        print_message("noise %g, stalls %g, drift %g: of 200, %zu change and %zu clear all\n",
                      stack.noise, stack.stalls, stack.drift, changed, cleared);
        assert_true(changed <= 10);
    }
}

TEST(the_present_settings_are_not_cleared_while_a_gain_hides_in_noise)
{
    struct stack quiet = make_stack(indifferent, 0, 0.005), noisy = make_stack(deep, 0, 0.15);
    for (uint64_t seed = 0; seed < 50; seed++) {
        const struct proposal cleared = search(&quiet, seed), open = search(&noisy, seed);
        assert_true(cleared.finished && !cleared.gains && cleared.hope <= WORTHWHILE);
        assert_true(open.gains || open.hope > 1.15);
    }
}

/* The winner of a race is lucky as well as good; the final measurement must not be. */
TEST(the_reported_gain_is_unbiased_and_its_interval_holds)
{
    struct stack stack = make_stack(deep, 0, 0.04);
    size_t found = 0, held = 0, alone = 0;
    double sum = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        const struct proposal proposal = search(&stack, seed);
        const struct interval speed = proposal.speed[QUEUED];
        found += proposal.gains;
        sum += speed.value;
        held += speed.low <= 1.15 && 1.15 <= speed.high;
        alone += count_changes(&proposal) == 1;
    }
    print_message("a gain of 15%%: of 200, %zu found, %zu alone, %zu within the interval\n", found,
                  alone, held);
    assert_true(found >= 180 && held >= found * 95 / 100 && alone >= found * 95 / 100);
    assert_near(sum / (double)found, 1.15, 0.005);
}

TEST(settings_that_help_only_together_are_found)
{
    struct stack stack = make_stack(coupled, 0, 0.02);
    const struct proposal proposal = search(&stack, 1);
    assert_int_equal(count_changes(&proposal), 2);
    assert_near(proposal.speed[QUEUED_WRITES].value, 1.6, 0.03);
    assert_near(proposal.parts[THREADS].value, 1.6, 0.05);
}

TEST(a_gain_behind_another_is_found_or_not_ruled_out)
{
    struct stack stack = make_stack(masked, 1U << STRIPES, 0.01);
    for (stack.slowness = 1; stack.slowness <= 4; stack.slowness++)
        for (uint64_t seed = 0; seed < 20; seed++) {
            const struct proposal proposal = search(&stack, seed);
            assert_true(proposal.gains && stack.now_ns <= 180 * NS_PER_S);
            if (stack.values[THREADS][proposal.best.of[THREADS]] != 2)
                assert_true(stack.slowness > 2 && isnan(proposal.hope_beyond));
        }
    stack = make_stack(deep, 0, 0.005);
    const struct proposal whole = search(&stack, 1);
    assert_true(whole.gains && whole.hope_beyond <= WORTHWHILE);
}

TEST(of_two_cures_the_lesser_is_named)
{
    struct stack stack = make_stack(array, 1U << REQUESTS, 0.01);
    for (uint64_t seed = 0; seed < 20; seed++) {
        const struct proposal proposal = search(&stack, seed);
        assert_near(stack.values[REQUESTS][proposal.best.of[REQUESTS]], 256, 0);
        assert_int_equal(proposal.best.of[SCHEDULER], 0);
    }
}

TEST(luck_seldom_makes_a_larger_value_win_than_is_needed)
{
    struct stack stack = make_stack(queue_only, 1U << REQUESTS, 0.04);
    size_t lesser = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        const struct proposal proposal = search(&stack, seed);
        lesser += stack.values[REQUESTS][proposal.best.of[REQUESTS]] == 256;
    }
    print_message("%zu of 100 name the lesser\n", lesser);
    assert_true(lesser >= 80);
}

TEST(a_gain_that_costs_another_load_or_the_tail_is_a_trade)
{
    struct stack stack = make_stack(trading, 0, 0.02);
    struct proposal proposal = search(&stack, 1);
    assert_true(proposal.gains && proposal.headline == SEQUENTIAL);
    for (size_t load = 0; load < LOAD_COUNT; load++)
        assert_int_equal(proposal_slows(&proposal, load), load == QUEUED);
    stack = make_stack(deep, 0, 0.02);
    stack.tail = 3;
    proposal = search(&stack, 1);
    for (size_t load = 0; load < LOAD_COUNT; load++)
        assert_int_equal(proposal_lengthens_tail(&proposal, load), load == QUEUED);
}

TEST(a_refused_value_is_left_out_and_the_rest_goes_on)
{
    struct stack stack = make_stack(array, 1U << DEPTH | 1U << AHEAD, 0.02);
    stack.refused = DEPTH;
    const struct proposal proposal = search(&stack, 1);
    assert_true(proposal.gains && proposal.headline == BUFFERED && !proposal.best.of[DEPTH]);
}

TEST(a_search_that_is_stopped_at_any_turn_recommends_nothing)
{
    struct stack stack = make_stack(array, 1U << DEPTH, 0.02);
    assert_true(search(&stack, 1).gains);
    for (uint64_t turns = stack.turns; turns > 0; turns--) {
        stack.stop_after = turns;
        const struct proposal proposal = search(&stack, 1);
        assert_false(proposal.finished || proposal.gains);
        assert_int_equal(stack.turns, turns);
    }
}

TEST(a_slow_first_queueful_is_left_out_of_a_turns_rate)
{
    struct opening opening;
    const struct observer observer = opening_watch(&opening, 2);
    struct request request = {.start_ns = NS_PER_S}, *done[] = {&request, &request};
    for (uint64_t ms = 80; ms <= 400; ms += 40) /* two in each 40 ms, but the first take 80 */
        assert_true(observer.see(observer.context, done, 2, NS_PER_S + ms * NS_PER_MS));
    assert_near(opening_rate_after(&opening, 18, 400 * NS_PER_MS), 50, 1e-9);
    assert_near(opening_rate_after(&opening, 2, 80 * NS_PER_MS), 25, 1e-9);
    assert_null(opening_watch(&opening, 0).see);
    assert_near(opening_rate_after(&opening, 18, 400 * NS_PER_MS), 45, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_values_singly_and_in_pairs_are_undone_in_time),
        cmocka_unit_test(a_disk_whose_turns_run_long_is_tuned_in_time_all_the_same),
        cmocka_unit_test(any_time_is_kept_to_and_one_that_is_too_short_is_named_so),
        cmocka_unit_test(where_nothing_matters_a_change_is_seldom_recommended),
        cmocka_unit_test(the_present_settings_are_not_cleared_while_a_gain_hides_in_noise),
        cmocka_unit_test(the_reported_gain_is_unbiased_and_its_interval_holds),
        cmocka_unit_test(settings_that_help_only_together_are_found),
        cmocka_unit_test(a_gain_behind_another_is_found_or_not_ruled_out),
        cmocka_unit_test(of_two_cures_the_lesser_is_named),
        cmocka_unit_test(luck_seldom_makes_a_larger_value_win_than_is_needed),
        cmocka_unit_test(a_gain_that_costs_another_load_or_the_tail_is_a_trade),
        cmocka_unit_test(a_refused_value_is_left_out_and_the_rest_goes_on),
        cmocka_unit_test(a_search_that_is_stopped_at_any_turn_recommends_nothing),
        cmocka_unit_test(a_slow_first_queueful_is_left_out_of_a_turns_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
