/* Address maths against layouts drawn out by row, and trees built from a made-up sysfs. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/map/address_map.h"
#include "drivers/map/throttle.h"
#include "drivers/os/sysfs.h"
#include "drivers/target/device.h"

#include "tests/unit/unit.h"

#define CHUNK (64 * KIB)

/* `picture` has a word for each row, and in it the chunk on each leg; "." is parity or a copy. */
static void assert_layout(const char *level, uint64_t number, const char *picture)
{
    const uint32_t disks = (uint32_t)strcspn(picture, " ");
    struct stripe_layout layout;
    assert_true(layout_of_md(level, number, disks, CHUNK, &layout));
    for (size_t i = 0; picture[i]; i++) {
        if (picture[i] < 'a')
            continue;
        const uint32_t copy = strchr(picture, picture[i]) != picture + i;
        const struct leg_address address =
            layout_locate(&layout, (uint64_t)(picture[i] - 'a') * CHUNK + 100, copy);
        assert_int_equal(address.leg, i % (disks + 1));
        assert_int_equal(address.offset, i / (disks + 1) * CHUNK + 100);
        assert_int_equal(address.run_bytes, CHUNK - 100);
    }
}

TEST(md_layouts_match_their_pictures)
{
    assert_layout("raid0", 0, "abc def");
    assert_layout("raid4", 0, "abc. def.");
    assert_layout("raid5", 0, "abc. de.f g.hi .jkl mno.");
    assert_layout("raid5", 1, ".abc d.ef gh.i jkl. .mno");
    assert_layout("raid5", 2, "abc. ef.d i.gh .jkl mno.");
    assert_layout("raid5", 3, ".abc f.de hi.g jkl. .mno");
    assert_layout("raid6", 0, ".abc. def.. gh..i j..kl ..mno");
    assert_layout("raid6", 2, ".abc. def.. hi..g l..jk ..mno");
    assert_layout("raid10", 0x102, "aabb ccdd");
    assert_layout("raid10", 0x102, "aab bcc");
    assert_layout("raid10", 0x201, "abc def");
    assert_layout("raid10", 0x10201, "abc ... def ...");
}

TEST(unknown_layouts_are_refused)
{
    struct stripe_layout layout;
    assert_false(layout_of_md("raid5", 5, 4, CHUNK, &layout));
    assert_false(layout_of_md("raid6", 2, 2, CHUNK, &layout));
    assert_false(layout_of_md("raid0", 0, 2, 0, &layout));
    assert_false(layout_of_md("raid10", 0, 4, CHUNK, &layout));
    assert_false(layout_of_md("multipath", 0, 2, CHUNK, &layout));
}

TEST(no_two_chunks_share_a_place_far_into_a_large_array)
{
    struct random random = {1};
    for (int trial = 0; trial < 500; trial++) {
        const uint32_t disks = 4 + (uint32_t)random_below(&random, 12);
        struct stripe_layout layout;
        assert_true(layout_of_md(trial % 2 ? "raid5" : "raid6", random_below(&random, 4), disks,
                                 CHUNK, &layout));
        const uint64_t row = random_below(&random, UINT64_C(1) << 40);
        const uint32_t data_legs = disks - layout.parity_legs;
        uint32_t used = 0;
        for (uint32_t i = 0; i < data_legs; i++) {
            const struct leg_address at = layout_locate(&layout, (row * data_legs + i) * CHUNK, 0);
            assert_int_equal(at.offset, row * CHUNK);
            assert_true(at.leg < disks && !(used >> at.leg & 1));
            used |= 1U << at.leg;
        }
    }
}

static const char *in_root(const char *name)
{
    static char path[PATH_MAX];
    text_format(path, sizeof path, "%s/%s", system_root(), name);
    for (char *slash = path + strlen(system_root()); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    return path;
}

static void put(const char *directory, const char *name, const char *content)
{
    char relative[256];
    text_format(relative, sizeof relative, "%s/%s", directory, name);
    FILE *file = fopen(in_root(relative), "w");
    assert_non_null(file);
    fprintf(file, "%s\n", content);
    fclose(file);
}

static void link_to(const char *name, const char *target)
{
    char *absolute = must_copy(in_root(target));
    assert_int_equal(symlink(absolute, in_root(name)), 0);
    free(absolute);
}

static int make_root(void **state)
{
    char path[PATH_MAX];
    (void)state;
    text_format(path, sizeof path, "%s/strata-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    assert_non_null(mkdtemp(path));
    system_root_set(path);
    put("sys/sda", "dev", "8:0");
    put("sys/sda/sda1", "partition", "1");
    put("sys/sdb", "dev", "8:16");
    put("sys/dm-0", "size", "4096");
    put("sys/sda/sda1", "dev", "8:1");
    put("sys/dm-0", "dm/name", "volume");
    link_to("sys/dm-0/slaves/sda1", "sys/sda/sda1");
    link_to("sys/dm-0/slaves/sdb", "sys/sdb");
    link_to("sys/md0/slaves/sda1", "sys/sda/sda1");
    link_to("sys/md0/slaves/sdb", "sys/sdb");
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static struct graph *graph;
static struct address_map last_map;

static void forget(void)
{
    map_free(&last_map);
    graph_free(graph);
    last_map = (struct address_map){0};
    graph = NULL;
}

static int remove_root(void **state)
{
    (void)state;
    forget();
    return nftw(system_root(), remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Good until the next call. */
static struct address_map *describe(const char *name)
{
    static struct device device;
    forget();
    assert_true(sysfs_resolve(system_root(), name, device.sysfs));
    graph = graph_build(&(struct target){.kind = TARGET_DISK, .device = &device}, GRAPH_FULL);
    last_map = map_read(graph->block);
    return &last_map;
}

static bool add_line(struct address_map *map, uint64_t start_sector, uint64_t sectors,
                     const char *type, const char *parameters)
{
    return map_add_dm_line(map, &(struct dm_line){start_sector, sectors, type, parameters}, "");
}

static void assert_address(const struct address_map *map, uint64_t offset, const char *name,
                           uint64_t expected_offset, uint64_t run_bytes)
{
    const struct disk_address at = map_locate(map, offset, 0);
    assert_non_null(at.node);
    assert_string_equal(at.node->name, name);
    assert_int_equal(at.offset, expected_offset);
    assert_int_equal(at.run_bytes, run_bytes);
}

static void make_md(const char *level, const char *first_state, const char *second_kib)
{
    put("sys/md0", "size", "8192");
    put("sys/md0/md", "level", level);
    put("sys/md0/md", "raid_disks", "2");
    put("sys/md0/md", "chunk_size", "65536");
    put("sys/md0/md/rd0", "state", first_state);
    put("sys/md0/md/rd0", "offset", "2048");
    put("sys/md0/md/rd0", "size", "2048");
    put("sys/md0/md/rd1", "state", "in_sync");
    put("sys/md0/md/rd1", "offset", "4096");
    put("sys/md0/md/rd1", "size", second_kib);
    link_to("sys/md0/md/rd0/block", "sys/sda/sda1");
    link_to("sys/md0/md/rd1/block", "sys/sdb");
}

TEST(a_partition_of_an_array_adds_its_start_and_the_data_offset)
{
    make_md("raid0", "in_sync", "2048");
    put("sys/md0/md0p1", "partition", "1");
    put("sys/md0/md0p1", "start", "136");
    put("sys/md0/md0p1", "size", "1000");
    struct address_map *map = describe("sys/md0/md0p1");
    assert_address(map, 0, "sdb", 2 * MIB + 4 * KIB, 60 * KIB);
    assert_address(map, 60 * KIB, "sda1", MIB + CHUNK, CHUNK);
    assert_null(map_locate(map, 4 * MIB, 0).node);
    assert_int_equal(map_chunk_bytes(map), CHUNK);
}

TEST(a_write_mostly_mirror_is_not_read)
{
    make_md("raid1", "in_sync,write_mostly", "2048");
    struct address_map *map = describe("sys/md0");
    assert_address(map, MIB, "sdb", 3 * MIB, 3 * MIB);
    assert_int_equal(map_locate(map, 0, 0).copies, 1);
}

TEST(linear_md_runs_on_into_the_next_member)
{
    make_md("linear", "in_sync", "2048");
    struct address_map *map = describe("sys/md0");
    assert_address(map, 2 * MIB - KIB, "sda1", 3 * MIB - KIB, KIB);
    assert_address(map, 2 * MIB, "sdb", 2 * MIB, 2 * MIB);
}

static void assert_unmapped(const char *why)
{
    struct address_map *map = describe("sys/md0");
    assert_null(map_locate(map, 0, 0).node);
    assert_non_null(strstr(map->unmapped, why));
}

TEST(uneven_degraded_and_reshaping_arrays_have_no_map)
{
    make_md("raid0", "in_sync", "4096");
    assert_unmapped("differ in size");
    put("sys/md0/md", "level", "raid5");
    put("sys/md0/md/rd0", "state", "faulty");
    assert_unmapped("degraded");
    put("sys/md0/md", "reshape_position", "1024");
    assert_unmapped("reshaped");
}

TEST(dm_lines_are_followed)
{
    struct address_map *map = describe("sys/dm-0");
    assert_true(add_line(map, 0, 2048, "linear", "8:16 4096"));
    assert_true(add_line(map, 2048, 1024, "delay", "8:1 8 10 8:16 0 20"));
    assert_true(add_line(map, 3072, 1024, "striped", "2 128 8:1 2048 8:16 0"));
    assert_address(map, MIB - KIB, "sdb", 3 * MIB - KIB, KIB);
    assert_address(map, MIB, "sda1", 4 * KIB, 512 * KIB);
    assert_address(map, 1536 * KIB + 2 * CHUNK, "sda1", MIB + CHUNK, CHUNK);
    assert_address(map, 1536 * KIB + 3 * CHUNK, "sdb", CHUNK, CHUNK);
}

static struct address_map *dm_of(const char *type, const char *table, const char *status)
{
    put("sys/sdb", "size", "4194304");
    struct address_map *map = describe("sys/dm-0");
    assert_true(map_add_dm_line(map, &(struct dm_line){0, 8388608, type, table}, status));
    return map;
}

TEST(a_snapshot_is_read_from_its_origin_or_from_the_used_part_of_its_changes)
{
    struct address_map *map = dm_of("snapshot", "8:1 8:16 P 8", "1048576/4194304 16");
    const struct disk_address changed = map_locate(map, GIB + MIB, 1);
    assert_address(map, GIB + MIB, "sda1", GIB + MIB, 3 * GIB - MIB);
    assert_string_equal(changed.node->name, "sdb");
    assert_int_equal(changed.offset, MIB);
    assert_int_equal(changed.copies, 2);
    assert_false(changed.exact);
}

TEST(a_thin_pool_is_its_data_device)
{
    struct address_map *map = dm_of("thin-pool", "8:1 8:16 128 0 0", "3 10/2048 8192/32768 - rw");
    assert_address(map, MIB, "sdb", MIB, 4 * GIB - MIB);
    assert_true(map_locate(map, 0, 0).exact);
    assert_int_equal(map->used_bytes, 512 * MIB);
}

TEST(standby_and_failed_paths_are_never_read)
{
    static const char *const statuses[] = {
        "2 0 0 0 2 2 E 0 1 2 8:1 A 0 0 1 A 0 1 2 8:16 A 0 0 1 ",
        "2 0 0 0 1 1 A 0 2 0 8:1 F 1 8:16 A 0 ",
    };
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        struct address_map *map = dm_of("multipath", "", statuses[i]);
        assert_address(map, MIB, "sdb", MIB, 4 * GIB - MIB);
        assert_int_equal(map_locate(map, 0, 0).copies, 1);
    }
}

TEST(a_dm_line_that_makes_no_sense_drops_the_whole_map)
{
    static const char *const lines[][2] = {
        {"cache", "8:1 8:16 8:16 64"},
        {"thin", "9:9 0"},
        {"thin-pool", "8:1 8:1 128 0"},
        {"snapshot", "8:1"},
        {"multipath", ""},
        {"linear", ""},
        {"linear", "8:16"},
        {"linear", "9:9 0"},
        {"striped", "0 128"},
        {"striped", "2 0 8:1 0 8:16 0"},
        {"striped", "2 128 8:1 0"},
        {"linear", "8:16 many"},
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct address_map *map = describe("sys/dm-0");
        assert_true(add_line(map, 0, 8, "linear", "8:16 0"));
        assert_false(add_line(map, 8, 8, lines[i][0], lines[i][1]));
        assert_int_equal(map->segment_count, 0);
    }
}

TEST(the_tightest_cgroup_limit_on_the_way_up_counts)
{
    const struct node *partition = describe("sys/sda/sda1")->node;
    put("proc/self", "mounts", "proc /proc proc rw 0 0\nnone /cg cgroup2 rw 0 0");
    put("proc/self", "cgroup", "10::/other\n0::/db/worker");
    put("cg/db/worker", "io.max", "18:0 riops=1\n8:0 rbps=max wbps=max riops=1000 wiops=max");
    put("cg/db", "io.max", "8:0 rbps=10485760 wbps=max riops=max wiops=max");
    assert_near(throttle_find(partition, false, 4 * KIB).floor_ns, 1e6, 0);
    const struct throttle large = throttle_find(partition, false, MIB);
    assert_near(large.floor_ns, 1e8, 0);
    assert_string_equal(large.setting, "rbps=10485760 in /cg/db/io.max");
    assert_near(throttle_find(partition, true, MIB).floor_ns, 0, 0);
}

TEST(so_do_those_of_version_1_and_those_that_have_no_rate)
{
    const struct node *partition = describe("sys/sda/sda1")->node;
    put("proc/self", "mounts", "none /cg cgroup2 rw 0 0\nnone /old cgroup rw,relatime,blkio 0 0");
    put("proc/self", "cgroup", "7:blkio:/db\n0::/db/worker");
    put("old/db", "blkio.throttle.write_iops_device", "18:0 1\n8:0 200");
    put("cg", "io.cost.qos", "8:0 enable=0 ctrl=auto");
    struct throttle found = throttle_find(partition, true, MIB);
    assert_near(found.floor_ns, 5e6, 0);
    assert_string_equal(found.setting, "200 in /old/db/blkio.throttle.write_iops_device");
    assert_false(throttle_find(partition, false, MIB).elastic);
    put("cg/web", "io.latency", "8:0 target=2000");
    found = throttle_find(partition, false, MIB);
    assert_true(found.elastic && found.floor_ns == 0);
    assert_string_equal(found.setting, "target=2000 in /cg/web/io.latency");
    put("cg", "io.cost.qos", "8:0 enable=1 ctrl=auto");
    assert_string_equal(throttle_find(partition, false, MIB).setting,
                        "enable=1 in /cg/io.cost.qos");
}

#define IN_ROOT(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(md_layouts_match_their_pictures),
        cmocka_unit_test(unknown_layouts_are_refused),
        cmocka_unit_test(no_two_chunks_share_a_place_far_into_a_large_array),
        IN_ROOT(a_partition_of_an_array_adds_its_start_and_the_data_offset),
        IN_ROOT(a_write_mostly_mirror_is_not_read),
        IN_ROOT(linear_md_runs_on_into_the_next_member),
        IN_ROOT(uneven_degraded_and_reshaping_arrays_have_no_map),
        IN_ROOT(dm_lines_are_followed),
        IN_ROOT(a_snapshot_is_read_from_its_origin_or_from_the_used_part_of_its_changes),
        IN_ROOT(a_thin_pool_is_its_data_device),
        IN_ROOT(standby_and_failed_paths_are_never_read),
        IN_ROOT(a_dm_line_that_makes_no_sense_drops_the_whole_map),
        IN_ROOT(the_tightest_cgroup_limit_on_the_way_up_counts),
        IN_ROOT(so_do_those_of_version_1_and_those_that_have_no_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
