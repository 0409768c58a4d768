#include <stdlib.h>

#include "core/base/random.h"
#include "core/base/units.h"
#include "probes/exercise/badblocks.h"
#include "probes/exercise/sector_map.h"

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

static bool straddles(const struct sector_map *map, uint64_t border)
{
    for (uint32_t cell = 0; cell < map->cells; cell += map->window_cells) {
        if (sector_map_offset(map, cell) < border &&
            sector_map_offset(map, cell + map->window_cells - 1) >= border)
            return true;
    }
    return false;
}

TEST(the_sector_map_of_a_large_disk_is_bounded_and_spans_the_32_bit_borders)
{
    struct sector_map map;
    sector_map_init(&map, MIB, 20 * TIB, 512, SECTOR_MAP_BYTES, 1);
    assert_int_equal((uint64_t)map.cells * 512, SECTOR_MAP_BYTES);
    assert_true(straddles(&map, 4 * GIB) && straddles(&map, 2 * TIB));
    assert_true(straddles(&map, MIB + 512) && straddles(&map, MIB + 20 * TIB - 512));
    sector_map_free(&map);
}

TEST(windows_keep_apart_and_inside_the_range)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct sector_map map;
        const uint64_t length = GIB + 4096 + seed * 211 * MIB,
                       window = SECTOR_MAP_BYTES / SECTOR_MAP_WINDOWS;
        sector_map_init(&map, GIB, length, 4096, SECTOR_MAP_BYTES, seed);
        for (uint32_t i = 0; i < map.window_count; i++) {
            const uint64_t at = map.window_offsets[i];
            assert_true(at >= GIB && at + window <= GIB + length && at % 4096 == 0);
            for (uint32_t j = 0; j < i; j++)
                assert_true(at + window <= map.window_offsets[j] ||
                            map.window_offsets[j] + window <= at);
        }
        sector_map_free(&map);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_in_any_order_merge_as_a_bitmap_does),
        cmocka_unit_test(neighbours_merge_only_if_they_tell_the_same_story),
        cmocka_unit_test(past_the_limit_damage_is_counted_and_no_badblocks_list_is_made),
        cmocka_unit_test(badblocks_names_each_block_once_and_refuses_a_dead_disk),
        cmocka_unit_test(swapped_blocks_are_no_wrap),
        cmocka_unit_test(the_sector_map_of_a_large_disk_is_bounded_and_spans_the_32_bit_borders),
        cmocka_unit_test(windows_keep_apart_and_inside_the_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
