#include "cli/report/html/scale.h"

#include <stdlib.h>

#include "tests/unit/unit.h"

static void expect_ticks(enum unit unit, bool log, double low, double high, const char *expected)
{
    struct scale scale = {.axis = {NULL, unit, log}};
    scale_include(&scale, low);
    scale_include(&scale, high);
    scale_settle(&scale, true);
    struct text labels = {0};
    for (size_t i = 0; i < scale.tick_count; i++)
        text_add(&labels, "%s%s", i ? "|" : "", scale_label(&scale, i).text);
    assert_string_equal(text_string(&labels), expected);
    text_free(&labels);
}

TEST(ticks_are_round_in_their_own_unit)
{
    expect_ticks(UNIT_BYTES_PER_S, false, 90.0 * MIB, 130.0 * MIB,
                 "0|50 MiB/s|100 MiB/s|150 MiB/s");
    expect_ticks(UNIT_BYTES, false, 0, 1.9 * GIB, "0|512 MiB|1 GiB|1.5 GiB|2 GiB");
    expect_ticks(UNIT_BYTES, true, 512, 4.0 * MIB, "1 KiB|4 KiB|16 KiB|64 KiB|256 KiB|1 MiB|4 MiB");
    expect_ticks(UNIT_NS, true, 120e3, 1.5e6, "100 us|200 us|500 us|1 ms|2 ms");
    expect_ticks(UNIT_NS, false, 0, 3600e9, "0|10 min|20 min|30 min|40 min|50 min|60 min");
    expect_ticks(UNIT_COUNT, false, 1, 2, "0|1|2");
    expect_ticks(UNIT_NUMBER, false, -0.7, 1.2, "-1|-0.5|0|0.5|1|1.5");
}

TEST(any_range_is_covered_by_a_few_rising_ticks)
{
    unsigned short seed[3] = {1, 2, 3};
    for (int round = 0; round < 20000; round++) {
        struct scale scale = {.axis = {NULL, (enum unit)(round / 2 % (UNIT_RATIO + 1)), round % 2}};
        const double low = pow(10, 18 * erand48(seed) - 3);
        const double high = low * pow(10, round % 5 * erand48(seed));
        scale_include(&scale, low);
        scale_include(&scale, high);
        scale_settle(&scale, true);
        assert_true(scale.low <= low * 1.000001 && high <= scale.high * 1.000001);
        assert_in_range(scale.tick_count, 2, 9);
        for (size_t i = 1; i < scale.tick_count; i++)
            assert_true(scale_percent(&scale, scale.ticks[i]) >
                        scale_percent(&scale, scale.ticks[i - 1]) + 7);
    }
}

TEST(places_follow_the_axis_and_never_leave_it)
{
    struct scale scale = {.axis = {NULL, UNIT_NS, true}};
    const double values[] = {10, 1000, 0, -1, NAN, INFINITY, 1e300};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        scale_include(&scale, values[i]);
    scale_settle(&scale, true);
    assert_near(scale_percent(&scale, 100), 50, 1e-9);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_true(fabs(scale_percent(&scale, values[i]) - 50) <= 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_are_round_in_their_own_unit),
        cmocka_unit_test(any_range_is_covered_by_a_few_rising_ticks),
        cmocka_unit_test(places_follow_the_axis_and_never_leave_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
