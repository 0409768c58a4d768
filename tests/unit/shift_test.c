/* The level-shift detector, on simulated series with known answers. */
#include <stdbool.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/stats/shift.h"

#include "tests/sim/noise.h"
#include "tests/unit/unit.h"

#define SAMPLES_MAX 128

struct noise {
    double deviation, correlation; /* of the logarithm, and between neighbours */
    double stall_chance;
    size_t stall_period;
};

/* `levels` share the series equally. */
static void simulate(double *samples, size_t count, const double *levels, size_t level_count,
                     struct noise noise, struct random *random)
{
    double state = random_normal(random);
    for (size_t i = 0; i < count; i++) {
        state = noise.correlation * state +
                sqrt(1 - noise.correlation * noise.correlation) * random_normal(random);
        const bool stall = random_unit(random) < noise.stall_chance ||
                           (noise.stall_period && i % noise.stall_period < 2);
        samples[i] = stall ? 0 : levels[i * level_count / count] * exp(noise.deviation * state);
    }
}

/* The share of series in which as many plateaus are found as there are levels. */
static double share_right(size_t count, const double *levels, size_t level_count,
                          struct noise noise, size_t runs)
{
    struct random random = {count};
    double samples[SAMPLES_MAX];
    struct plateau plateaus[PLATEAUS_MAX];
    size_t right = 0;
    for (size_t run = 0; run < runs; run++) {
        simulate(samples, count, levels, level_count, noise, &random);
        right += find_plateaus(samples, count, count / 20, plateaus) == level_count;
    }
    return (double)right / (double)runs;
}

TEST(noise_around_one_level_is_cut_in_under_one_percent)
{
    static const size_t counts[] = {10, 20, 50, 127};
    static const struct noise noises[] = {
        {0.1, 0, 0, 0},   {0.5, 0, 0, 0},    {0.3, 0.5, 0, 0},   {0.3, 0.8, 0, 0},
        {0.3, 0.9, 0, 0}, {0.1, 0.95, 0, 0}, {0.1, 0.5, 0.1, 0}, {0.05, 0, 0, 12},
    };
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        for (size_t j = 0; j < COUNT_OF(noises); j++) {
            const size_t runs = counts[i] > 50 ? 300 : 1000;
            const double wrong = 1 - share_right(counts[i], (double[]){500}, 1, noises[j], runs);
            if (wrong > 0.01)
                fail_msg("%zu samples of noise %zu: %g%% are cut", counts[i], j, 100 * wrong);
        }
    }
}

TEST(steps_are_found_through_noise)
{
    assert_true(share_right(20, (double[]){1000, 200}, 2, (struct noise){.deviation = 0.1}, 200) >=
                0.99);
    assert_true(share_right(100, (double[]){1000, 200}, 2, (struct noise){.deviation = 0.3}, 100) >=
                0.99);
    assert_true(share_right(100, (double[]){500, 1000}, 2,
                            (struct noise){.deviation = 0.1, .correlation = 0.5}, 100) >= 0.95);
    assert_true(share_right(50, (double[]){150, 100}, 2, (struct noise){.deviation = 0.05}, 200) >=
                0.99);
    assert_true(share_right(90, (double[]){900, 300, 900}, 3, (struct noise){.deviation = 0.1},
                            100) >= 0.99);
    assert_true(share_right(90, (double[]){900, 300, 100}, 3, (struct noise){.deviation = 0.1},
                            100) >= 0.99);
}

TEST(a_burst_is_placed_and_both_rates_are_right)
{
    double samples[100];
    struct plateau plateaus[PLATEAUS_MAX];
    simulate(samples, 100, (double[]){1000, 1000, 200, 200, 200}, 5,
             (struct noise){.deviation = 0.03}, &(struct random){1});
    assert_int_equal(find_plateaus(samples, 100, 5, plateaus), 2);
    assert_int_equal(plateaus[1].first, 40);
    assert_int_equal(plateaus[1].count, 60);
    assert_near(plateaus[0].mean, 1000, 0.02);
    assert_near(plateaus[1].mean, 200, 0.02);
}

TEST(small_steps_drifts_and_empty_series_are_no_shift)
{
    double samples[100] = {0};
    struct plateau plateaus[PLATEAUS_MAX];
    assert_int_equal(find_plateaus(samples, 0, 0, plateaus), 0);
    assert_int_equal(find_plateaus(samples, 2, 0, plateaus), 1);
    assert_int_equal(find_plateaus(samples, 100, 0, plateaus), 1);
    for (size_t i = 0; i < 100; i++)
        samples[i] = i < 50 ? 110 : 100;
    assert_int_equal(find_plateaus(samples, 100, 0, plateaus), 1);
    for (size_t i = 0; i < 100; i++)
        samples[i] = 200 - (double)i;
    assert_int_equal(find_plateaus(samples, 100, 0, plateaus), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_around_one_level_is_cut_in_under_one_percent),
        cmocka_unit_test(steps_are_found_through_noise),
        cmocka_unit_test(a_burst_is_placed_and_both_rates_are_right),
        cmocka_unit_test(small_steps_drifts_and_empty_series_are_no_shift),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
