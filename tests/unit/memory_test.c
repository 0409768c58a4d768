/* What the machine, the cgroups and the rlimits leave, from made-up /proc and /sys. */
#include <sys/resource.h>

#include "core/base/units.h"
#include "drivers/os/os.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

static void assert_room(uint64_t bytes, const char *limit)
{
    const struct memory_room room = os_memory_room();
    assert_int_equal(room.bytes, bytes);
    assert_string_equal(room.limit, limit);
}

static int set_up(void **state)
{
    tree_make(state);
    tree_put("proc", "meminfo=MemTotal: 8388608 kB\nMemFree: 1 kB\nMemAvailable:  1048576 kB");
    return 0;
}

TEST(the_machine_has_what_it_can_reclaim)
{
    assert_room(GIB, "the machine");
    tree_put("proc/spl/kstat/zfs", "arcstats=c_min   4  1073741824\nsize   4  3221225472");
    assert_room(3 * GIB, "the machine");
}

TEST(the_tightest_ancestor_binds_and_its_cache_is_free)
{
    tree_put("proc/self", "cgroup=0::/a/b;mountinfo=1 0 0:9 / /sys/fs/cgroup rw - cgroup2 none rw");
    tree_put("sys/fs/cgroup/a/b", "memory.max=max;memory.current=5");
    assert_room(GIB, "the machine");
    tree_put("sys/fs/cgroup/a", "memory.max=1000000;memory.current=900000;"
                                "memory.stat=anon 1\ninactive_file 300000\nactive_file 50000");
    assert_room(450000, "the cgroup's memory limit");
    tree_put("sys/fs/cgroup/a/b", "memory.high=4");
    assert_room(0, "the cgroup's memory limit");
}

TEST(a_container_sees_its_old_cgroup_as_the_top)
{
    tree_put("proc/self", "cgroup=5:cpu:/x\n4:memory:/docker/1;"
                          "mountinfo=1 0 0:9 /docker/1 /sys/memory rw - cgroup none rw,memory");
    tree_put("sys/memory", "memory.limit_in_bytes=7000;memory.usage_in_bytes=2000");
    assert_room(5000, "the cgroup's memory limit");
}

TEST(address_space_that_is_taken_counts_against_its_limit)
{
    struct rlimit before;
    getrlimit(RLIMIT_AS, &before);
    tree_put("proc/self", "status=VmSize:\t1125899906842620 kB");
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){TIB << 20, before.rlim_max}), 0);
    assert_room(4 * KIB, "ulimit -v");
    setrlimit(RLIMIT_AS, &before);
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tree_remove)
    const struct CMUnitTest tests[] = {
        CASE(the_machine_has_what_it_can_reclaim),
        CASE(the_tightest_ancestor_binds_and_its_cache_is_free),
        CASE(a_container_sees_its_old_cgroup_as_the_top),
        CASE(address_space_that_is_taken_counts_against_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
