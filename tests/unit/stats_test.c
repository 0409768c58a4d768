#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/stats/fit.h"
#include "core/stats/histogram.h"
#include "core/stats/interval.h"
#include "tests/sim/noise.h"
#include "tests/unit/unit.h"

TEST(quantiles_match_a_sorted_list_from_100_ns_to_hours)
{
    struct random random = {1};
    static double values[1000];
    for (int round = 0; round < 100; round++) {
        struct histogram *histogram = must_allocate(1, sizeof *histogram);
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            values[i] = floor(100 * pow(1e11, random_unit(&random) * (round + 1) / 100));
            histogram_add(histogram, (uint64_t)values[i]);
        }
        sample_median(values, COUNT_OF(values));
        const size_t ranks[] = {1, 500, 900, 990, 999, 1000};
        for (size_t i = 0; i < COUNT_OF(ranks); i++) {
            const double quantile = (double)histogram_quantile(histogram, (double)ranks[i] / 1000);
            assert_near(quantile, values[ranks[i] - 1], 0.008);
            assert_true(quantile >= values[0] && quantile <= values[999]);
        }
        assert_true((double)histogram_min(histogram) == values[0]);
        free(histogram);
    }
    assert_int_equal(histogram_bucket(UINT64_MAX), HISTOGRAM_BUCKETS - 1);
}

TEST(students_t_matches_the_printed_tables)
{
    assert_near(student_t(0.95, 1), 12.706, 1e-4);
    assert_near(student_t(0.95, 9), 2.2622, 1e-4);
    assert_near(student_t(0.99, 4), 4.6041, 1e-4);
    assert_near(student_t(0.999, 30), 3.6460, 1e-4);
    assert_near(student_t(0.95, 1e9), 1.9600, 1e-4);
}

TEST(intervals_cover_the_truth_95_times_in_100)
{
    struct random random = {2};
    int by_mean = 0, by_median = 0;
    for (int round = 0; round < 4000; round++) {
        double samples[17];
        for (size_t i = 0; i < COUNT_OF(samples); i++)
            samples[i] = 50 + 7 * random_normal(&random);
        const struct interval mean = mean_interval(samples, COUNT_OF(samples), CONFIDENCE);
        const struct interval median = median_interval(samples, COUNT_OF(samples), CONFIDENCE);
        by_mean += mean.low <= 50 && 50 <= mean.high;
        by_median += median.low <= 50 && 50 <= median.high;
    }
    assert_near(by_mean, 3800, 0.012);
    assert_near(by_median, 3804, 0.012);
}

static void make_curve(struct rate_point *curve, size_t count, double cost_ns, double bytes_per_s,
                       struct random *noise)
{
    for (size_t i = 0; i < count; i++) {
        const double size = (double)(512 << i);
        const double rate = size / (cost_ns / 1e9 + size / bytes_per_s);
        curve[i] = (struct rate_point){size, rate * (1 + 0.02 * random_normal(noise)), 0.03};
    }
}

TEST(the_fit_recovers_cost_and_rate_and_sees_no_step_in_a_smooth_curve)
{
    struct random random = {3};
    for (int round = 0; round < 300; round++) {
        const double cost_ns = 1e4 * pow(30, random_unit(&random));
        const double bytes_per_s = 5e7 * pow(60, random_unit(&random));
        struct rate_point curve[14];
        make_curve(curve, 14, cost_ns, bytes_per_s, &random);
        const struct transfer_model model = fit_transfer(curve, 14);
        assert_near(model.per_request_ns, cost_ns, 0.15);
        assert_near(model.stream_bytes_per_s, bytes_per_s, 0.08);
        for (size_t i = 0; i < 14; i++)
            assert_false(curve_steps_at(curve, 14, i));
    }
}

TEST(a_term_that_the_data_do_not_show_is_unknown)
{
    struct rate_point curve[6];
    make_curve(curve, 6, 5e6, 1e15, &(struct random){4});
    assert_true(isnan(fit_transfer(curve, 6).stream_bytes_per_s));
    assert_true(isnan(fit_transfer(curve, 1).per_request_ns));
}

TEST(steps_are_named_where_they_are)
{
    const struct rate_point published[] = {{512, 272401, 0},
                                           {1024, 315065, 0},
                                           {2048, 336959, 0},
                                           {4096, 330455, 0},
                                           {8192, 788773, 0}};
    for (size_t i = 0; i < COUNT_OF(published); i++)
        assert_int_equal(curve_steps_at(published, COUNT_OF(published), i), i == 4);
    struct rate_point curve[14];
    make_curve(curve, 14, 5e4, 5e8, &(struct random){5});
    for (size_t i = 9; i < 14; i++)
        curve[i].bytes_per_s /= 2;
    for (size_t i = 0; i < 14; i++)
        assert_int_equal(curve_steps_at(curve, 14, i), i == 9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_match_a_sorted_list_from_100_ns_to_hours),
        cmocka_unit_test(students_t_matches_the_printed_tables),
        cmocka_unit_test(intervals_cover_the_truth_95_times_in_100),
        cmocka_unit_test(the_fit_recovers_cost_and_rate_and_sees_no_step_in_a_smooth_curve),
        cmocka_unit_test(a_term_that_the_data_do_not_show_is_unknown),
        cmocka_unit_test(steps_are_named_where_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
