#include <stdio.h>
#include <string.h>

#include "core/base/random.h"
#include "core/base/units.h"
#include "core/engine/stamp.h"

#include "tests/unit/unit.h"

#define SECTOR ((size_t)DATA_SECTOR_BYTES)
#define SPAN (100 * SECTOR)

static const struct stamp stamp = {UINT64_C(0x0123456789abcdef), 3};

/* The fixture is the first four sectors and the one at 20 TiB, made by another program. */
static void assert_stored(const char *path, struct stamp written)
{
    uint8_t stored[5 * SECTOR], made[5 * SECTOR];
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    assert_int_equal(fread(stored, 1, sizeof stored, file), sizeof stored);
    fclose(file);
    for (size_t at = 0; at < sizeof made; at += SECTOR)
        stamp_fill_like(made + at, stored + at, written, at < 4 * SECTOR ? at : 20 * TIB, SECTOR);
    assert_memory_equal(made, stored, sizeof stored);
    assert_int_equal(stamp_matching_bytes(stored + 100, written, 100, 1500), 1500);

    /* A pass that an older strata began, and this one finished. */
    stamp_fill(made + 2 * SECTOR, written, 2 * SECTOR, SECTOR);
    assert_int_equal(stamp_version(made + 2 * SECTOR), 2);
    assert_int_equal(stamp_matching_bytes(made, written, 0, 4 * SECTOR), 4 * SECTOR);
    stored[300] ^= 4;
    stamp_fill_like(made, stored, written, 0, SECTOR);
    assert_int_equal(made[300] ^ stored[300], 4);
    assert_int_equal(stamp_matching_bytes(stored, written, 0, 4 * SECTOR), 0);

    struct stamp found;
    uint64_t offset;
    assert_true(stamp_read(stored + 4 * SECTOR, SECTOR, &found, &offset));
    assert_true(stamp_equal(found, written) && offset == 20 * TIB);
}

TEST(each_version_is_its_stored_fixture)
{
    assert_stored("tests/fixtures/stamp-v1.bin", stamp);
    assert_stored("tests/fixtures/stamp-v2.bin", (struct stamp){stamp.run, 3, 5});
}

static void assert_flips_seen(struct stamp written)
{
    uint8_t data[3 * SECTOR];
    stamp_fill(data, written, TIB, sizeof data);
    for (size_t bit = 0; bit < 8 * sizeof data; bit++) {
        const size_t start = bit / 8 / SECTOR * SECTOR;
        struct stamp found;
        uint64_t offset;
        data[bit / 8] ^= 1 << bit % 8;
        assert_int_equal(stamp_matching_bytes(data, written, TIB, sizeof data), start);
        assert_false(stamp_read(data + start, SECTOR, &found, &offset));
        data[bit / 8] ^= 1 << bit % 8;
    }
}

TEST(every_flipped_bit_is_seen)
{
    assert_flips_seen(stamp);
    assert_flips_seen((struct stamp){stamp.run, STAMP_STRESS_BASE + 7});
}

TEST(another_run_pass_or_place_does_not_match)
{
    uint8_t data[SECTOR];
    stamp_fill(data, stamp, 0, SECTOR);
    assert_int_equal(stamp_matching_bytes(data, stamp, 0, SECTOR), SECTOR);
    assert_int_equal(stamp_matching_bytes(data, stamp, 4 * GIB, SECTOR), 0);
    assert_int_equal(stamp_matching_bytes(data, (struct stamp){stamp.run, 2}, 0, SECTOR), 0);
    assert_int_equal(stamp_matching_bytes(data, (struct stamp){1, 3}, 0, SECTOR), 0);
    assert_int_equal(stamp_matching_bytes(data, (struct stamp){stamp.run, 3, 1}, 0, SECTOR), 0);
}

TEST(any_span_is_a_slice_of_the_whole)
{
    static uint8_t whole[SPAN], part[SPAN + 1];
    struct random random = {1};
    stamp_fill(whole, stamp, TIB, SPAN);
    for (int round = 0; round < 500; round++) {
        const size_t start = random_below(&random, SPAN);
        const size_t length = 1 + random_below(&random, SPAN - start);
        part[length] = 0x5a;
        stamp_fill(part, stamp, TIB + start, length);
        assert_memory_equal(part, whole + start, length);
        assert_int_equal(part[length], 0x5a);
        assert_int_equal(stamp_matching_bytes(part, stamp, TIB + start, length), length);

        const size_t wrong = random_below(&random, length), within = (start + wrong) % SECTOR;
        part[wrong] ^= 0x10;
        assert_int_equal(stamp_matching_bytes(part, stamp, TIB + start, length),
                         wrong > within ? wrong - within : 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_version_is_its_stored_fixture),
        cmocka_unit_test(every_flipped_bit_is_seen),
        cmocka_unit_test(another_run_pass_or_place_does_not_match),
        cmocka_unit_test(any_span_is_a_slice_of_the_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
