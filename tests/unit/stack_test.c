/* The stack description, on made-up sysfs trees: hardware and faults that the lab cannot offer. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "drivers/graph/changes.h"
#include "drivers/os/sysfs.h"
#include "drivers/target/device.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

#define BRIDGE "sys/devices/pci0000:00/0000:00:01.0"
#define CARD BRIDGE "/0000:01:00.0"
#define PORT CARD "/ata3"
#define DRIVE PORT "/host2/target2:0:0/2:0:0:0"
#define ATA_DEVICE PORT "/link3/dev3.0/ata_device/dev3.0"
#define SDA DRIVE "/block/sda"
#define VIRTUAL "sys/devices/virtual/block"

static struct device device;
static json_t *stack;

static int forget_device(void **state)
{
    graph_free(device.graph);
    json_decref(stack);
    json_decref(device.facts);
    device = (struct device){0};
    stack = NULL;
    return tree_remove(state);
}

static void describe(const char *directory)
{
    struct target target = {.kind = *device.filesystem ? TARGET_FILE : TARGET_DISK};
    target.device = &device;
    device.model[0] = device.controller_driver[0] = '\0';
    text_format(device.sysfs, sizeof device.sysfs, "%s/%s", system_root(), directory);
    graph_free(device.graph);
    json_decref(stack);
    json_decref(device.facts);
    device.facts = json_object();
    target_add_graph(&target);
    stack = graph_to_json(device.graph);
}

static void assert_tree(const char *expected)
{
    struct text tree = {0};
    for (size_t i = 0; i < json_array_size(stack); i++) {
        const json_t *entry = json_array_get(stack, i);
        text_add(&tree, "%s%g:%s:%s", i ? " " : "", json_get_number(entry, "depth"),
                 json_get_text(entry, "kind"), json_get_text(entry, "name"));
    }
    assert_string_equal(text_string(&tree), expected);
    text_free(&tree);
}

static const json_t *layer(size_t index)
{
    return json_array_get(stack, index);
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
             "queue_depth=32;state=running;scsi_disk/2:0:0:0/cache_type=write back");
    tree_put(ATA_DEVICE, "xfer_mode=XFER_UDMA_6;spdn_cnt=0;ering=[ 1.2]Unknown");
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
    page[60 + 2 * 49 + 1] = 1;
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
        {DRIVE "/scsi_disk/2:0:0:0", "cache_type=write through", "cache_type=write back",
         "cache of sda"},
        {SDA, "queue/read_ahead_kb=0", "queue/read_ahead_kb=128", "Read-ahead is off on sda"},
        {SDA, "queue/read_ahead_kb=16", "queue/read_ahead_kb=64", "(read_ahead_kb=16)"},
        {ATA_DEVICE, "xfer_mode=XFER_PIO_4", "xfer_mode=XFER_UDMA_2", "mode of sda is PIO4"},
        {ATA_DEVICE, "spdn_cnt=1", "spdn_cnt=0", "to UDMA/33 after errors"},
        {ATA_DEVICE, "ering=[ 1.2]BusError\n[ 3.4]DeviceError, BusError\n[ 5.6]MediaError",
         "ering=[ 1.2]BusError\n[ 3.4]HostBusError", "has had 2 errors"},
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

#define HOST CARD "/host4"
#define SAS_PORT HOST "/port-4:0"
#define SAS_DRIVE SAS_PORT "/end_device-4:0/target4:0:0/4:0:0:0"
#define SAS_PHY HOST "/phy-4:0/sas_phy/phy-4:0"

TEST(a_sas_disk_has_error_counts_and_a_controller_with_a_name)
{
    make_card("driver>sys/bus/pci/drivers/mpt3sas");
    tree_put("sys/module/mpt3sas", "version=43.1;parameters/max_queue_depth=-1");
    tree_put(HOST, "scsi_host/host4/board_name=SAS9300-8i;scsi_host/host4/version_fw=16.00.10.00");
    tree_put(SAS_PHY, "negotiated_linkrate=12.0 Gbit;maximum_linkrate_hw=12.0 Gbit;"
                      "invalid_dword_count=12;running_disparity_error_count=11;"
                      "loss_of_dword_sync_count=2;phy_reset_problem_count=0");
    tree_put(SAS_PORT, "phy-4:0>" HOST "/phy-4:0");
    tree_put(SAS_DRIVE, "block/sdb/device>" SAS_DRIVE ";block/sdb/queue/rotational=0;"
                        "scsi_disk/4:0:0:0/cache_type=write through");
    describe(SAS_DRIVE "/block/sdb");
    assert_slowdown(NULL); /* such flash has capacitors */
    assert_int_equal(device.graph->block->link.errors, 25);
    assert_near(device.graph->block->link.bytes_per_s, 1.2e9, 0);
    assert_string_equal(device.graph->block->controller.model, "SAS9300-8i");
    assert_string_equal(json_get_text(layer(1), "controller_firmware"), "16.00.10.00");

    tree_put(SAS_PHY, "invalid_dword_count=5000");
    describe(SAS_DRIVE "/block/sdb");
    assert_slowdown("has had 5,013 errors");
    tree_put(SAS_PHY, "invalid_dword_count=0");
    tree_put(SAS_DRIVE, "block/sdb/queue/rotational=1");
    describe(SAS_DRIVE "/block/sdb");
    assert_slowdown("write cache of sdb is off");
    tree_put(CARD, "class=0x010400");
    describe(SAS_DRIVE "/block/sdb");
    assert_slowdown(NULL); /* a RAID card has a battery */
}

#define SPI_DRIVE HOST "/target4:0:1/4:0:1:0"
#define SPI_LINK HOST "/target4:0:1/spi_transport/target4:0:1"

TEST(a_parallel_scsi_bus_below_its_best)
{
    static const char *const faults[][2] = {
        {"width=0", "runs narrow, 6.25 ns, though its controller can do wide, 6.25 ns"},
        {"period=50", "runs wide, 50 ns"},
        {"offset=0", "runs wide, asynchronous"},
        {"offset=127", NULL}};
    tree_put(SPI_DRIVE, "block/sdb/device>" SPI_DRIVE);
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        tree_put(SPI_LINK,
                 "width=1;max_width=1;offset=8;max_offset=127;period=6.25;min_period=6.25");
        tree_put(SPI_LINK, faults[i][0]);
        describe(SPI_DRIVE "/block/sdb");
        assert_slowdown(faults[i][1]);
    }
    assert_near(device.graph->block->link.bytes_per_s, 320e6, 0);
    assert_near(json_get_number(layer(0), "link_width_bits"), 16, 0);
}

#define MD0 VIRTUAL "/md0"

TEST(what_makes_a_parity_array_write_slowly)
{
    static const char *const cases[][4] = {
        {"ext4", "rw,stripe=48", "md0p1/start=3072", NULL},
        {"ext4", "rw,stripe=48", "md0p1/start=2048", "md0p1 is off the stripe: it starts 1 MiB"},
        {"ext4", "rw,stripe=32", "md0p1/start=3072", "for 128 KiB stripes and md0 has 192 KiB"},
        {"ext4", "rw", "md0p1/start=3072", "Mount it with stripe=48"},
        {"xfs", "rw", "md0p1/start=384", "an XFS made with sunit=128,swidth=384"},
        {"xfs", "rw,sunit=128,swidth=256", "md0p1/start=384", "with sunit=128,swidth=384"},
        {"xfs", "rw,sunit=128,swidth=384", "md/stripe_cache_size=17", "(stripe_cache_size=17)"},
        {"xfs", "rw,sunit=128,swidth=384", "md/stripe_cache_size=256", NULL},
        {"xfs", "rw", "md/level=raid0", NULL},
    };
    tree_put(MD0, "md/level=raid5;md/raid_disks=4;md/chunk_size=65536;md/stripe_cache_size=256;"
                  "queue/minimum_io_size=65536;queue/optimal_io_size=196608;md0p1/partition=1");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text_format(device.filesystem, sizeof device.filesystem, "%s", cases[i][0]);
        text_format(device.mount_options, sizeof device.mount_options, "%s", cases[i][1]);
        tree_put(MD0, cases[i][2]);
        describe(MD0 "/md0p1");
        assert_slowdown(cases[i][3]);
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

TEST(a_complete_array_names_the_disk_of_a_member_with_bad_blocks)
{
    make_sata_disk();
    tree_put(DRIVE, "serial=Z1X2");
    tree_put(VIRTUAL "/md0", "md/level=raid1;md/raid_disks=2;md/degraded=0;md/sync_action=idle;"
                             "md/dev-sda1/state=in_sync;md/dev-sda1/bad_blocks=;"
                             "slaves/sda1>" SDA "/sda1");
    describe(VIRTUAL "/md0");
    assert_slowdown(NULL);

    tree_put(VIRTUAL "/md0", "md/dev-sda1/bad_blocks=8000 8\n9000 16");
    describe(VIRTUAL "/md0");
    assert_slowdown("md0 lists 12 KiB of bad blocks on sda (serial Z1X2)");
    assert_near(json_get_number(layer(1), "bad_bytes"), 24 * 512, 0);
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

static const struct node *named(const char *name)
{
    const struct node *node = graph_find(device.graph, name);
    assert_non_null(node);
    return node;
}

TEST(devices_bear_the_names_that_their_users_gave_them)
{
    make_sata_disk();
    tree_put_bytes(DRIVE, "vpd_pg80", "\0\x80\0\6  Z1X2", 10);
    tree_put(DRIVE, "enclosure_device:Slot 07>" CARD "/enclosure/0:0:9:0/Slot 07");
    assert_int_equal(symlink("../../sda", tree_path("dev/disk/by-id", "wwn-1")), 0);
    assert_int_equal(symlink("../../sda", tree_path("dev/disk/by-id", "ata-Z1X2")), 0);
    assert_int_equal(symlink("../md127", tree_path("dev/md", "data")), 0);
    tree_put(VIRTUAL "/md127", "md/level=raid1;slaves/sda1>" SDA "/sda1");
    tree_put(VIRTUAL "/dm-0",
             "dm/name=my--vg-db--time-real;dm/uuid=LVM-a-real;slaves/md127>" VIRTUAL "/md127");
    tree_put(VIRTUAL "/dm-1",
             "dm/name=my--vg-snap-cow;dm/uuid=LVM-b-cow;slaves/md127>" VIRTUAL "/md127");
    tree_put(VIRTUAL "/dm-2", "dm/name=my--vg-snap;dm/uuid=LVM-b;slaves/dm-0>" VIRTUAL
                              "/dm-0;slaves/dm-1>" VIRTUAL "/dm-1");
    tree_put(VIRTUAL "/dm-3", "dm/name=luks--1;dm/uuid=CRYPT-LUKS2-c;slaves/dm-2>" VIRTUAL "/dm-2");
    describe(VIRTUAL "/dm-3");
    assert_string_equal(node_title(named("dm-3")).text, "luks--1 (dm-3, crypt)");
    assert_string_equal(node_title(named("dm-2")).text, "my-vg/snap (dm-2)");
    assert_string_equal(node_title(named("md127")).text, "md/data (md127, raid1)");
    assert_string_equal(node_title(named("sda1")).text, "sda1 (serial Z1X2, bay Slot 07)");
    assert_string_equal(named("sda")->by_id, "/dev/disk/by-id/ata-Z1X2");
    assert_string_equal(json_get_text(layer(1), "snapshot_of"), "my-vg/db-time");
    assert_true(named("dm-0")->internal && !named("dm-2")->internal);
    assert_int_equal(named("md127")->above.count, 2);
    assert_ptr_equal(node_sole_disk(named("dm-3")), named("sda"));
    assert_string_equal(named("sda")->controller.port, "ata3");
    assert_string_equal(named("sda")->controller.address, "2:0:0:0");
    assert_int_equal(device.graph->costs[COST_ARRAY], COST_UNKNOWN); /* no table can be read */
    assert_int_equal(device.graph->costs[COST_LINK], COST_CLEAR);
}

static void note_difference(void *text, const char *what, const char *first, const char *second)
{
    text_add(text, "%s %s>%s;", what, first ? first : "-", second ? second : "-");
}

static void assert_differs_from(const json_t *saved, const char *expected)
{
    struct text said = {0};
    struct graph *before = graph_load(saved), *now = graph_load(stack);
    graph_differences(before, now, note_difference, &said);
    assert_string_equal(text_string(&said), expected);
    text_free(&said);
    graph_free(before);
    graph_free(now);
}

TEST(saved_stacks_differ_in_any_setting_and_in_a_partition_s_start)
{
    make_sata_disk();
    tree_put(SDA, "queue/nomerges=0;queue/iosched/low_latency=1;queue/discard_max_bytes=0");
    describe(SDA "/sda1");
    json_t *saved = json_deep_copy(stack);
    assert_differs_from(saved, "");
    assert_string_equal(node_setting(named("sda1"), "scheduler")->offer, "none [bfq] kyber");
    assert_string_equal(node_setting(named("sda"), "queue_depth")->path,
                        tree_path(SDA, "device/queue_depth"));

    tree_put(SDA, "queue/nomerges=2;queue/iosched/low_latency=0;sda1/start=2056");
    describe(SDA "/sda1");
    assert_differs_from(saved, "disk: iosched/low_latency 1>0;disk: nomerges 0>2;"
                               "partition: start byte 1,048,576>byte 1,052,672;");
    json_object_del(json_array_get(saved, 1), "settings"); /* as earlier releases saved it */
    json_object_del(json_array_get(saved, 1), "discard");
    assert_differs_from(saved, "partition: start byte 1,048,576>byte 1,052,672;");
    json_decref(saved);
}

TEST(saved_stacks_differ_in_the_transfer_mode_and_in_parameters_that_both_have)
{
    make_sata_disk();
    tree_put("sys/module/libata", "parameters/dma=7");
    describe(SDA);
    json_t *saved = json_deep_copy(stack);
    tree_put("sys/module/libata", "parameters/dma=0;parameters/new=1");
    tree_put(ATA_DEVICE, "xfer_mode=XFER_PIO_4");
    describe(SDA);
    assert_differs_from(saved, "disk: transfer_mode UDMA/133>PIO4;parameter: libata.dma 7>0;");
    json_decref(saved);
}

TEST(a_chain_of_volumes_ends_at_the_depth_limit)
{
    for (int i = 0; i < 40; i++) {
        char attributes[200];
        text_format(attributes, sizeof attributes,
                    "dm-%d/dm/name=v;dm-%d/slaves/dm-%d>" VIRTUAL "/dm-%d", i, i, i + 1, i + 1);
        tree_put(VIRTUAL, attributes);
    }
    describe(VIRTUAL "/dm-0");
    assert_int_equal(device.graph->devices.count, 32);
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
        char *saved = json_dumps(stack, 0);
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
        FIXTURE_TEST(a_sas_disk_has_error_counts_and_a_controller_with_a_name),
        FIXTURE_TEST(a_parallel_scsi_bus_below_its_best),
        FIXTURE_TEST(what_makes_a_parity_array_write_slowly),
        FIXTURE_TEST(a_filesystem_on_a_volume_on_an_array),
        FIXTURE_TEST(a_complete_array_names_the_disk_of_a_member_with_bad_blocks),
        FIXTURE_TEST(btrfs_shows_all_its_devices),
        FIXTURE_TEST(multipath_nvme_leads_to_its_controller),
        FIXTURE_TEST(a_usb_2_link),
        FIXTURE_TEST(an_iscsi_disk_has_a_driver_and_no_card),
        FIXTURE_TEST(a_cycle_ends),
        FIXTURE_TEST(devices_bear_the_names_that_their_users_gave_them),
        FIXTURE_TEST(saved_stacks_differ_in_any_setting_and_in_a_partition_s_start),
        FIXTURE_TEST(saved_stacks_differ_in_the_transfer_mode_and_in_parameters_that_both_have),
        FIXTURE_TEST(a_chain_of_volumes_ends_at_the_depth_limit),
        FIXTURE_TEST(nonsense_attributes_still_give_valid_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
