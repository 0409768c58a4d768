/* The stack description, on made-up sysfs trees: hardware and faults that the lab cannot offer. */
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "drivers/stack.h"
#include "drivers/sysfs.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

#define BRIDGE "sys/devices/pci0000:00/0000:00:01.0"
#define CARD BRIDGE "/0000:01:00.0"
#define PORT CARD "/ata3"
#define DRIVE PORT "/host2/target2:0:0/2:0:0:0"
#define SDA DRIVE "/block/sda"
#define VIRTUAL "sys/devices/virtual/block"

static struct device device;

static int forget_device(void **state)
{
    json_decref(device.stack);
    json_decref(device.facts);
    device = (struct device){0};
    return tree_remove(state);
}

static void describe(const char *directory)
{
    struct target target = {.kind = *device.filesystem ? TARGET_FILE : TARGET_DISK};
    target.device = &device;
    device.model[0] = device.controller_driver[0] = '\0';
    text_format(device.sysfs, sizeof device.sysfs, "%s/%s", system_root(), directory);
    stack_describe(&target);
}

static void assert_tree(const char *expected)
{
    struct text tree = {0};
    for (size_t i = 0; i < json_array_size(device.stack); i++) {
        const json_t *entry = json_array_get(device.stack, i);
        text_add(&tree, "%s%g:%s:%s", i ? " " : "", json_get_number(entry, "depth"),
                 json_get_text(entry, "kind"), json_get_text(entry, "name"));
    }
    assert_string_equal(text_string(&tree), expected);
    text_free(&tree);
}

static const json_t *layer(size_t index)
{
    return json_array_get(device.stack, index);
}

/* There is just one, with these words; or none, for NULL. */
static void assert_slowdown(const char *words)
{
    const json_t *slowdowns = json_object_get(device.facts, "slowdowns");
    const char *first = json_string_value(json_array_get(slowdowns, 0));
    if (json_array_size(slowdowns) != (words ? 1 : 0) || (words && !strstr(first, words)))
        fail_msg("slowdowns are %s", json_dumps(slowdowns, 0));
}

static void make_card(const char *driver_link)
{
    tree_put(BRIDGE,
             "class=0x060400;subsystem_vendor=0x0;max_link_speed=8.0 GT/s PCIe;max_link_width=4");
    tree_put(CARD, "class=0x010601;vendor=0x1b21;device=0x0612;subsystem_vendor=0x0;numa_node=-1;"
                   "current_link_speed=8.0 GT/s PCIe;current_link_width=4;"
                   "max_link_speed=8.0 GT/s PCIe;max_link_width=4");
    tree_put(CARD, driver_link);
}

static void make_sata_disk(void)
{
    make_card("driver>sys/bus/pci/drivers/ahci");
    tree_put(PORT, "link3/ata_link/link3/sata_spd=6.0 Gbps;host2/scsi_host/host2/can_queue=32");
    tree_put(DRIVE,
             "driver>sys/bus/scsi/drivers/sd;vendor=ATA     ;model=A NAME THAT IS C;rev=WARE;"
             "queue_depth=32;state=running");
    tree_put(SDA,
             "device>" DRIVE ";size=15628053168;queue/logical_block_size=512;"
             "queue/physical_block_size=4096;queue/rotational=1;queue/scheduler=none [bfq] kyber;"
             "queue/write_cache=write back;queue/max_sectors_kb=1280;queue/max_hw_sectors_kb=32767;"
             "sda1/partition=1;sda1/start=2048;sda1/size=4096");

    uint8_t page[572] = {0, 0x89};
    const char names[] = "FIRMWAREA NAME THAT IS CUT SHORT                ";
    for (size_t i = 0; i < sizeof names - 1; i++)
        page[60 + 46 + (i ^ 1)] = (uint8_t)names[i];
    page[60 + 2 * 76] = 0x0e;
    tree_put_bytes(DRIVE, "vpd_pg89", page, sizeof page);
    tree_put_bytes(DRIVE, "vpd_pgb1", (uint8_t[]){0, 0xb1, 0, 60, 7200 >> 8, 7200 & 0xff}, 6);
}

TEST(a_healthy_sata_disk)
{
    make_sata_disk();
    describe(SDA "/sda1");
    assert_tree("0:partition:sda1 1:disk:sda 2:driver:ahci 3:pci:0000:01:00.0");
    assert_string_equal(device.model, "A NAME THAT IS CUT SHORT");
    assert_string_equal(device.controller_driver, "ahci");
    assert_string_equal(json_get_text(layer(1), "firmware"), "FIRMWARE");
    assert_string_equal(json_get_text(layer(1), "scheduler"), "bfq");
    assert_near(json_get_number(layer(1), "size_bytes"), 8001563222016, 0);
    assert_near(json_get_number(layer(1), "rpm"), 7200, 0);
    assert_near(json_get_number(layer(1), "link_gbps"), 6, 0);
    assert_string_equal(json_get_text(layer(3), "summary"),
                        "SATA controller 1b21:0612, PCIe 8 GT/s x4");
    assert_null(json_object_get(layer(3), "numa_node"));
    assert_slowdown(NULL);
}

TEST(each_fault_is_named_alone)
{
    static const struct {
        const char *directory, *fault, *cure, *words;
    } faults[] = {
        {PORT "/link3/ata_link/link3", "sata_spd=1.5 Gbps", "sata_spd=6.0 Gbps",
         "SATA link of sda runs at 1.5 Gb/s, though the drive can do 6"},
        {CARD, "current_link_width=1", "current_link_width=4", "its slot allows more"},
        {CARD, "max_link_speed=16.0 GT/s PCIe", "max_link_speed=8.0 GT/s PCIe",
         "can do 16 GT/s x4: its slot allows no more"},
        {DRIVE, "queue_depth=1", "queue_depth=32", "Queueing is off on sda"},
        {SDA, "sda1/start=63", "sda1/start=2048", "sda1 is misaligned"},
        {SDA, "alignment_offset=3584", "sda1/start=63", "sda1 is misaligned"},
        {SDA, "queue/max_sectors_kb=64", "queue/optimal_io_size=65536",
         "splits requests at 64 KiB"},
        {SDA, "queue/write_cache=write through", "queue/write_cache=write back", "cache of sda"},
    };
    make_sata_disk();
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        tree_put(faults[i].directory, faults[i].fault);
        describe(SDA "/sda1");
        assert_slowdown(faults[i].words);
        tree_put(faults[i].directory, faults[i].cure);
        describe(SDA "/sda1");
        assert_slowdown(NULL);
    }
}

TEST(a_filesystem_on_a_volume_on_an_array)
{
    make_sata_disk();
    tree_put(VIRTUAL, "dm-0/dm/name=vg-home;dm-0/dm/uuid=LVM-abc;dm-0/slaves/md0>" VIRTUAL "/md0;"
                      "loop3/loop/backing_file=/images/a");
    tree_put(VIRTUAL "/md0",
             "md/level=raid5;md/raid_disks=3 (2);md/chunk_size=65536;md/degraded=0;"
             "md/sync_action=idle;slaves/sda1>" SDA "/sda1;slaves/loop3>" VIRTUAL "/loop3");
    strcpy(device.filesystem, "ext4");
    strcpy(device.mount_options, "rw,async,nosync");
    describe(VIRTUAL "/dm-0");
    assert_tree("0:filesystem:ext4 1:dm:dm-0 2:md:md0 3:loop:loop3 3:partition:sda1 4:disk:sda "
                "5:driver:ahci 6:pci:0000:01:00.0");
    assert_string_equal(device.controller_driver, "loop+ahci");
    assert_string_equal(json_get_text(layer(1), "purpose"), "LVM volume");
    assert_near(json_get_number(layer(2), "members"), 3, 0);
    assert_slowdown(NULL);

    tree_put(VIRTUAL "/md0", "md/degraded=1");
    describe(VIRTUAL "/dm-0");
    assert_slowdown("md0 is degraded");
    tree_put(VIRTUAL "/md0", "md/degraded=0;md/sync_action=recover");
    describe(VIRTUAL "/dm-0");
    assert_slowdown("md0 is rebuilding");
    strcpy(device.mount_options, "rw,sync");
    describe(SDA);
    assert_slowdown("mounted with sync");
}

TEST(btrfs_shows_all_its_devices)
{
    tree_put("proc", "devices=Character devices:\n252 other\n\nBlock devices:\n  7 loop\n252 zram");
    tree_put(VIRTUAL, "zram0/dev=252:0;zram1/dev=252:1");
    tree_put("sys/fs/btrfs/uuid/devices", "zram0>" VIRTUAL "/zram0;zram1>" VIRTUAL "/zram1");
    strcpy(device.filesystem, "btrfs");
    describe(VIRTUAL "/zram1");
    assert_tree("0:filesystem:btrfs 1:disk:zram0 2:driver:zram 1:disk:zram1 2:driver:zram");
}

#define SUBSYSTEM "sys/devices/virtual/nvme-subsystem/nvme-subsys0"

TEST(multipath_nvme_leads_to_its_controller)
{
    make_card("driver>sys/bus/pci/drivers/nvme");
    tree_put(CARD, "nvme/nvme0/transport=pcie");
    tree_put(SUBSYSTEM, "model=Fast One  ;firmware_rev=1.0;nvme0>" CARD "/nvme/nvme0;"
                        "nvme0n1/device>" SUBSYSTEM);
    describe(SUBSYSTEM "/nvme0n1");
    assert_tree("0:disk:nvme0n1 1:driver:nvme 2:pci:0000:01:00.0");
    assert_string_equal(device.model, "Fast One");
}

#define STICK CARD "/usb1/1-2"
#define STICK_DRIVE STICK "/1-2:1.0/host6/target6:0:0/6:0:0:0"

TEST(a_usb_2_link)
{
    make_card("driver>sys/bus/pci/drivers/xhci_hcd");
    tree_put(STICK, "idVendor=0781;speed=480;1-2:1.0/driver>sys/bus/usb/drivers/uas");
    tree_put(STICK_DRIVE, "vendor=Maker;model=Stick;block/sdb/device>" STICK_DRIVE);
    describe(STICK_DRIVE "/block/sdb");
    assert_string_equal(device.controller_driver, "uas");
    assert_string_equal(device.model, "Maker Stick");
    assert_slowdown("480 Mb/s");
}

#define ISCSI_HOST "sys/devices/platform/host7"

TEST(an_iscsi_disk_has_a_driver_and_no_card)
{
    tree_put(ISCSI_HOST,
             "scsi_host/host7/proc_name=iscsi_tcp;lun/block/sdc/device>" ISCSI_HOST "/lun");
    describe(ISCSI_HOST "/lun/block/sdc");
    assert_tree("0:disk:sdc 1:driver:iscsi_tcp");
}

TEST(a_cycle_ends)
{
    tree_put(VIRTUAL, "dm-0/dm/name=a;dm-0/slaves/dm-1>" VIRTUAL "/dm-1;"
                      "dm-1/dm/name=b;dm-1/slaves/dm-0>" VIRTUAL "/dm-0");
    describe(VIRTUAL "/dm-0");
    assert_tree("0:dm:dm-0 1:dm:dm-1");
}

TEST(nonsense_attributes_still_give_valid_json)
{
    static const char *const files[] = {
        DRIVE "/vpd_pg89", DRIVE "/vpd_pgb1",          DRIVE "/model",
        DRIVE "/state",    DRIVE "/queue_depth",       SDA "/size",
        SDA "/sda1/start", SDA "/queue/scheduler",     SDA "/queue/physical_block_size",
        CARD "/class",     CARD "/current_link_speed", PORT "/link3/ata_link/link3/sata_spd",
    };
    static const char alphabet[] = "0099[]-. nanix%\x89\xb1\xff\x1b";
    struct random random = {5};
    make_sata_disk();
    for (int trial = 0; trial < 300; trial++) {
        char bytes[700];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = alphabet[random_below(&random, sizeof alphabet)];
        const size_t length = (size_t)random_below(&random, trial % 2 ? 24 : sizeof bytes);
        tree_put_bytes(".", files[random_below(&random, COUNT_OF(files))], bytes, length);
        describe(SDA "/sda1");
        assert_tree("0:partition:sda1 1:disk:sda 2:driver:ahci 3:pci:0000:01:00.0");
        char *saved = json_dumps(device.stack, 0);
        assert_non_null(saved);
        free(saved);
    }
}

#define FIXTURE_TEST(name) cmocka_unit_test_setup_teardown(name, tree_make, forget_device)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_healthy_sata_disk),
        FIXTURE_TEST(each_fault_is_named_alone),
        FIXTURE_TEST(a_filesystem_on_a_volume_on_an_array),
        FIXTURE_TEST(btrfs_shows_all_its_devices),
        FIXTURE_TEST(multipath_nvme_leads_to_its_controller),
        FIXTURE_TEST(a_usb_2_link),
        FIXTURE_TEST(an_iscsi_disk_has_a_driver_and_no_card),
        FIXTURE_TEST(a_cycle_ends),
        FIXTURE_TEST(nonsense_attributes_still_give_valid_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
