/* Naming an array's disks: what the system says of them, and which of them served some reads. */
#include "core/base/clock.h"
#include "core/base/memory.h"
#include "drivers/sysfs.h"
#include "probes/raid/disks.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

static const struct array_disks four = {.count = 4};

TEST(reads_name_a_disk_or_a_mirror_even_during_a_rebuild)
{
    assert_int_equal(disks_that_served(&four, &(struct disk_reads){.of = {0, 0, 80, 1}}, 80), 4);
    assert_int_equal(disks_that_served(&four, &(struct disk_reads){.of = {45, 35, 0, 0}}, 80), 3);
    struct array_disks rebuilding = four;
    rebuilding.at[1].state = MEMBER_REBUILDING;
    assert_int_equal(
        disks_that_served(&rebuilding, &(struct disk_reads){.of = {300, 0, 303, 381}}, 80), 8);
}

TEST(other_traffic_or_absent_counters_name_no_disk)
{
    static const struct disk_reads doubtful[] = {
        {.of = {0}}, {.of = {0, 70, 80, 0}}, {.of = {0, 15, 80, 0}}, {.of = {20, 20, 20, 20}}};
    for (size_t i = 0; i < COUNT_OF(doubtful); i++)
        assert_int_equal(disks_that_served(&four, &doubtful[i], 80), 0);
}

TEST(a_disk_is_slow_only_if_it_is_in_every_round)
{
    struct disk_reads rounds[LATENCY_ROUNDS];
    for (size_t i = 0; i < LATENCY_ROUNDS; i++)
        rounds[i] = (struct disk_reads){
            {20, 20, 20, 20}, {100 * NS_PER_MS, 110 * NS_PER_MS, 120 * NS_PER_MS, 300 * NS_PER_MS}};
    rounds[1].ns[0] = 5 * NS_PER_S; /* one stall */
    struct disk_latencies latencies = disks_compare(&four, rounds);
    assert_true(latencies.known);
    assert_int_equal(latencies.slow, 8);
    assert_near(latencies.read_ns[3], 15e6, 0);

    const struct array_disks mirror = {.count = 2};
    for (size_t i = 0; i < LATENCY_ROUNDS; i++)
        rounds[i] = (struct disk_reads){{20, 20}, {100 * NS_PER_MS, 300 * NS_PER_MS}};
    assert_int_equal(disks_compare(&mirror, rounds).slow, 2);
    for (size_t i = 0; i < LATENCY_ROUNDS; i++)
        rounds[i] = (struct disk_reads){{40, 0}, {200 * NS_PER_MS, 0}};
    latencies = disks_compare(&mirror, rounds);
    assert_false(latencies.known);
    assert_int_equal(latencies.slow, 0);
}

TEST(serial_number_and_bay_come_from_sysfs)
{
    static const char page[] = "\0\x80\0\x0a  Z1X2 Y3 ";
    tree_put_bytes("sys/sdq", "device/vpd_pg80", page, sizeof page - 1);
    tree_put("sys/expander/enclosure/0:0:9:0/Slot 07", "status=OK");
    tree_put("sys/sdq/device", "enclosure_device:Slot 07>sys/expander/enclosure/0:0:9:0/Slot 07");
    const struct array_disk disk = {
        .node = "/dev/sdq", .identity = disk_identify(tree_path("sys", "sdq")), .slot = 3};
    struct text name = {0};
    array_disk_name(&name, &disk);
    assert_string_equal(text_string(&name),
                        "/dev/sdq (slot 3, enclosure bay Slot 07, serial Z1X2 Y3)");
    text_free(&name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_name_a_disk_or_a_mirror_even_during_a_rebuild),
        cmocka_unit_test(other_traffic_or_absent_counters_name_no_disk),
        cmocka_unit_test(a_disk_is_slow_only_if_it_is_in_every_round),
        cmocka_unit_test_setup_teardown(serial_number_and_bay_come_from_sysfs, tree_make,
                                        tree_remove),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
