/* The raw backend and the driver classes, on disks that the lab cannot offer. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backends/route.h"
#include "core/base/memory.h"
#include "core/base/random.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/engine/channel.h"
#include "drivers/commands/bytes.h"
#include "drivers/commands/nvme.h"
#include "drivers/commands/scsi.h"
#include "drivers/commands/scsi_reply.h"
#include "drivers/driver.h"
#include "drivers/graph/graph.h"
#include "drivers/guard/guard.h"
#include "drivers/os/sysfs.h"
#include "tests/unit/tree.h"

#include "tests/unit/unit.h"

#define UNIT_DIRECTORY "sys/devices/host0/0:2:0:0"
#define SDA UNIT_DIRECTORY "/block/sda"
#define NVME "sys/devices/nvme/nvme0/nvme0n1"
#define ODD_SECTOR 528
#define ODD_SECTORS 4000

static struct target *target;
static struct consent *consent;
static struct passthrough path;
static struct command command;
static struct error error;
static char detail[DETAIL_BYTES];
static _Alignas(65536) uint8_t buffer[2 * MIB];

/* The disk behind the fixture transport. */
static struct {
    uint8_t medium[ODD_SECTORS * ODD_SECTOR];
    uint64_t last_block;
    uint32_t longest_bytes, commands, attentions;
    uint8_t nvme_format[4];
    uint8_t listed_page, inquiries;
    uint8_t listed_command, nvme_commands;
} disk;

static struct reply with_sense(uint8_t key, uint8_t code, uint8_t qualifier)
{
    return (struct reply){
        .status = 2,
        .driver_status = 8,
        .sense_bytes = 18,
        .sense = {0x70, 0, key, [7] = 10, [12] = code, qualifier},
    };
}

static void transfer(const struct command *sent)
{
    const uint8_t *cdb = sent->scsi.cdb;
    const size_t at = get_big_endian(cdb + 2, 4) * ODD_SECTOR;
    assert_int_equal(get_big_endian(cdb + 7, 2) * ODD_SECTOR, sent->data_bytes);
    assert_true(at + sent->data_bytes <= sizeof disk.medium);
    assert_int_equal(sent->writes, cdb[0] == 0x2a);
    memcpy(sent->writes ? disk.medium + at : sent->data,
           sent->writes ? sent->data : disk.medium + at, sent->data_bytes);
    disk.longest_bytes = (uint32_t)max_u64(disk.longest_bytes, sent->data_bytes);
    disk.commands++;
}

static void fixture_disk(int descriptor, const struct command *sent, struct reply *reply)
{
    (void)descriptor;
    if (sent->protocol == PROTOCOL_NVME_ADMIN) {
        sent->data[26] = 0x21; /* format 17 */
        memcpy(sent->data + 128 + 4 * 17, disk.nvme_format, 4);
        sent->data[520] = sent->nvme.dword10 == 1 ? disk.nvme_commands : 0;
    } else if (sent->scsi.cdb[0] == 0xa3) {
        sent->data[1] = sent->scsi.cdb[3] == disk.listed_command ? 3 : 1;
    } else if (disk.attentions > 0) {
        disk.attentions--;
        *reply = with_sense(6, 0x29, 0);
    } else if (sent->scsi.cdb[0] == 0x25) {
        put_big_endian(sent->data, 4, min_u64(disk.last_block, UINT32_MAX));
        put_big_endian(sent->data + 4, 4, ODD_SECTOR);
    } else if (sent->scsi.cdb[0] == 0x9e) {
        put_big_endian(sent->data, 8, disk.last_block);
        put_big_endian(sent->data + 8, 4, ODD_SECTOR);
    } else if (sent->scsi.cdb[0] == 0x12) {
        const uint8_t list[12] = {0, 0, 0, 2, 0x83, disk.listed_page};
        const uint8_t limits[12] = {0, 0xb0, 0, 60, [11] = 40};
        assert_int_equal(sent->scsi.cdb[1], 1);
        memcpy(sent->data, sent->scsi.cdb[2] == 0xb0 ? limits : list, sizeof list);
        disk.inquiries++;
    } else {
        transfer(sent);
    }
}

static void become(const char *directory, const struct driver *driver, uint32_t block_bytes)
{
    assert_true(realpath(tree_path(directory, "."), target->device->disk_sysfs));
    target->kind = TARGET_DISK;
    target->device->driver = driver;
    target->logical_block_bytes = block_bytes;
}

/* The guard consents to the first MiB of a file, which then poses as a SCSI disk. */
static int set_up(void **state)
{
    tree_make(state);
    memset(&disk, 0, sizeof disk);
    memset(buffer, 0, sizeof buffer);
    tree_put_bytes(".", "image", buffer, sizeof buffer);
    system_root_set("");
    char root[PATH_MAX];
    assert_true(realpath(tree_path(".", "."), root));
    target = target_describe(tree_path(".", "image"), &error);
    assert_true(target && target_attach(target, 0, &error));
    consent = guard_grant(target, &(struct permission){.destroy = true, .length = MIB}, &error);
    assert_non_null(consent);
    system_root_set(root);

    tree_put(UNIT_DIRECTORY, "scsi_disk/x=;vendor=SEAGATE;timeout=45");
    tree_put(SDA, "device>" UNIT_DIRECTORY ";queue/max_hw_sectors_kb=64;queue/max_segments=128");
    tree_put(NVME, "nsid=7;queue/max_hw_sectors_kb=2097152;queue/max_segments=65535");
    become(SDA, &scsi_driver, 512);
    target->device->start_bytes = 0;
    target->size_bytes = 2 * TIB - 512;
    command_transport_set(fixture_disk);
    return 0;
}

static int tear_down(void **state)
{
    guard_release(consent);
    target_free(target);
    return tree_remove(state);
}

static void prepare(void)
{
    if (!passthrough_prepare(&path, target, consent, &error))
        fail_msg("%s", error.message);
}

static int encode(enum operation op, uint64_t offset, uint32_t length)
{
    const struct request request = {.op = op, .offset = offset, .length = length, .buffer = buffer};
    return passthrough_encode(&path, &request, &command, detail);
}

#define assert_cdb(...)                                                                            \
    do {                                                                                           \
        const uint8_t expected[] = {__VA_ARGS__};                                                  \
        assert_int_equal(command.scsi.cdb_bytes, sizeof expected);                                 \
        assert_memory_equal(command.scsi.cdb, expected, sizeof expected);                          \
    } while (0)

static void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}

TEST(scsi_commands_have_their_exact_length)
{
    prepare();
    assert_int_equal(encode(OP_READ, UINT64_C(0x01020304) * 512, 4096), 0);
    assert_cdb(0x28, 0, 1, 2, 3, 4, 0, 0, 8, 0);
    assert_int_equal(command.timeout_ms, 45000);
    assert_int_equal(encode(OP_WRITE, 512, 512), 0);
    assert_cdb(0x2a, 0, 0, 0, 0, 1, 0, 0, 1, 0);
    encode(OP_FLUSH, 0, 0);
    assert_cdb(0x35, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    encode(OP_PING, 0, 0);
    assert_cdb(0, 0, 0, 0, 0, 0);

    become(SDA, &ata_driver, 512);
    prepare();
    encode(OP_PING, 0, 0);
    assert_cdb(0x85, 6, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xe5, 0);
}

TEST(the_long_form_begins_where_the_short_one_ends)
{
    tree_put(SDA, "queue/max_hw_sectors_kb=65536;queue/max_segments=65535");
    prepare();
    encode(OP_READ, 2 * TIB - 1024, 512);
    assert_cdb(0x28, 0, 0xff, 0xff, 0xff, 0xfe, 0, 0, 1, 0);
    encode(OP_READ, 0, 32 * MIB);
    assert_cdb(0x88, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0);

    target->size_bytes = 16 * TIB;
    prepare();
    encode(OP_READ, 2 * TIB - 512, 1024);
    assert_cdb(0x88, 0, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 0, 0, 0, 2, 0, 0);
}

TEST(large_and_host_managed_disks_get_only_the_long_form)
{
    target->size_bytes = MIB; /* a small partition of it */
    tree_put(SDA, "size=4294967296");
    prepare();
    encode(OP_WRITE, 512, 512);
    assert_cdb(0x8a, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0);
    become(SDA, &scsi_driver, 4096);
    prepare();
    encode(OP_READ, 4096, 4096);
    assert_cdb(0x28, 0, 0, 0, 0, 1, 0, 0, 1, 0);

    tree_put(SDA, "queue/zoned=host-managed");
    prepare();
    encode(OP_READ, 4096, 4096);
    assert_cdb(0x88, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0);
    encode(OP_FLUSH, 0, 0);
    assert_cdb(0x91, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
}

TEST(the_disk_is_asked_for_a_limit_that_an_older_kernel_does_not_keep)
{
    disk.listed_page = 0xb0;
    prepare();
    assert_int_equal(disk.inquiries, 0); /* the kernel asks it for no pages either */

    tree_put(UNIT_DIRECTORY, "vpd_pg83=x");
    prepare();
    assert_int_equal(path.split_bytes, 40 * 512);

    disk.inquiries = 0;
    tree_put_bytes(UNIT_DIRECTORY, "vpd_pg0", (uint8_t[]){0, 0, 0, 2, 0, 0x83}, 6);
    prepare();
    assert_int_equal(disk.inquiries, 0);
    assert_int_equal(path.split_bytes, 64 * KIB);
}

TEST(a_partition_is_shifted_and_bounded)
{
    target->device->start_bytes = MIB;
    target->size_bytes = 8192;
    prepare();
    assert_int_equal(encode(OP_READ, 4096, 4096), 0);
    assert_cdb(0x28, 0, 0, 0, 0x08, 0x08, 0, 0, 8, 0);
    assert_int_equal(encode(OP_WRITE, 4096, 4608), -ERANGE);
    assert_int_equal(encode(OP_READ, UINT64_MAX - 511, 1024), -ERANGE);
    assert_int_equal(encode(OP_READ, 100, 512), -EINVAL);
    assert_int_equal(encode(OP_READ, 0, 700), -EINVAL);
    assert_int_equal(encode(OP_READ, 0, 0), -EINVAL);
}

TEST(no_write_is_built_without_consent)
{
    prepare();
    assert_int_equal(encode(OP_WRITE, MIB - 512, 512), 0);
    assert_int_equal(encode(OP_WRITE, MIB - 512, 1024), -EPERM);
    path.consent = NULL;
    assert_int_equal(encode(OP_WRITE, 0, 512), -EPERM);
    assert_int_equal(command.scsi.cdb_bytes, 0);
}

TEST(the_lowest_limit_splits)
{
    tree_put(SDA, "queue/max_sectors_kb=4");
    prepare();
    assert_int_equal(path.split_bytes, 64 * KIB);
    tree_put_bytes(UNIT_DIRECTORY, "vpd_pgb0", (uint8_t[16]){0, 0xb0, [11] = 24}, 16);
    prepare();
    assert_int_equal(path.split_bytes, 24 * 512);

    tree_put_bytes(UNIT_DIRECTORY, "vpd_pgb0", (uint8_t[3]){0, 0xb0}, 3);
    tree_put(SDA, "queue/max_hw_sectors_kb=1024;queue/max_segments=2");
    prepare();
    assert_int_equal(path.split_bytes, 2 * path.page_bytes);
    const struct request inside_a_page = {.length = MIB, .moved = 512, .buffer = buffer};
    passthrough_encode(&path, &inside_a_page, &command, detail);
    assert_int_equal(command.data_bytes, 2 * path.page_bytes - 512);
}

TEST(readwrite_on_the_raw_node_of_a_bsd_is_uncached_and_aligned)
{
    struct route route = {.target = target};
    assert_true(route_through(&route, &readwrite_backend, &error));
    assert_true(route.traits.cached && route.traits.alignment_bytes == 1);
    target->never_cached = true;
    assert_true(route_through(&route, &readwrite_backend, &error));
    assert_true(!route.traits.cached && route.traits.alignment_bytes == 512);
}

TEST(a_stacked_device_is_refused_with_its_members)
{
    tree_put("sys/md0", "md/level=raid1;slaves/sda>" SDA ";slaves/nvme0n1>" NVME);
    become("sys/md0", &raid_driver, 512);
    text_format(target->device->sysfs, PATH_MAX, "%s", target->device->disk_sysfs);
    graph_free(target->device->graph);
    target->device->graph = graph_build(target, GRAPH_FULL);
    assert_true(raid_driver.match(target));
    assert_false(passthrough_prepare(&path, target, NULL, &error));
    assert_int_equal(error.status, STATUS_UNAVAILABLE);
    assert_contains(error.message, "/dev/nvme0n1, /dev/sda");
}

static const char *class_behind(const char *controller_driver)
{
    char unit[PATH_MAX];
    struct node disk = {.sysfs = target->device->disk_sysfs, .whole = &disk};
    struct graph graph = {.block = &disk}, *own = target->device->graph;
    if (!sysfs_resolve(disk.sysfs, "device", unit))
        *unit = '\0';
    text_format(disk.controller.address, sizeof disk.controller.address, "%s", sysfs_name(unit));
    text_format(disk.controller.driver, sizeof disk.controller.driver, "%s", controller_driver);
    text_format(target->device->controller_driver, sizeof target->device->controller_driver, "%s",
                controller_driver);
    target->device->graph = &graph;
    const char *name = driver_for(target)->name;
    target->device->graph = own;
    return name;
}

TEST(disks_fall_into_their_classes)
{
    assert_string_equal(class_behind("megaraid_sas"), "raid");
    assert_string_equal(class_behind("mpt3sas"), "scsi"); /* channel 2 holds no volumes there */
    tree_put(UNIT_DIRECTORY, "vendor=ATA     ");
    assert_string_equal(class_behind("mpt3sas"), "ata");
    tree_put(UNIT_DIRECTORY, "raid_level=N/A");
    assert_string_equal(class_behind("hpsa"), "ata");
    tree_put(UNIT_DIRECTORY, "raid_level=RAID 5");
    assert_string_equal(class_behind("hpsa"), "raid");
    assert_int_equal(unlink(tree_path(UNIT_DIRECTORY, "raid_level")), 0);
    tree_put(UNIT_DIRECTORY, "vendor=IBM;resource_type=1;sas_address=0x5000c500a1b2c3d4");
    assert_string_equal(class_behind("ipr"), "scsi");
    assert_string_equal(class_behind("mpi3mr"), "scsi");
    tree_put(UNIT_DIRECTORY, "resource_type=2;sas_address=");
    assert_string_equal(class_behind("ipr"), "raid");
    assert_string_equal(class_behind("mpi3mr"), "raid");
    tree_put(UNIT_DIRECTORY, "vendor=NVMe");
    assert_string_equal(class_behind("mpi3mr"), "scsi");
    become(NVME, NULL, 512);
    assert_string_equal(class_behind("nvme"), "nvme");
    target->device->disk_sysfs[0] = '\0';
    assert_string_equal(class_behind("ada"), "ata");
    assert_string_equal(class_behind("da"), "scsi");
}

TEST(zeros_and_discards_take_the_form_that_the_kernel_gives_them)
{
    tree_put(SDA, "queue/write_zeroes_max_bytes=33553920;queue/discard_max_bytes=33553920");
    tree_put(UNIT_DIRECTORY, "scsi_disk/0:2:0:0/provisioning_mode=writesame_10");
    prepare();
    assert_int_equal(encode(OP_ZERO, 4096, 8192), 0);
    assert_int_equal(command.scsi.cdb_bytes, 10);
    assert_memory_equal(command.scsi.cdb, "\x41\0\0\0\0\x08\0\0\x10\0", 10);
    assert_int_equal(command.timeout_ms, 120000);
    assert_int_equal(encode(OP_DISCARD, 4096, 8192), 0);
    assert_memory_equal(command.scsi.cdb, "\x41\x08\0\0\0\x08\0\0\x10\0", 10);
    assert_int_equal(command.timeout_ms, 45000);

    disk.listed_command = 0x93;
    tree_put(UNIT_DIRECTORY, "scsi_disk/0:2:0:0/provisioning_mode=writesame_16");
    prepare();
    assert_int_equal(encode(OP_ZERO, 4096, 8192), 0);
    assert_memory_equal(command.scsi.cdb, "\x93\0\0\0\0\0\0\0\0\x08\0\0\0\x10\0\0", 16);
    assert_int_equal(encode(OP_DISCARD, 4096, 8192), 0);
    assert_memory_equal(command.scsi.cdb, "\x93\x08", 2);

    become(SDA, &ata_driver, 512);
    prepare();
    assert_int_equal(encode(OP_DISCARD, 4096, 8192), -EOPNOTSUPP);
}

TEST(nvme_writes_zeros_only_if_the_drive_announces_that)
{
    become(NVME, &nvme_driver, 512);
    tree_put(NVME, "queue/write_zeroes_max_bytes=2199023255040");
    disk.nvme_format[2] = 9;
    disk.nvme_commands = 0x04;
    prepare();
    assert_int_equal(encode(OP_ZERO, 0, 4096), -EOPNOTSUPP);
    disk.nvme_commands = 0x0c;
    prepare();
    assert_int_equal(encode(OP_ZERO, 0, 4096), 0);
    assert_int_equal(command.nvme.opcode, 0x08);
}

TEST(nvme_counts_blocks_from_zero_and_minds_the_format)
{
    become(NVME, &nvme_driver, 4096);
    target->size_bytes = 64 * TIB;
    disk.nvme_format[2] = 12;
    prepare();
    assert_int_equal(path.split_bytes, min_u64(65536 * 4096, path.scatter_bytes));
    assert_int_equal(encode(OP_READ, UINT64_C(0x200000003) * 4096, 8192), 0);
    assert_int_equal(command.nvme.opcode, 2);
    assert_int_equal(command.nvme.namespace_id, 7);
    assert_int_equal(command.nvme.dword10, 3);
    assert_int_equal(command.nvme.dword11, 2);
    assert_int_equal(command.nvme.dword12, 1);

    assert_int_equal(nvme_commands.decode(&path, &command, &(struct reply){0}, detail), 8192);
    assert_int_equal(
        nvme_commands.decode(&path, &command, &(struct reply){.status = 0x4281}, detail), -EIO);
    assert_contains(detail, "NVMe status 0x281");
    assert_int_equal(
        nvme_commands.decode(&path, &command, &(struct reply){.refusal = EINTR}, detail),
        -ETIMEDOUT);

    disk.nvme_format[2] = 9;
    assert_false(passthrough_prepare(&path, target, NULL, &error));
    memcpy(disk.nvme_format, (uint8_t[]){8, 0, 12}, 3);
    assert_false(passthrough_prepare(&path, target, NULL, &error));
    assert_contains(error.message, "metadata");
}

static void assert_outcome(struct reply reply, int64_t outcome, const char *words)
{
    detail[0] = '\0';
    assert_int_equal(scsi_commands.decode(&path, &command, &reply, detail), outcome);
    assert_contains(detail, words);
}

TEST(every_scsi_status_is_checked)
{
    prepare();
    encode(OP_READ, 0, 4096);
    assert_outcome((struct reply){0}, 4096, "");
    assert_outcome((struct reply){.refusal = ENODEV}, -ENODEV, "offline");
    assert_outcome((struct reply){.host_status = 3}, -ETIMEDOUT, "timed out");
    assert_outcome((struct reply){.host_status = 0x77}, -EIO, "host status 0x77");
    assert_outcome((struct reply){.driver_status = 4}, -EIO, "driver status 0x04");
    assert_outcome((struct reply){.status = 0x18}, -EIO, "reserved");
    assert_outcome((struct reply){.status = 0x28}, -EAGAIN, "full");
    assert_outcome((struct reply){.status = 2}, -EIO, "no usable sense");
    assert_outcome((struct reply){.residual_bytes = 1000}, 3072, "");
    assert_outcome((struct reply){.residual_bytes = 4096}, -EIO, "only 0 of 4096");
    assert_outcome((struct reply){.residual_bytes = -1}, -EIO, "left over");

    assert_outcome(with_sense(1, 0x18, 0), 4096, "");
    assert_outcome(with_sense(3, 0x11, 0), -EIO, "sense 3/11/00");
    assert_outcome(with_sense(6, 0x29, 0), -EAGAIN, "sense 6/29/00");
    assert_outcome(with_sense(6, 0x28, 0), -ENODEV, "sense 6/28/00");
    assert_outcome(with_sense(7, 0x27, 7), -ENOSPC, "sense 7/27/07");
    struct reply reply = with_sense(1, 0x0c, 1);
    reply.sense[0] = 0x71;
    assert_outcome(reply, -EIO, "an earlier command");
    reply = (struct reply){.sense_bytes = 8, .sense = {0x72, 0x0b, 0x47, 3}};
    assert_outcome(reply, -EIO, "sense B/47/03"); /* though the status is Good */
}

TEST(a_flush_may_be_unknown_only_to_a_disk_without_a_cache)
{
    prepare();
    encode(OP_FLUSH, 0, 0);
    assert_outcome(with_sense(5, 0x20, 0), -EIO, "sense 5/20/00");
    tree_put(SDA, "queue/write_cache=write through");
    prepare();
    assert_outcome(with_sense(5, 0x20, 0), 0, "");
    assert_outcome(with_sense(3, 0x0c, 0), -EIO, "sense 3/0C/00");
}

TEST(nonsense_replies_are_never_taken_for_more_than_was_asked)
{
    prepare();
    encode(OP_READ, 0, 4096);
    struct random random = {1};
    for (int round = 0; round < 50000; round++) {
        struct reply reply = {.sense_bytes = (uint8_t)random_next(&random)};
        for (size_t i = 0; i < SENSE_BYTES; i++)
            reply.sense[i] = (uint8_t)(random_next(&random) >> (round & 1 ? 60 : 0));
        reply.sense[0] = (uint8_t)(0x6f + random_below(&random, 6));
        reply.status = (uint32_t)random_below(&random, 4);
        reply.host_status = (uint16_t)(round % 3 ? 0 : random_below(&random, 32));
        reply.residual_bytes = (int32_t)random_below(&random, 6000) - 1000;
        detail[0] = '\0';
        const int64_t outcome = scsi_commands.decode(&path, &command, &reply, detail);
        assert_true(outcome < 0 ? *detail : outcome > 0 && outcome <= 4096 && outcome % 512 == 0);
        assert_true(outcome < 0 || reply.host_status == 0);
        reply.status = (uint32_t)random_next(&random) | 1;
        assert_true(nvme_commands.decode(&path, &command, &reply, detail) < 0);
    }
}

TEST(a_disk_of_odd_sectors_tells_its_own_size)
{
    disk.last_block = UINT64_C(5000000000);
    disk.attentions = 2;
    assert_true(scsi_driver.measure(target));
    assert_int_equal(target->logical_block_bytes, ODD_SECTOR);
    assert_int_equal(target->size_bytes, UINT64_C(5000000001) * ODD_SECTOR);
    disk.last_block = UINT64_MAX;
    assert_false(scsi_driver.measure(target));
}

#define ODD_OFFSET (3 * ODD_SECTOR)
#define ODD_RECORD (1000 * ODD_SECTOR)

static bool write_and_read(struct io_thread *thread, void *route, struct error *failure)
{
    const struct channel_setup setup = {.route = route, .depth = 1, .record_bytes = ODD_RECORD};
    struct channel *channel = channel_open(thread, &setup, failure);
    uint8_t *data = channel_request(channel, 0)->buffer;
    memcpy(data, buffer, ODD_RECORD);
    bool ok = channel_transfer(channel, OP_WRITE, ODD_OFFSET, ODD_RECORD, NULL, failure);
    memset(data, 0, ODD_RECORD);
    ok = ok && channel_transfer(channel, OP_READ, ODD_OFFSET, ODD_RECORD, NULL, failure);
    memcpy(buffer + MIB, data, ODD_RECORD);
    channel_close(channel);
    return ok;
}

TEST(records_of_odd_sectors_are_split_and_arrive_whole)
{
    disk.last_block = ODD_SECTORS - 1;
    assert_true(scsi_driver.measure(target));
    struct route route = {.target = target, .consent = consent};
    assert_true(route_through(&route, &raw_backend, &error));
    assert_int_equal(route.traits.split_bytes, 124 * ODD_SECTOR);
    for (size_t i = 0; i < ODD_RECORD; i++)
        buffer[i] = (uint8_t)mix64(i);

    disk.attentions = 3;
    const struct run_context context = {.clock = clock_real(), .timeout_ns = 60 * NS_PER_S};
    const struct thread_task task = {.threads = 1, .context = &route, .work = write_and_read};
    assert_true(thread_group_run(&context, &task, &error));
    assert_memory_equal(disk.medium + ODD_OFFSET, buffer, ODD_RECORD);
    assert_memory_equal(buffer + MIB, buffer, ODD_RECORD);
    assert_int_equal(disk.longest_bytes, 124 * ODD_SECTOR);
    assert_int_equal(disk.commands, 2 * 9);
}

int main(void)
{
#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        CASE(scsi_commands_have_their_exact_length),
        CASE(the_long_form_begins_where_the_short_one_ends),
        CASE(large_and_host_managed_disks_get_only_the_long_form),
        CASE(the_disk_is_asked_for_a_limit_that_an_older_kernel_does_not_keep),
        CASE(a_partition_is_shifted_and_bounded),
        CASE(no_write_is_built_without_consent),
        CASE(the_lowest_limit_splits),
        CASE(readwrite_on_the_raw_node_of_a_bsd_is_uncached_and_aligned),
        CASE(a_stacked_device_is_refused_with_its_members),
        CASE(disks_fall_into_their_classes),
        CASE(zeros_and_discards_take_the_form_that_the_kernel_gives_them),
        CASE(nvme_writes_zeros_only_if_the_drive_announces_that),
        CASE(nvme_counts_blocks_from_zero_and_minds_the_format),
        CASE(every_scsi_status_is_checked),
        CASE(a_flush_may_be_unknown_only_to_a_disk_without_a_cache),
        CASE(nonsense_replies_are_never_taken_for_more_than_was_asked),
        CASE(a_disk_of_odd_sectors_tells_its_own_size),
        CASE(records_of_odd_sectors_are_split_and_arrive_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
