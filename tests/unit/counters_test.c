/* The devices under a target and their counters, on made-up sysfs trees. */
#include "core/base/text.h"
#include "drivers/os/sysfs.h"
#include "drivers/target/device.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

#define BLOCK "sys/devices/virtual/block/"

static struct graph *graph;

static int forget(void **state)
{
    graph_free(graph);
    graph = NULL;
    return tree_remove(state);
}

static void mount_on(const char *directory)
{
    static struct device device = {.filesystem = "btrfs"};
    text_format(device.sysfs, sizeof device.sysfs, "%s/%s", system_root(), directory);
    graph = graph_build(&(struct target){.kind = TARGET_FILE, .device = &device}, GRAPH_FULL);
}

/* So many reads of one sector, and as many flushes. */
static void count(const char *directory, int reads)
{
    char stat[80];
    text_format(stat, sizeof stat, "stat=%d 0 %d 0 0 0 0 0 0 0 0 0 0 0 0 %d 0", reads, reads,
                reads);
    tree_put(directory, stat);
}

static struct device_counters now(void)
{
    struct device_counters counters;
    graph_read_counters(graph, &counters);
    return counters;
}

static struct device_counters since(struct device_counters before)
{
    const struct device_counters after = now();
    return counters_since(&before, &after);
}

static void make_pool(void)
{
    tree_put(BLOCK "dm-3", "dm/uuid=LVM-a;slaves/dm-2>" BLOCK "dm-2");
    tree_put(BLOCK "dm-4", "dm/uuid=LVM-b;slaves/dm-2>" BLOCK "dm-2");
    tree_put(BLOCK "dm-2", "dm/uuid=LVM-c-tpool;slaves/dm-0>" BLOCK "dm-0;slaves/sdb>" BLOCK "sdb;"
                           "holders/dm-3>" BLOCK "dm-3;holders/dm-4>" BLOCK "dm-4");
    tree_put(BLOCK "dm-0", "dm/uuid=LVM-d-tmeta;slaves/sda>" BLOCK "sda");
    for (const char *const *name =
             (const char *const[]){BLOCK "dm-3", BLOCK "dm-4", BLOCK "sda", BLOCK "sdb", NULL};
         *name; name++)
        count(*name, 0);
    mount_on(BLOCK "dm-3");
}

TEST(a_pool_s_metadata_is_left_out_and_its_other_volume_is_a_neighbour)
{
    make_pool();
    const struct device_counters before = now();
    count(BLOCK "dm-3", 100);
    count(BLOCK "dm-4", 3);
    count(BLOCK "sda", 1000);
    count(BLOCK "sdb", 40);
    const struct device_counters seen = since(before);
    assert_int_equal(graph->devices.count, 5);
    assert_int_equal(seen.read_ios, 100);
    assert_int_equal(seen.bottom.read_ios, 40);
    assert_int_equal(seen.flushes, 40);
    assert_int_equal(seen.neighbour_bytes, 3 * 512);
}

TEST(dm_with_iostats_off_is_believed_only_if_it_counts)
{
    make_pool();
    tree_put(BLOCK "dm-3", "queue/iostats=0");
    const struct device_counters before = now();
    count(BLOCK "sdb", 40);
    assert_true(since(before).known && since(before).uncounted_top);
    assert_int_equal(since(before).read_ios, 40);
    count(BLOCK "dm-3", 100);
    assert_int_equal(since(before).read_ios, 100);
    count(BLOCK "dm-3", 0);
    tree_put(BLOCK "sdb", "queue/iostats=0");
    assert_false(since(now()).known);
}

TEST(two_partitions_of_one_disk_are_no_neighbours_to_each_other)
{
    tree_put(BLOCK "sda/sda1", "partition=1");
    tree_put(BLOCK "sda/sda2", "partition=2");
    count(BLOCK "sda/sda1", 10);
    count(BLOCK "sda/sda2", 20);
    count(BLOCK "sda", 37);
    tree_put("sys/fs/btrfs/uuid/devices", "sda1>" BLOCK "sda/sda1;sda2>" BLOCK "sda/sda2");
    mount_on(BLOCK "sda/sda1");
    assert_int_equal(now().read_ios, 30);
    assert_int_equal(now().neighbour_bytes, 7 * 512);
}

TEST(a_multipath_nvme_namespace_is_counted_at_its_paths)
{
    const char *head = "sys/devices/virtual/nvme-subsystem/nvme-subsys1/nvme1n2";
    tree_put(head, "queue/iostats=0");
    count(BLOCK "nvme1c1n2", 5);
    count(BLOCK "nvme1c12n2", 6);
    count(BLOCK "nvme1c1n21", 100);
    tree_put("sys/block", "nvme1c1n2>" BLOCK "nvme1c1n2;nvme1c12n2>" BLOCK "nvme1c12n2;"
                          "nvme1c1n21>" BLOCK "nvme1c1n21");
    mount_on(head);
    assert_true(now().known);
    assert_int_equal(now().read_ios, 11);
}

#define IN_TREE(test) cmocka_unit_test_setup_teardown(test, tree_make, forget)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_TREE(a_pool_s_metadata_is_left_out_and_its_other_volume_is_a_neighbour),
        IN_TREE(dm_with_iostats_off_is_believed_only_if_it_counts),
        IN_TREE(two_partitions_of_one_disk_are_no_neighbours_to_each_other),
        IN_TREE(a_multipath_nvme_namespace_is_counted_at_its_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
