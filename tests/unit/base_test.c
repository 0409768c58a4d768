/* The units of core/base. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/options.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "tests/unit/unit.h"

TEST(sizes_are_read_in_every_spelling)
{
    const char *const spellings[] = {"4096",  "4k",   "4K",      "4KB",
                                     "4 KiB", "4kib", " 4.0 k ", "4096b"};
    uint64_t bytes;
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        assert_true(parse_size(spellings[i], &bytes));
        assert_int_equal(bytes, 4096);
    }
    assert_true(parse_size("1.5G", &bytes));
    assert_true(bytes == UINT64_C(1610612736));
}

TEST(every_decimal_counts_and_rounding_is_known)
{
    uint64_t value;
    assert_true(parse_size("0.0009765625M", &value) && value == 1024);
    assert_true(parses_exactly(parse_size, "0.0009765625M"));
    assert_false(parses_exactly(parse_percent, "0.00001%"));
    assert_false(parses_exactly(parse_time, "1.0000000001"));
    struct random random = {2};
    for (int i = 0; i < 5000; i++) {
        const uint64_t thousandths = random_below(&random, 100000);
        char text[32];
        snprintf(text, sizeof text, "%" PRIu64 ".%03" PRIu64 " GiB", thousandths / 1000,
                 thousandths % 1000);
        assert_true(parse_size(text, &value) && value == thousandths * GIB / 1000);
        assert_int_equal(parses_exactly(parse_size, text), thousandths * GIB % 1000 == 0);
    }
}

TEST(nonsense_and_overflow_are_refused)
{
    const char *const bad[] = {"",    "k",    "-1",    "1,5G",   "4x",  "1e3",
                               "1.5", "0x10", "4 k b", "16384P", "nan", "18446744073709551616"};
    uint64_t value;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        if (parse_size(bad[i], &value))
            fail_msg("'%s' was taken as a size", bad[i]);
    assert_false(parse_count("1.0", &value));
    assert_false(parse_time("5 fortnights", &value));
}

TEST(times_default_to_seconds)
{
    const struct {
        const char *text;
        uint64_t ms;
    } cases[] = {{"500ms", 500}, {"2", 2000},    {"2s", 2000},
                 {"0.25", 250},  {"5m", 300000}, {"1h", 3600000}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t ns;
        assert_true(parse_time(cases[i].text, &ns));
        assert_true(ns == cases[i].ms * NS_PER_MS);
    }
}

TEST(a_shown_size_reads_back_within_its_precision)
{
    struct random random = {1};
    for (int i = 0; i < 5000; i++) {
        const uint64_t bytes = (random_next(&random) >> (4 + random_below(&random, 60))) + 1;
        uint64_t back;
        char exact[32];
        snprintf(exact, sizeof exact, "%" PRIu64, bytes);
        assert_true(parse_size(exact, &back) && back == bytes);
        assert_true(parse_size(show_bytes(bytes).text, &back));
        assert_near(back, bytes, 0.006);
    }
}

TEST(figures_are_shown_in_sensible_units)
{
    assert_string_equal(show_bytes(4096).text, "4 KiB");
    assert_string_equal(show_ns(45100).text, "45.1 us");
    assert_string_equal(show_ns(999700).text, "1.00 ms");
    assert_string_equal(show_count(1234567).text, "1,234,567");
    assert_string_equal(show(UNIT_NUMBER, 6.4e-05).text, "0.000064");
    assert_string_equal(show(UNIT_RATIO, -0.0042).text, "-0.0042x");
    assert_string_equal(show(UNIT_NUMBER, 1e-300).text, "0.000000000");
    assert_string_equal(show(UNIT_PER_S, 12345).text, "12.3k");
    assert_string_equal(show(UNIT_NS, -1500).text, "-1.50 us");
    assert_string_equal(show(UNIT_BYTES_PER_S, NAN).text, "-");
}

static bool set_list(const char *text, struct number_list *list)
{
    const struct option_spec option = {
        .name = "record", .type = OPTION_SIZE_LIST, .least = 1, .most = GIB};
    struct error error;
    return option_set(&option, list, text, &error);
}

TEST(lists_take_doubling_ranges)
{
    struct number_list list;
    assert_true(set_list("512..3K, 1M", &list));
    const uint64_t expected[] = {512, 1024, 2048, MIB};
    assert_int_equal(list.count, COUNT_OF(expected));
    assert_memory_equal(list.values, expected, sizeof expected);
    const char *const bad[] = {"", "4K,", "1M..4K", "0..4", "..", "2G", "1..1G,1..1G,1..1G"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(set_list(bad[i], &list));
}

TEST(any_bytes_become_printable_utf8)
{
    struct random random = {2};
    for (int round = 0; round < 2000; round++) {
        char foreign[12] = "";
        for (size_t i = 0; i + 1 < sizeof foreign; i++)
            foreign[i] = (char)(1 + random_below(&random, 255));
        struct text once = {0}, twice = {0};
        text_add_printable(&once, foreign);
        text_add_printable(&twice, once.bytes);
        assert_string_equal(once.bytes, twice.bytes);
        for (size_t i = 0; i < once.length; i++)
            assert_true((uint8_t)once.bytes[i] >= ' ' && once.bytes[i] != 0x7f);
        text_free(&once);
        text_free(&twice);
    }
    struct text text = {0};
    text_add_printable(&text, "caf\xc3\xa9\x1b[2J\xff\xc2\x9b");
    assert_string_equal(text.bytes, "caf\xc3\xa9\\x1b[2J\\xff\\xc2\\x9b");
    text_free(&text);
}

TEST(a_permutation_visits_each_value_once)
{
    struct random random = {3};
    for (int round = 0; round < 300; round++) {
        const uint64_t count = 1 + random_below(&random, round < 50 ? 8 : 3000);
        bool *seen = must_allocate((size_t)count, sizeof *seen);
        struct permutation permutation;
        permutation_init(&permutation, count, random_next(&random));
        for (uint64_t i = 0; i < count; i++) {
            const uint64_t value = permutation_at(&permutation, i);
            assert_true(value < count && !seen[value]);
            seen[value] = true;
        }
        free(seen);
    }
}

/* Uniform draws lie a third of the range apart on average, and fill every sixteenth of it. */
TEST(a_permutation_of_a_huge_range_scatters_from_the_start)
{
    const uint64_t count = UINT64_C(15) << 31;
    struct permutation permutation;
    permutation_init(&permutation, count, 4);
    double distance = 0, last = 0, sixteenths[16] = {0};
    for (uint64_t i = 0; i < 32000; i++) {
        const double place = (double)permutation_at(&permutation, i) / (double)count;
        distance += fabs(place - last) / 32000;
        sixteenths[(int)(place * 16)]++;
        last = place;
    }
    assert_near(distance, 1.0 / 3, 0.02);
    for (int i = 0; i < 16; i++)
        assert_near(sixteenths[i], 2000, 0.1);
}

static uint64_t system_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

TEST(the_clock_keeps_the_systems_time)
{
    const struct clock *clock = clock_real();
    const uint64_t outer_start = system_ns(), start = clock_now(clock), inner_start = system_ns();
    clock->sleep_until(clock, start + 50 * NS_PER_MS);
    const uint64_t inner_end = system_ns(), end = clock_now(clock), outer_end = system_ns();
    assert_true((double)(end - start) >= 0.999 * (double)(inner_end - inner_start));
    assert_true((double)(end - start) <= 1.001 * (double)(outer_end - outer_start));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_read_in_every_spelling),
        cmocka_unit_test(every_decimal_counts_and_rounding_is_known),
        cmocka_unit_test(nonsense_and_overflow_are_refused),
        cmocka_unit_test(times_default_to_seconds),
        cmocka_unit_test(a_shown_size_reads_back_within_its_precision),
        cmocka_unit_test(figures_are_shown_in_sensible_units),
        cmocka_unit_test(lists_take_doubling_ranges),
        cmocka_unit_test(any_bytes_become_printable_utf8),
        cmocka_unit_test(a_permutation_visits_each_value_once),
        cmocka_unit_test(a_permutation_of_a_huge_range_scatters_from_the_start),
        cmocka_unit_test(the_clock_keeps_the_systems_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
