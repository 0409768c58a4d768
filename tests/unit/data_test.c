#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/data_kernel.h"
#include "tests/unit/unit.h"

#define SECTORS 2048

static uint8_t made[SECTORS * DATA_SECTOR_BYTES], other[SECTORS * DATA_SECTOR_BYTES];

TEST(the_vector_path_gives_the_portable_bytes)
{
    struct random random = {1};
    for (int round = 0; round < 200; round++) {
        const uint64_t key = random_next(&random), first = random_next(&random) >> 9;
        portable_data_kernel.fill(other, key, first, 9);
        for (size_t i = 0; data_kernel_at(i); i++) {
            data_kernel_at(i)->fill(made + round % 7, key, first, 9);
            assert_memory_equal(made + round % 7, other, 9 * DATA_SECTOR_BYTES);
        }
    }
}

TEST(the_light_form_is_the_same_on_every_path)
{
    uint64_t table[LIGHT_WORDS];
    struct random random = {4};
    for (size_t j = 0; j < LIGHT_WORDS; j++)
        table[j] = random_next(&random);
    for (size_t i = 0; data_kernel_at(i); i++) {
        data_kernel_at(i)->fill_light(made + 1, table, 7, 40, 9);
        assert_int_equal(portable_data_kernel.match_light(made + 1, table, 7, 40, 9), 9);
        for (size_t at = 32; at < DATA_SECTOR_BYTES; at++) {
            made[1 + 3 * DATA_SECTOR_BYTES + at] ^= 0x80;
            assert_int_equal(data_kernel_at(i)->match_light(made + 1, table, 7, 40, 9), 3);
            made[1 + 3 * DATA_SECTOR_BYTES + at] ^= 0x80;
        }
    }
}

TEST(any_piece_equals_that_part_of_the_whole)
{
    struct random random = {2};
    const uint64_t base = UINT64_C(5) << 40;
    data_fill(made, 7, base, 8192);
    for (int round = 0; round < 1000; round++) {
        const size_t start = (size_t)random_below(&random, 4096);
        const size_t length = (size_t)random_below(&random, 4096);
        other[length] = 0x5a;
        data_fill(other, 7, base + start, length);
        assert_memory_equal(other, made + start, length);
        assert_int_equal(other[length], 0x5a);
    }
}

static int by_content(const void *a, const void *b)
{
    return memcmp(a, b, DATA_SECTOR_BYTES);
}

TEST(no_two_sectors_are_alike_and_bytes_are_even)
{
    double counts[256] = {0};
    data_fill(made, 0, 0, sizeof made);
    for (size_t i = 0; i < sizeof made; i++)
        counts[made[i]]++;
    for (size_t i = 0; i < 256; i++)
        assert_near(counts[i], sizeof made / 256.0, 0.08);
    qsort(made, SECTORS, DATA_SECTOR_BYTES, by_content);
    for (size_t i = 1; i < SECTORS; i++)
        assert_true(by_content(made + (i - 1) * DATA_SECTOR_BYTES, made + i * DATA_SECTOR_BYTES) !=
                    0);
}

TEST(all_paths_find_any_flipped_bit_outside_the_skipped_bytes)
{
    struct random random = {3};
    data_fill(made, 9, 512 * 40, 8 * DATA_SECTOR_BYTES);
    for (size_t round = 0; round < 4000; round++) {
        const size_t at = (size_t)random_below(&random, 8 * DATA_SECTOR_BYTES),
                     skip = round % 3 * 32;
        const uint8_t bit = (uint8_t)(1 << round % 8);
        made[at] ^= bit;
        for (size_t i = 0; data_kernel_at(i); i++)
            assert_int_equal(data_kernel_at(i)->match(made, 9, 40, 8, skip),
                             at % DATA_SECTOR_BYTES < skip ? 8 : at / DATA_SECTOR_BYTES);
        made[at] ^= bit;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_vector_path_gives_the_portable_bytes),
        cmocka_unit_test(the_light_form_is_the_same_on_every_path),
        cmocka_unit_test(any_piece_equals_that_part_of_the_whole),
        cmocka_unit_test(no_two_sectors_are_alike_and_bytes_are_even),
        cmocka_unit_test(all_paths_find_any_flipped_bit_outside_the_skipped_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
