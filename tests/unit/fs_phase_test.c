/* How fs judges its phases. */
#include <string.h>

#include "core/base/clock.h"
#include "core/base/units.h"
#include "probes/fs/phase.h"
#include "tests/unit/unit.h"

static struct phase phase;
static struct measurement *const sum = &phase.sum;

/* One second of 10,000 operations, a tenth of it in the kernel, on a device that did nothing. */
static void start(enum phase_kind kind, uint64_t read_bytes, uint64_t write_bytes)
{
    phase = (struct phase){.kind = kind, .noun = "file"};
    sum->trial_count = 1;
    sum->ios = 10000;
    sum->elapsed_ns = NS_PER_S;
    sum->cpu.system_ns = NS_PER_S / 10;
    sum->read_bytes = read_bytes;
    sum->write_bytes = write_bytes;
    sum->device.known = true;
}

static void device_reads(uint64_t ios, uint64_t bytes, uint64_t ms)
{
    phase.input_blocks = bytes / 512;
    sum->device.read_ios = ios;
    sum->device.read_bytes = bytes;
    sum->device.read_ns = ms * NS_PER_MS;
}

static void device_writes(uint64_t ios, uint64_t bytes, uint64_t ms)
{
    sum->device.write_ios = ios;
    sum->device.write_bytes = bytes;
    sum->device.write_ns = ms * NS_PER_MS;
}

#define assert_verdict(name, is_cached, words)                                                     \
    do {                                                                                           \
        const struct phase_verdict verdict = phase_judge(&phase);                                  \
        assert_string_equal(bound_name(verdict.bound), name);                                      \
        assert_int_equal(verdict.flags &QUALITY_CACHED, is_cached);                                \
        assert_non_null(strstr(verdict.reason, words));                                            \
    } while (0)

TEST(writes_that_never_reached_the_device_are_the_caches)
{
    start(PHASE_WRITE, 0, 346 * MIB);
    assert_verdict("cache", true, "moved 0 B for the 346 MiB");
}

TEST(a_read_that_waits_is_the_devices)
{
    start(PHASE_READ, 100 * MIB, 0);
    device_reads(800, 100 * MIB, 900);
    assert_verdict("device", false, "100 MiB/s");
}

TEST(a_mostly_cached_read_can_still_wait_for_the_device)
{
    start(PHASE_READ, 100 * MIB, 0);
    device_reads(100, 30 * MIB, 900);
    assert_verdict("device", true, "which moved 30");
}

TEST(user_time_in_stdio_is_libcs)
{
    start(PHASE_READ, 100 * MIB, 0);
    device_reads(800, 100 * MIB, 900);
    sum->cpu.user_ns = 850 * NS_PER_MS;
    phase.in_stdio = true;
    assert_verdict("cpu", false, "libc");
}

TEST(writes_for_each_file_are_the_filesystems_with_or_without_flushes)
{
    start(PHASE_WRITE, 0, 10 * MIB);
    device_writes(50000, 200 * MIB, 800);
    assert_verdict("filesystem", false, "device writes and 0 flushes for each file");
    sum->flush_ns = NS_PER_MS;
    assert_verdict("filesystem", false, "which asked for");
    sum->device.flushes = 20000;
    assert_verdict("filesystem", false, "flushes for each file");
}

TEST(a_block_for_each_small_file_is_not_extra)
{
    start(PHASE_WRITE, 0, 10 * MIB);
    device_writes(300, 45 * MIB, 800);
    sum->flush_ns = NS_PER_MS;
    assert_verdict("device", false, "device");
}

TEST(others_writes_do_not_pass_for_a_reads)
{
    start(PHASE_READ, 100 * MIB, 0);
    device_writes(800, 100 * MIB, 900);
    assert_verdict("cache", true, "cache");
    assert_true(phase_judge(&phase).flags & QUALITY_BUSY);
}

TEST(nor_do_others_reads)
{
    start(PHASE_READ, 100 * MIB, 0);
    device_reads(800, 100 * MIB, 900);
    phase.input_blocks = 0;
    sum->cpu.system_ns = NS_PER_S;
    assert_verdict("cache", true, "cache");
    assert_true(phase_judge(&phase).flags & QUALITY_BUSY);
}

TEST(waiting_for_something_else_is_inconclusive)
{
    start(PHASE_READ, 100 * MIB, 0);
    device_reads(800, 100 * MIB, 50);
    assert_verdict("inconclusive", false, "neither");
    sum->device = (struct device_counters){0};
    phase.evicted = true;
    assert_verdict("inconclusive", false, "no device counters");
    phase.evict_failed = true;
    assert_verdict("cache", true, "cache");
}

TEST(a_removal_that_sleeps_is_not_the_caches)
{
    start(PHASE_WRITE, 0, 0);
    phase.starved_known = true;
    assert_verdict("inconclusive", false, "neither");
    sum->device.busy_ns = 900 * NS_PER_MS;
    assert_verdict("filesystem", false, "discard");
}

TEST(waiting_for_a_processor_is_not_waiting_for_the_device)
{
    start(PHASE_READ, 100 * MIB, 0);
    device_reads(800, 100 * MIB, 400);
    phase.starved_known = true;
    phase.starved_ns = 890 * NS_PER_MS;
    assert_verdict("cpu", false, "other programs left it");
    assert_true(phase_judge(&phase).flags & QUALITY_CONTENDED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_that_never_reached_the_device_are_the_caches),
        cmocka_unit_test(a_read_that_waits_is_the_devices),
        cmocka_unit_test(a_mostly_cached_read_can_still_wait_for_the_device),
        cmocka_unit_test(user_time_in_stdio_is_libcs),
        cmocka_unit_test(writes_for_each_file_are_the_filesystems_with_or_without_flushes),
        cmocka_unit_test(a_block_for_each_small_file_is_not_extra),
        cmocka_unit_test(others_writes_do_not_pass_for_a_reads),
        cmocka_unit_test(nor_do_others_reads),
        cmocka_unit_test(waiting_for_something_else_is_inconclusive),
        cmocka_unit_test(a_removal_that_sleeps_is_not_the_caches),
        cmocka_unit_test(waiting_for_a_processor_is_not_waiting_for_the_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
