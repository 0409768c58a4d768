/* fio's numbers, and the parts of a job's source that have a simple model to be held against. */
#include <stdlib.h>
#include <string.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/engine/zone_table.h"
#include "probes/fio/source/contents.h"
#include "probes/fio/source/pace.h"
#include "probes/fio/source/written.h"
#include "probes/fio/steady.h"
#include "tests/unit/unit.h"

#define WRONG UINT64_MAX

static uint64_t number(const char *text, uint64_t kb_base, uint64_t unit_ns)
{
    uint64_t value;
    return read_number(text, (struct notation){kb_base, unit_ns}, &value) ? value : WRONG;
}

TEST(units_follow_kb_base)
{
    assert_int_equal(number("4k", 1024, 0), 4096);
    assert_int_equal(number("4KiB", 1024, 0), 4000);
    assert_int_equal(number("4kB", 1000, 0), 4000);
    assert_int_equal(number("1MiB", 1000, 0), 1 << 20);
    assert_int_equal(number("1Mi", 1000, 0), 1000000);
    assert_int_equal(number("0x1000", 1024, 0), 4096);
    assert_int_equal(number("010", 1024, 0), 10);
    assert_int_equal(number("2m", 1024, NS_PER_S), 120 * NS_PER_S);
    assert_int_equal(number("7", 1024, NS_PER_US), 7000);
    static const char *const wrong[] = {"", "1.5m", "4 k", "-1", "4x", "99999999p", "(1/0)", "(1"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_int_equal(number(wrong[i], 1024, 0), WRONG);
}

TEST(expressions_keep_precedence_and_count_time_in_microseconds)
{
    assert_int_equal(number("(2 + 3*4^2 - 7%4)", 1024, 0), 47);
    assert_int_equal(number("((1+1)*1.5*1k)", 1024, 0), 3072);
    assert_int_equal(number("(1s + 500)", 1024, NS_PER_S), 1000500000);
}

TEST(the_block_map_finds_the_next_free_block)
{
    struct random random = {1};
    for (uint64_t count = 1; count < 10000; count = count * 4 + random_below(&random, 2)) {
        struct block_map map = {0};
        bool *used = must_allocate(count, sizeof *used);
        assert_true(block_map_reset(&map, count));
        for (uint64_t left = count; left > 0;) {
            uint64_t block = random_below(&random, count), taken = 0;
            const uint64_t found = block_map_next_free(&map, block);
            while (used[block])
                block = (block + 1) % count;
            assert_int_equal(found, block);
            for (; taken < 3 && block + taken < count && !used[block + taken]; taken++)
                used[block + taken] = true;
            assert_int_equal(block_map_take(&map, block, 3), taken);
            assert_int_equal(map.free_count, left -= taken);
        }
        block_map_free(&map);
        free(used);
    }
}

TEST(only_writes_that_nothing_overlapped_are_read_back)
{
    struct random random = {2};
    for (int round = 0; round < 200; round++) {
        struct written written = {0};
        struct span spans[20], span;
        uint32_t file, intact = 0;
        for (size_t i = 0; i < COUNT_OF(spans); i++) {
            spans[i] =
                (struct span){random_below(&random, 30), 1 + (uint32_t)random_below(&random, 3)};
            assert_true(written_add(&written, 0, spans[i], true));
        }
        uint64_t expected = 0, found = 0;
        for (size_t i = 0; i < COUNT_OF(spans); i++) {
            bool hit = false;
            for (size_t j = i + 1; j < COUNT_OF(spans); j++)
                hit = hit || (spans[j].offset < spans[i].offset + spans[i].length &&
                              spans[i].offset < spans[j].offset + spans[j].length);
            expected += hit ? 0 : mix64(spans[i].offset * 8 + spans[i].length);
            intact += !hit;
        }
        written_drop_overlaps(&written);
        for (; written_take(&written, &file, &span); intact--)
            found += mix64(span.offset * 8 + span.length);
        assert_int_equal(intact, 0);
        assert_int_equal(found, expected);
        free(written.runs);
    }
}

TEST(any_changed_byte_fails_verify)
{
    static const struct byte_pattern pattern = {11, "abc", 1, {3}};
    struct random random = {3};
    uint8_t buffer[8192];
    for (int round = 0; round < 600; round++) {
        struct job_spec spec = default_spec;
        struct contents contents;
        spec.verify = round % 3 ? VERIFY_STAMP : VERIFY_PATTERN;
        spec.verify_pattern = round % 3 < 2 ? &pattern : NULL;
        const struct span span = {512 * random_below(&random, 99), sizeof buffer};
        const enum expectation expectation = (enum expectation)random_below(&random, 3);
        const size_t spoilt = (size_t)random_below(&random, round % 2 ? 40 : sizeof buffer);
        uint64_t at;
        contents_init(&contents, &spec, 1, 2);
        contents.sightings = &(struct sightings){0};
        contents_fill(&contents, buffer, span, &(uint32_t){0});
        assert_null(contents_check(&contents, buffer, span, expectation, &at));
        buffer[spoilt] ^= (uint8_t)(1 + random_below(&random, 255));
        assert_non_null(contents_check(&contents, buffer, span, expectation, &at));
        assert_int_equal(at / 512, (span.offset + spoilt) / 512);
    }
}

/* A disk that serves one request a millisecond, so that latency is the depth in milliseconds. */
TEST(latency_target_finds_the_deepest_queue_that_keeps_it)
{
    struct job_spec spec = default_spec;
    spec.latency_window = 200 * NS_PER_MS;
    for (uint32_t answer = 0; answer <= 40; answer++) {
        struct depth_search search = {.depth = 1};
        enum search_step step = SEARCH_GOES_ON;
        spec.latency_target = answer * NS_PER_MS + 1;
        for (uint64_t now_ns = NS_PER_S; step < SEARCH_ENDS; now_ns += NS_PER_MS)
            step = depth_search_see(&search, &spec, 32, now_ns - search.depth * NS_PER_MS, now_ns);
        assert_int_equal(step, answer ? SEARCH_ENDS : SEARCH_FAILS);
        assert_int_equal(search.good, min_u64(answer, 32));
    }
}

TEST(only_a_trim_that_is_written_over_needs_a_buffer)
{
    struct job_spec spec = default_spec;
    spec.bs[DIRECTION_TRIM] = 8 * MIB;
    spec.rw = (struct access){.does = {[DIRECTION_TRIM] = true}};
    assert_true(spec_buffer_bytes(&spec) <= MIB);
    spec.rw.does[DIRECTION_WRITE] = true;
    assert_int_equal(spec_buffer_bytes(&spec), 8 * MIB);
}

TEST(latency_run_follows_a_device_that_slows_and_recovers)
{
    struct job_spec spec = default_spec;
    spec.latency_target = 12 * NS_PER_MS;
    spec.latency_window = 100 * NS_PER_MS;
    spec.latency_run = true;
    struct depth_search search = {.depth = 1};
    uint64_t now_ns = NS_PER_S;
    for (uint32_t phase = 0; phase < 3; phase++) {
        const uint32_t each_ms = phase == 1 ? 3 : 1;
        for (uint32_t i = 0; i < 10000; i++, now_ns += NS_PER_MS)
            assert_in_range(depth_search_see(&search, &spec, 32,
                                             now_ns - (uint64_t)search.depth * each_ms * NS_PER_MS,
                                             now_ns),
                            SEARCH_GOES_ON, SEARCH_SETTLES);
        assert_int_equal(search.good, 12 / each_ms);
    }
}

TEST(a_steady_state_is_reached_one_window_after_the_rate_levels)
{
    struct job_spec spec = default_spec;
    spec.steadystate = (struct steady_rule){"iops", STEADY_IOPS, false, true, 1};
    spec.ss_duration = 5 * NS_PER_S;
    struct arena arena = {0};
    struct steady_watch *watch = steady_watch_new(&spec, &arena);
    struct totals totals = {0};
    uint64_t second = 1;
    for (; second < 100 && !steady_watch_see(watch, totals, second * NS_PER_S); second++)
        totals.ios += second < 10 ? 2000 - 100 * second : 1000;
    assert_int_equal(second, 15);
    assert_near(steady_mean(watch, STEADY_IOPS), 1000, 1e-9);
    arena_free(&arena);
}

static bool report_second_zone_active(const struct target *target, struct disk_zone *zones,
                                      struct error *error)
{
    (void)target;
    (void)error;
    zones[0] = (struct disk_zone){.capacity = MIB, .sequential = true};
    zones[1] = (struct disk_zone){
        .start = MIB, .capacity = MIB, .written = KIB, .sequential = true, .active = true};
    return true;
}

static bool pretend_to_reset(const struct target *target, const struct consent *consent,
                             uint64_t offset, struct error *error)
{
    (void)target;
    (void)consent;
    (void)offset;
    (void)error;
    return true;
}

/* A job that verifies empties its zones, and then writes them from the first on. */
TEST(a_zone_that_is_reset_leaves_room_for_another_active_one)
{
    const struct target target = {.zoning = {.count = 2,
                                             .zone_bytes = MIB,
                                             .active_limit = 1,
                                             .report = report_second_zone_active,
                                             .reset = pretend_to_reset}};
    struct error error;
    struct zone_loan loan;
    struct zone_table *table =
        zone_table_open(&(struct route){.target = &target}, 0, 2 * MIB, 0, &error);
    assert_true(zone_table_reset(table, MIB, &error));
    assert_true(zone_table_borrow(table, 0, &loan));
    assert_int_equal(loan.offset, 0);
    zone_table_close(table);
}

TEST(the_manual_names_every_option)
{
    struct text page = {0};
    struct error error;
    assert_true(file_read("docs/reference.md", MIB, &page, &error));
    for (size_t i = 0; job_option_at(i); i++) {
        const char *names = job_option_at(i)->names;
        char name[48];
        text_format(name, sizeof name, "`%.*s`", (int)strcspn(names, " "), names);
        if (!strstr(text_string(&page), name))
            fail_msg("docs/reference.md does not name %s", name);
    }
    text_free(&page);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(units_follow_kb_base),
        cmocka_unit_test(expressions_keep_precedence_and_count_time_in_microseconds),
        cmocka_unit_test(the_block_map_finds_the_next_free_block),
        cmocka_unit_test(only_writes_that_nothing_overlapped_are_read_back),
        cmocka_unit_test(any_changed_byte_fails_verify),
        cmocka_unit_test(latency_target_finds_the_deepest_queue_that_keeps_it),
        cmocka_unit_test(only_a_trim_that_is_written_over_needs_a_buffer),
        cmocka_unit_test(latency_run_follows_a_device_that_slows_and_recovers),
        cmocka_unit_test(a_steady_state_is_reached_one_window_after_the_rate_levels),
        cmocka_unit_test(a_zone_that_is_reset_leaves_room_for_another_active_one),
        cmocka_unit_test(the_manual_names_every_option),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
