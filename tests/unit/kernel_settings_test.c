#include "drivers/os/linux/kernel_settings.h"

#include <stdlib.h>

#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

static void assert_settings(const char *expected)
{
    json_t *settings = kernel_settings();
    char *found = json_dumps(settings, JSON_COMPACT | JSON_SORT_KEYS);
    assert_string_equal(found, expected);
    free(found);
    json_decref(settings);
}

TEST(only_boot_options_that_bear_on_speed_are_kept)
{
    tree_put("proc", "sys/vm/dirty_ratio=20;cmdline=root=/dev/sda1  netroot=iscsi:me:secret@host "
                     "iommu=on iommu=pt nosmt pci=a=b -- idle=poll");
    assert_settings(
        "{\"iommu\":\"pt\",\"nosmt\":\"on\",\"pci\":\"a=b\",\"vm.dirty_ratio\":\"20\"}");
}

TEST(without_proc_and_sys_there_are_none)
{
    assert_settings("{}");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, tree_make, tree_remove)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(only_boot_options_that_bear_on_speed_are_kept),
        CASE(without_proc_and_sys_there_are_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
