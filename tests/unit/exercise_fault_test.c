/* verify, scan and stress against a simulated disk with planted faults. */
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "probes/stress/mix.h"
#include "probes/verify/passes.h"
#include "tests/sim/flawed.h"

#include "tests/unit/unit.h"

#define SECTOR UINT64_C(512)

static struct flawed disk;
static struct exercise *exercise;
static struct passes passes;
static struct stress_load load;
static struct measurement scanned;
static struct error error;

static int put_away(void **state __attribute__((unused)))
{
    stress_load_free(&load);
    memset(&load, 0, sizeof load);
    if (exercise)
        flawed_free(&disk);
    exercise_free(exercise);
    exercise = NULL;
    return 0;
}

static void begin(uint64_t size_bytes, uint64_t capacity_bytes, uint32_t record_bytes,
                  uint32_t depth, uint64_t seed)
{
    put_away(NULL);
    flawed_init(&disk, size_bytes, capacity_bytes, seed);
    const struct exercise_setup setup = {&disk.sim.context, disk.sim.job, record_bytes, depth,
                                         .threads = 1};
    exercise = exercise_create(&setup);
}

static bool verify(uint64_t first, uint64_t last)
{
    passes = (struct passes){7, last, true, true, first, WALK_WRITE, .offset = 0};
    return passes_run(exercise, &passes, &error);
}

static bool scan_from(uint64_t *offset)
{
    struct range_walk walk = {WALK_SCAN, "", .start = *offset, .count = 1};
    const bool ok = walk_run(exercise, &walk, &scanned, &error);
    *offset = walk.reached;
    return ok;
}

static void scan(void)
{
    uint64_t offset = 0;
    assert_true(scan_from(&offset));
    assert_int_equal(offset, exercise_end(exercise));
    assert_int_equal(exercise->checked_bytes, offset);
}

static bool stress(uint64_t seed, uint64_t time_ms)
{
    load.seed = load.load.run = seed;
    load.time_ns = time_ms * NS_PER_MS;
    load.load.exercise = exercise;
    load.load.limit_bytes = 16 * KIB;
    return stress_load_run(&load, &error);
}

static const struct damage *found(size_t index, enum damage_kind kind, struct flawed_extent extent)
{
    assert_true(index < exercise->ledger.count);
    const struct damage *damage = &exercise->ledger.ranges[index];
    assert_int_equal(damage->kind, kind);
    assert_int_equal(damage->offset, extent.offset);
    assert_int_equal(damage->length, extent.length);
    return damage;
}

static void assert_no_wrong_data(void)
{
    for (enum damage_kind kind = DAMAGE_CORRUPT; kind <= DAMAGE_BLANK; kind++)
        assert_int_equal(exercise->ledger.bytes[kind], 0);
}

TEST(dropped_writes_are_stale_or_blank_and_merge_across_records)
{
    const struct flawed_extent dropped = {MIB - 3 * SECTOR, 300 * KIB};
    begin(2 * MIB, 2 * MIB, 64 * KIB, 8, 1);
    disk.drops_writes = dropped;
    assert_true(verify(1, 2));
    assert_int_equal(exercise->ledger.count, 1);
    found(0, DAMAGE_BLANK, dropped);

    begin(2 * MIB, 2 * MIB, 64 * KIB, 8, 1);
    assert_true(verify(1, 1));
    assert_int_equal(exercise->ledger.count, 0);
    disk.drops_writes = dropped;
    assert_true(verify(2, 2));
    assert_int_equal(exercise->ledger.count, 1);
    assert_int_equal(found(0, DAMAGE_STALE, dropped)->found.generation, 1);
    assert_int_equal(exercise->ledger.ranges[0].reread, REREAD_SAME);
}

TEST(a_bit_that_flips_in_flight_is_laid_to_the_path)
{
    begin(MIB, MIB, 64 * KIB, 1, 1);
    disk.flip_every = 16 + 1 + 5; /* the writes, the flush, the fifth read */
    assert_true(verify(1, 1));
    assert_int_equal(exercise->ledger.count, 1);
    const struct damage *damage = found(0, DAMAGE_CORRUPT, (struct flawed_extent){256 * KIB, 512});
    assert_true(damage->bits == 1 && damage->reread == REREAD_GOOD);
    assert_int_equal(damage->differences[0].expected ^ damage->differences[0].found, 4);
}

TEST(short_and_failed_writes_raise_no_false_alarm)
{
    for (uint64_t seed = 0; seed < 10; seed++) {
        begin(MIB, MIB, 64 * KIB, 8, seed);
        disk.short_every = 3;
        disk.tear_every = 7 + seed;
        disk.unwritable = (struct flawed_extent){seed * 70 * KIB, 5 * SECTOR};
        assert_true(verify(1, 2) && passes_complete(&passes));
        assert_no_wrong_data();
        assert_true(ledger_is_unwritable(&exercise->ledger, disk.unwritable.offset));
    }
}

TEST(wrong_data_is_found_beside_an_unreadable_sector)
{
    begin(MIB, MIB, MIB, 1, 1);
    disk.unreadable[0] = (struct flawed_extent){100 * SECTOR, SECTOR};
    disk.drops_writes = (struct flawed_extent){101 * SECTOR, 2 * SECTOR};
    assert_true(verify(1, 1));
    assert_int_equal(exercise->ledger.count, 2);
    found(0, DAMAGE_BLANK, disk.drops_writes);
    found(1, DAMAGE_UNREADABLE, disk.unreadable[0]);
}

TEST(a_wrapping_disk_gives_its_real_capacity)
{
    const uint64_t capacities[] = {64 * KIB, MIB, 1500 * KIB + SECTOR, 3 * MIB, 4 * MIB};
    for (size_t i = 0; i < COUNT_OF(capacities); i++) {
        begin(4 * MIB, capacities[i], 128 * KIB, 4, i);
        assert_true(verify(1, 1));
        assert_int_equal(ledger_wrap_bytes(&exercise->ledger, 4 * MIB), capacities[i] % (4 * MIB));
    }
}

TEST(errors_are_narrowed_to_their_sectors)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct random random = {seed};
        begin(4 * MIB, 0, 256 * KIB, 1 + seed % 8, seed);
        uint64_t at = seed % 2 * random_below(&random, 100) * SECTOR;
        for (size_t i = 0; i < FLAWED_EXTENTS_MAX; i++) {
            disk.unreadable[i] =
                (struct flawed_extent){at, (1 + random_below(&random, 30)) * SECTOR};
            at += disk.unreadable[i].length + (1 + random_below(&random, i % 2 ? 3 : 900)) * SECTOR;
        }
        scan();
        assert_int_equal(exercise->ledger.count, FLAWED_EXTENTS_MAX);
        for (size_t i = 0; i < FLAWED_EXTENTS_MAX; i++)
            assert_int_equal(found(i, DAMAGE_UNREADABLE, disk.unreadable[i])->presumed_bytes, 0);
    }
}

TEST(a_dead_region_of_20_tb_is_crossed_in_few_failures_and_has_exact_ends)
{
    const uint64_t size = 20 * TIB;
    for (uint64_t good_tail = 0; good_tail <= 9 * MIB; good_tail += 4 * MIB + SECTOR) {
        begin(size, 0, MIB, 4, 1);
        disk.unreadable[0] = (struct flawed_extent){5 * MIB + SECTOR, size - 5 * MIB - SECTOR};
        disk.unreadable[0].length -= good_tail;
        scan();
        assert_int_equal(exercise->ledger.count, 1);
        assert_true(found(0, DAMAGE_UNREADABLE, disk.unreadable[0])->presumed_bytes > 19 * TIB);
        assert_in_range(disk.failures, 1, 200);
    }
}

TEST(every_sector_finds_an_island_in_a_dead_region)
{
    begin(2 * MIB, 0, 64 * KIB, 1, 1);
    exercise->setup.every_sector = true;
    disk.unreadable[0] = (struct flawed_extent){8 * KIB, 1000 * SECTOR};
    disk.unreadable[1] = (struct flawed_extent){8 * KIB + 1001 * SECTOR, 1000 * SECTOR};
    scan();
    found(0, DAMAGE_UNREADABLE, disk.unreadable[0]);
    found(1, DAMAGE_UNREADABLE, disk.unreadable[1]);
}

TEST(a_read_that_fails_once_is_reported_as_such)
{
    begin(MIB, 0, 128 * KIB, 1, 1);
    disk.requests = 97;
    disk.fail_read_every = 100;
    scan();
    assert_int_equal(exercise->ledger.count, 1);
    assert_int_equal(
        found(0, DAMAGE_UNREADABLE, (struct flawed_extent){256 * KIB, 128 * KIB})->reread,
        REREAD_GOOD);
}

TEST(a_disk_that_goes_offline_is_not_called_unreadable)
{
    begin(64 * MIB, 0, 64 * KIB, 4, 1);
    disk.unreadable[0] = (struct flawed_extent){MIB, SECTOR};
    disk.offline_after = 500;
    uint64_t offset = 0;
    assert_false(scan_from(&offset));
    assert_string_equal(error.code, "vanished");
    assert_int_equal(exercise->ledger.count, 1);
    assert_in_range(offset, 16 * MIB, 500 * 64 * KIB);
}

TEST(resuming_after_each_error_finds_them_all)
{
    begin(2 * MIB, 0, 256 * KIB, 4, 1);
    for (size_t i = 0; i < FLAWED_EXTENTS_MAX; i++)
        disk.unreadable[i] = (struct flawed_extent){(i * 200 + 1) * SECTOR, 2 * SECTOR};
    uint64_t offset = 0;
    for (size_t i = 0; i < FLAWED_EXTENTS_MAX; i++) {
        exercise->setup.max_errors = i + 1;
        assert_true(scan_from(&offset));
        assert_int_equal(exercise->ledger.count, i + 1);
        found(i, DAMAGE_UNREADABLE, disk.unreadable[i]);
    }
}

TEST(a_slow_region_is_found)
{
    begin(64 * MIB, 0, MIB, 1, 1);
    disk.slow = (struct flawed_extent){10 * MIB, 3 * MIB};
    scan();
    struct slow_region region;
    size_t zone = 0;
    assert_true(surface_next_slow(&exercise->surface, 20 * NS_PER_MS, &zone, &region));
    assert_true(region.offset == 10 * MIB && region.length == 3 * MIB);
    assert_near(region.worst_ns, 300 * NS_PER_MS, 0.01);
    assert_false(surface_next_slow(&exercise->surface, 20 * NS_PER_MS, &zone, &region));
}

TEST(stress_is_varied_keeps_to_its_range_and_never_overlaps)
{
    begin(2 * MIB, 2 * MIB, 32 * KIB, 64, 1);
    exercise->setup.job.offset = 512 * KIB;
    exercise->setup.job.length = MIB;
    assert_true(stress(3, 1500) && load.load.complete);
    assert_int_equal(exercise->ledger.count, 0);
    assert_int_equal(disk.overlaps, 0);
    assert_true(disk.lowest == 512 * KIB && disk.highest == 1536 * KIB);
    assert_true(disk.flushes > 10 && disk.unaligned > disk.requests / 2);
    assert_true(disk.longest == 32 * KIB && load.load.counts.over_limit > 100);
    assert_true(disk.longest_lull_ns > 5 * NS_PER_MS);
    assert_int_equal(load.load.counts.reads + load.load.counts.writes + load.load.counts.flushes +
                         1,
                     disk.requests);
    assert_int_equal(load.load.sweep.bytes, MIB);
}

TEST(stress_raises_no_false_alarm_after_short_or_failed_writes)
{
    for (uint64_t seed = 0; seed < 8; seed++) {
        begin(MIB, MIB, 32 * KIB, 64, seed);
        disk.short_every = 5;
        disk.tear_every = 101;
        assert_true(stress(seed, 400)); /* one shallow phase may meet no tear */
        assert_true(disk.failures > 0 && load.load.counts.reads > 0);
        assert_no_wrong_data();
    }
}

TEST(stress_finds_a_dropped_write_and_tells_its_history)
{
    begin(MIB, MIB, 32 * KIB, 16, 1);
    exercise->setup.max_errors = 1;
    disk.drops_writes = (struct flawed_extent){777 * SECTOR, SECTOR};
    assert_true(stress(1, 1000));
    found(0, DAMAGE_BLANK, disk.drops_writes);
    const struct incident *incident = &load.load.history.incidents[0];
    assert_int_equal(incident->offset, 777 * SECTOR);
    bool has_the_write = false;
    for (const struct past_request *at = incident->events; at < incident->events + incident->count;
         at++)
        has_the_write |= at->action.op == OP_WRITE && at->write == incident->expected_write;
    assert_true(has_the_write);
}

/* With one sector and one slot, the buffer always held the right answer before the read. */
TEST(stress_finds_a_read_that_moves_nothing)
{
    begin(SECTOR, SECTOR, SECTOR, 1, 1);
    disk.idle_read_every = 5;
    assert_true(stress(1, 100));
    assert_int_equal(found(0, DAMAGE_CORRUPT, (struct flawed_extent){0, SECTOR})->reread,
                     REREAD_GOOD);
}

#define CASE(name) cmocka_unit_test_teardown(name, put_away)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(dropped_writes_are_stale_or_blank_and_merge_across_records),
        CASE(a_bit_that_flips_in_flight_is_laid_to_the_path),
        CASE(short_and_failed_writes_raise_no_false_alarm),
        CASE(wrong_data_is_found_beside_an_unreadable_sector),
        CASE(a_wrapping_disk_gives_its_real_capacity),
        CASE(errors_are_narrowed_to_their_sectors),
        CASE(a_dead_region_of_20_tb_is_crossed_in_few_failures_and_has_exact_ends),
        CASE(every_sector_finds_an_island_in_a_dead_region),
        CASE(a_read_that_fails_once_is_reported_as_such),
        CASE(a_disk_that_goes_offline_is_not_called_unreadable),
        CASE(resuming_after_each_error_finds_them_all),
        CASE(a_slow_region_is_found),
        CASE(stress_is_varied_keeps_to_its_range_and_never_overlaps),
        CASE(stress_raises_no_false_alarm_after_short_or_failed_writes),
        CASE(stress_finds_a_dropped_write_and_tells_its_history),
        CASE(stress_finds_a_read_that_moves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
