/* Which disks are one medium, for hardware that the lab lacks. */
#include <stdlib.h>

#include "core/base/text.h"
#include "drivers/graph/paths.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

#define WWID "device/wwid=naa.5000c500a1b2c3d4;"

static void put_disk(const char *route, const char *name, const char *serial, const char *facts)
{
    char directory[200], link[300], page[64] = {0, (char)0x80};
    text_format(directory, sizeof directory, "sys/devices/%s/block/%s", route, name);
    tree_put(directory, "size=1000;device/model=DISK");
    tree_put(directory, facts);
    text_format(page + 4, sizeof page - 4, "%s", serial);
    tree_put_bytes(directory, "device/vpd_pg80", page, sizeof page);
    text_format(link, sizeof link, "%s>%s", name, directory);
    tree_put("sys/block", link);
}

/* Makes sda and sdb on the same kind of route. */
static bool are_one(const char *route, const char *serial_a, const char *facts_a,
                    const char *serial_b, const char *facts_b)
{
    tree_make(NULL);
    put_disk(route, "sda", serial_a, facts_a);
    put_disk(route, "sdb", serial_b, facts_b);
    char disk[PATH_MAX];
    assert_non_null(realpath(tree_path("sys/block", "sda"), disk));
    struct path_table table = {0};
    struct sysfs_list others;
    paths_find_others(&table, disk, &others);
    const size_t count = others.count;
    sysfs_list_free(&others);
    paths_free(&table);
    tree_remove(NULL);
    return count == 1;
}

TEST(all_fields_must_agree)
{
    assert_true(are_one("pci0", "Z1", WWID, "  Z1 ", WWID));
    assert_true(are_one("pci0", "", WWID, "Z1", WWID));
    assert_false(are_one("pci0", "Z1", WWID, "Z2", WWID));
    assert_false(are_one("pci0", "Z1", WWID, "Z1", WWID "size=999"));
    assert_false(are_one("pci0", "Z1", WWID, "Z1", WWID "device/model=OTHER"));
}

TEST(the_volumes_of_a_raid_card_share_its_serial_number)
{
    assert_false(are_one("pci0", "CARD", WWID, "CARD", "device/wwid=naa.5000c500a1b2c3d5"));
    assert_true(are_one("pci0", "OLD-FC-DISK", "", "OLD-FC-DISK", ""));
}

TEST(nothing_is_no_identity)
{
    assert_false(are_one("pci0", "", "", "", ""));
    assert_false(are_one("pci0", "0000", "wwid=eui.0000", "0000", "wwid=eui.0000"));
}

TEST(usb_bridges_that_agree_in_everything_are_still_two_disks)
{
    assert_false(are_one("pci0/usb2/2-1", "0123456789AB", WWID, "0123456789AB", WWID));
}

TEST(namespaces_differ_by_number)
{
    const char *first = "wwid=eui.0100000000000001;device/serial=S1;nsid=1";
    assert_true(are_one("pci0", "", first, "", first));
    assert_false(
        are_one("pci0", "", first, "", "wwid=eui.0100000000000001;device/serial=S1;nsid=2"));
    assert_false(
        are_one("pci0", "", first, "", "wwid=eui.0100000000000001;device/serial=S2;nsid=1"));
}

TEST(on_a_fabric_the_identifier_is_enough)
{
    assert_true(are_one("pci0/host3/rport-3:0-1", "A", WWID, "B", WWID "size=2000"));
    assert_true(are_one("platform/host4/session2", "A", WWID, "A", WWID "size=2000"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_fields_must_agree),
        cmocka_unit_test(the_volumes_of_a_raid_card_share_its_serial_number),
        cmocka_unit_test(nothing_is_no_identity),
        cmocka_unit_test(usb_bridges_that_agree_in_everything_are_still_two_disks),
        cmocka_unit_test(namespaces_differ_by_number),
        cmocka_unit_test(on_a_fabric_the_identifier_is_enough),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
