/* The exerciser's ledger of damage. */
#include <stdlib.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/units.h"
#include "probes/scan/badblocks.h"
#include "probes/stress/windows.h"

#include "tests/unit/unit.h"

static void add(struct ledger *ledger, enum damage_kind kind, uint64_t offset, uint64_t length,
                uint64_t belongs_at)
{
    const struct damage damage = {offset, length, kind, REREAD_SAME, .belongs_at = belongs_at};
    ledger_add(ledger, &damage);
}

TEST(ranges_in_any_order_merge_as_a_bitmap_does)
{
    enum { BYTES = 600 };
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct random random = {seed};
        struct ledger ledger = {0};
        bool marked[BYTES + 1] = {0};
        for (int i = 0; i < 60; i++) {
            const uint64_t offset = random_below(&random, BYTES - 20);
            const uint64_t length = 1 + random_below(&random, 20);
            add(&ledger, DAMAGE_UNWRITABLE, offset, length, 0);
            for (uint64_t at = offset; at < offset + length; at++)
                marked[at] = true;
        }
        size_t runs = 0, bytes = 0;
        for (size_t at = 0; at < BYTES; at++) {
            assert_int_equal(ledger_is_unwritable(&ledger, at), marked[at]);
            runs += marked[at] && !marked[at + 1];
            bytes += marked[at];
        }
        assert_int_equal(ledger.count, runs);
        assert_int_equal(ledger.bytes[DAMAGE_UNWRITABLE], bytes);
        ledger_free(&ledger);
    }
}

TEST(neighbours_merge_only_if_they_tell_the_same_story)
{
    struct ledger ledger = {0};
    add(&ledger, DAMAGE_MISPLACED, 0, 512, 8192);
    add(&ledger, DAMAGE_MISPLACED, 512, 512, 8704);
    add(&ledger, DAMAGE_MISPLACED, 1024, 512, 0);
    add(&ledger, DAMAGE_BLANK, 1536, 512, 0);
    assert_int_equal(ledger.count, 3);
    ledger_free(&ledger);
}

TEST(past_the_limit_damage_is_counted_and_no_badblocks_list_is_made)
{
    struct ledger ledger = {0};
    struct text list = {0};
    struct error error;
    uint64_t count;
    for (uint64_t i = 0; i < 1000000; i++)
        add(&ledger, DAMAGE_UNREADABLE, i * 20 * MIB, 512, 0);
    assert_int_equal(ledger.count, LEDGER_LIMIT);
    assert_int_equal(ledger.bytes[DAMAGE_UNREADABLE], 512000000);
    assert_int_equal(ledger.unlisted_bytes, (1000000 - LEDGER_LIMIT) * 512);
    assert_false(badblocks_list(&ledger, 4096, &list, &count, &error));
    ledger_free(&ledger);
}

TEST(badblocks_names_each_block_once_and_refuses_a_dead_disk)
{
    struct ledger ledger = {0};
    struct text list = {0};
    struct error error;
    uint64_t count;
    const struct damage fleeting = {MIB, MIB, DAMAGE_UNREADABLE, .reread = REREAD_GOOD};
    ledger_add(&ledger, &fleeting);
    add(&ledger, DAMAGE_UNREADABLE, 4096, 512, 0);
    add(&ledger, DAMAGE_UNREADABLE, 7680, 1024, 0);
    add(&ledger, DAMAGE_UNREADABLE, 40960, 4096, 0);
    assert_true(badblocks_list(&ledger, 4096, &list, &count, &error));
    assert_string_equal(text_string(&list), "1\n2\n10\n");
    assert_int_equal(count, 3);
    add(&ledger, DAMAGE_UNREADABLE, GIB, TIB, 0);
    assert_false(badblocks_list(&ledger, 4096, &list, &count, &error));
    text_free(&list);
    ledger_free(&ledger);
}

TEST(a_request_that_failed_only_with_its_neighbour_is_no_damage)
{
    const struct damage found[] = {{9 * MIB, MIB, DAMAGE_UNREADABLE, .reread = REREAD_GOOD},
                                   {10 * MIB, 512, DAMAGE_UNREADABLE, .reread = REREAD_SAME},
                                   {11 * MIB, MIB, DAMAGE_UNREADABLE, .reread = REREAD_GOOD},
                                   {11 * MIB, MIB, DAMAGE_UNWRITABLE, .reread = REREAD_GOOD},
                                   {40 * MIB, MIB, DAMAGE_UNREADABLE, .reread = REREAD_GOOD}};
    for (size_t first = 0; first < COUNT_OF(found); first++) {
        struct ledger ledger = {0};
        for (size_t i = 0; i < COUNT_OF(found); i++) {
            const struct damage *next = &found[(first + i) % COUNT_OF(found)];
            if (!ledger_excuse_merged(&ledger, next, 4 * MIB))
                ledger_add(&ledger, next);
        }
        assert_int_equal(ledger.count, 3);
        assert_int_equal(ledger.merged_bytes, 2 * MIB);
        assert_int_equal(ledger.bytes[DAMAGE_UNREADABLE], MIB + 512);
        assert_int_equal(ledger.bytes[DAMAGE_UNWRITABLE], MIB);
        ledger_free(&ledger);
    }
}

TEST(swapped_blocks_are_no_wrap)
{
    const uint64_t sizes[] = {4096, MIB, 4 * MIB};
    for (size_t i = 0; i < 3; i++) {
        struct ledger ledger = {0};
        add(&ledger, DAMAGE_MISPLACED, 0, sizes[i], 4 * MIB);
        add(&ledger, DAMAGE_MISPLACED, 4 * MIB, sizes[i], 0);
        assert_int_equal(ledger_wrap_bytes(&ledger, 8 * MIB), 0);
        ledger_free(&ledger);
    }
}

TEST(shifted_writes_are_no_wrap)
{
    struct ledger ledger = {0};
    add(&ledger, DAMAGE_MISPLACED, 4096, MIB - 4096, 0);
    assert_int_equal(ledger_wrap_bytes(&ledger, MIB), 0);
    ledger_free(&ledger);
}

static bool straddles(const struct map_window *windows, size_t count, uint64_t border)
{
    for (size_t i = 0; i < count; i++)
        if (windows[i].offset < border && windows[i].offset + windows[i].length > border)
            return true;
    return false;
}

TEST(the_sector_map_of_a_large_disk_is_bounded_and_spans_the_32_bit_borders)
{
    struct map_window windows[STRESS_WINDOWS];
    const uint64_t borders[] = {4 * GIB, 2 * TIB, MIB + 512, MIB + 20 * TIB - 512};
    const size_t count =
        windows_place(windows, (struct map_window){MIB, 20 * TIB}, 512, SECTOR_MAP_BYTES, 1);
    for (size_t i = 0; i < COUNT_OF(borders); i++)
        assert_true(straddles(windows, count, borders[i]));
    uint64_t bytes = 0;
    windows_join(windows, count, &bytes);
    assert_int_equal(bytes, SECTOR_MAP_BYTES);
}

TEST(windows_keep_apart_and_inside_the_range)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct map_window windows[STRESS_WINDOWS];
        const struct map_window range = {GIB, GIB + 4096 + seed * 211 * MIB};
        const size_t count = windows_place(windows, range, 4096, SECTOR_MAP_BYTES, seed);
        assert_true(count >= 2);
        for (size_t i = 0; i < count; i++) {
            const uint64_t at = windows[i].offset, end = at + windows[i].length;
            assert_true(at >= GIB && end <= GIB + range.length && at % 4096 == 0);
            for (size_t j = 0; j < i; j++)
                assert_true(end <= windows[j].offset ||
                            windows[j].offset + windows[j].length <= at);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_in_any_order_merge_as_a_bitmap_does),
        cmocka_unit_test(neighbours_merge_only_if_they_tell_the_same_story),
        cmocka_unit_test(past_the_limit_damage_is_counted_and_no_badblocks_list_is_made),
        cmocka_unit_test(badblocks_names_each_block_once_and_refuses_a_dead_disk),
        cmocka_unit_test(a_request_that_failed_only_with_its_neighbour_is_no_damage),
        cmocka_unit_test(swapped_blocks_are_no_wrap),
        cmocka_unit_test(shifted_writes_are_no_wrap),
        cmocka_unit_test(the_sector_map_of_a_large_disk_is_bounded_and_spans_the_32_bit_borders),
        cmocka_unit_test(windows_keep_apart_and_inside_the_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
