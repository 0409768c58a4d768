/* Asks a SCSI disk for its size and limits, and encodes its block commands. */
#include "drivers/commands/scsi.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/commands/bytes.h"
#include "drivers/commands/scsi_reply.h"
#include "drivers/os/sysfs.h"

enum scsi_opcode {
    TEST_UNIT_READY = 0x00,
    INQUIRY = 0x12,
    READ_CAPACITY_10 = 0x25,
    READ_10 = 0x28,
    WRITE_10 = 0x2a,
    SYNCHRONIZE_CACHE_10 = 0x35,
    WRITE_SAME_10 = 0x41,
    UNMAP = 0x42,
    ATA_PASS_THROUGH_16 = 0x85,
    READ_16 = 0x88,
    WRITE_16 = 0x8a,
    SYNCHRONIZE_CACHE_16 = 0x91,
    WRITE_SAME_16 = 0x93,
    READ_CAPACITY_16 = 0x9e,
    MAINTENANCE_IN = 0xa3,
};

#define CODE_INVALID_OPCODE 0x20
#define CODE_INVALID_FIELD 0x24
#define TIMEOUT_LIMIT_S 86400
#define VPD_HEADER_BYTES 4
#define VPD_PAGE_LIST 0
#define FUA_BIT 0x08
#define UNMAP_BIT 0x08
#define UNMAP_LIST_BYTES 24
#define REPORT_OPERATION_CODES 0x0c
#define WRITE_SAME_TIMEOUT_MS 120000 /* as Linux gives it: the disk may have much to write */

bool scsi_is_disk(const struct target *target)
{
    const char *disk = target->device->disk_sysfs;
    return target->kind == TARGET_DISK && *disk && sysfs_has(disk, "device/scsi_disk");
}

struct command scsi_query(uint8_t opcode, uint8_t cdb_bytes, uint8_t *data, uint32_t data_bytes)
{
    return (struct command){
        .protocol = PROTOCOL_SCSI,
        .data = data,
        .data_bytes = data_bytes,
        .timeout_ms = QUERY_TIMEOUT_MS,
        .scsi = {.cdb = {opcode}, .cdb_bytes = cdb_bytes},
    };
}

struct command ata_query(uint8_t ata_command, uint8_t *sector)
{
    struct command command = scsi_query(ATA_PASS_THROUGH_16, 16, sector, sector ? 512 : 0);
    uint8_t *cdb = command.scsi.cdb;
    cdb[1] = sector ? 4 << 1 : 3 << 1; /* the protocol: PIO data-in, or non-data */
    cdb[2] = sector ? 0x0e : 0;        /* from the device, as many sectors as the count says */
    cdb[6] = sector ? 1 : 0;
    cdb[14] = ata_command;
    return command;
}

bool scsi_measure(struct target *target)
{
    uint8_t data[32];
    struct reply reply;
    char detail[DETAIL_BYTES];
    struct command command = scsi_query(READ_CAPACITY_10, 10, data, 8);
    if (scsi_ask(target->read_only.cached, &command, &reply, detail) < 8)
        return false;
    uint64_t last_block = get_big_endian(data, 4), block_bytes = get_big_endian(data + 4, 4);
    if (last_block == UINT32_MAX) {
        command = scsi_query(READ_CAPACITY_16, 16, data, sizeof data);
        command.scsi.cdb[1] = 0x10;
        command.scsi.cdb[13] = sizeof data;
        if (scsi_ask(target->read_only.cached, &command, &reply, detail) < 12)
            return false;
        last_block = get_big_endian(data, 8);
        block_bytes = get_big_endian(data + 8, 4);
    }
    if (block_bytes < 256 || block_bytes > 128 * KIB || last_block == 0 ||
        last_block >= INT64_MAX / block_bytes)
        return false;
    target->logical_block_bytes = target->physical_block_bytes = (uint32_t)block_bytes;
    target->size_bytes = (last_block + 1) * block_bytes;
    return true;
}

/* The length of the kernel's copy of a page, or 0. */
static size_t read_kept_page(const char *disk, uint8_t code, uint8_t *page, uint8_t size)
{
    char name[PATH_MAX];
    text_format(name, sizeof name, "%s/device/vpd_pg%x", disk, code);
    const int descriptor = open(name, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    const ssize_t length = read(descriptor, page, size);
    close(descriptor);
    return length >= VPD_HEADER_BYTES && page[1] == code ? (size_t)length : 0;
}

static size_t ask_page(const struct target *target, uint8_t code, uint8_t *page, uint8_t size)
{
    struct reply reply;
    char detail[DETAIL_BYTES];
    struct command command = scsi_query(INQUIRY, 6, page, size);
    command.scsi.cdb[1] = 1; /* vital product data */
    command.scsi.cdb[2] = code;
    command.scsi.cdb[4] = size;
    const int64_t length = scsi_ask(target->read_only.cached, &command, &reply, detail);
    if (length < VPD_HEADER_BYTES || page[1] != code)
        return 0;
    return (size_t)min_u64((uint64_t)length, VPD_HEADER_BYTES + get_big_endian(page + 2, 2));
}

/*
 * Some USB bridges lock up when asked for a page. So a disk is asked only if the kernel has dared
 * to, as its copy of page 83h shows, and only for a page that it lists.
 */
size_t scsi_vpd_page(const struct target *target, uint8_t code, uint8_t *page, uint8_t size)
{
    const char *disk = target->device->disk_sysfs;
    size_t length = read_kept_page(disk, code, page, size);
    if (length > 0 || !sysfs_has(disk, "device/vpd_pg83"))
        return length;
    uint8_t listed[UINT8_MAX - 3];
    length = read_kept_page(disk, VPD_PAGE_LIST, listed, sizeof listed);
    if (length == 0)
        length = ask_page(target, VPD_PAGE_LIST, listed, sizeof listed);
    if (length == 0 || !memchr(listed + VPD_HEADER_BYTES, code, length - VPD_HEADER_BYTES))
        return 0;
    return ask_page(target, code, page, size);
}

/* For a transfer, 0 states no limit. For UNMAP it says that there is no such command, as on ATA. */
static void take_stated_limits(struct passthrough *path)
{
    uint8_t page[64] = {0};
    const size_t length = scsi_vpd_page(path->target, VPD_BLOCK_LIMITS, page, sizeof page);
    if (length >= 12 && get_big_endian(page + 8, 4) > 0)
        passthrough_limit_blocks(path, get_big_endian(page + 8, 4));
    if (path->discard_form == BY_UNMAP)
        path->discard_blocks = (uint32_t)min_u64(path->discard_blocks,
                                                 length >= 24 ? get_big_endian(page + 20, 4) : 0);
}

/* As the kernel discards. libata turns WRITE SAME into TRIM, but not for passthrough. */
static void choose_discard(struct passthrough *path)
{
    static const char *const modes[] = {"unmap", "writesame_16", "writesame_10", "writesame_zero"};
    char mode[32] = "";
    struct sysfs_list classes = {0};
    if (sysfs_list(path->target->device->disk_sysfs, "device/scsi_disk", &classes) && classes.count)
        sysfs_text(classes.paths[0], "provisioning_mode", mode, sizeof mode);
    sysfs_list_free(&classes);
    for (uint32_t i = 0; i < COUNT_OF(modes) && path->commands != &ata_commands; i++)
        if (strcmp(mode, modes[i]) == 0)
            path->discard_form = i;
}

static bool lists_command(const struct target *target, enum scsi_opcode opcode)
{
    uint8_t data[20];
    struct reply reply;
    char detail[DETAIL_BYTES];
    struct command command = scsi_query(MAINTENANCE_IN, 12, data, sizeof data);
    command.scsi.cdb[1] = REPORT_OPERATION_CODES;
    command.scsi.cdb[2] = 1; /* of this one */
    command.scsi.cdb[3] = (uint8_t)opcode;
    command.scsi.cdb[9] = sizeof data;
    return scsi_ask(target->read_only.cached, &command, &reply, detail) >= 2 && (data[1] & 3) == 3;
}

/* As the kernel chooses: a large disk in a USB enclosure may reject the short form anywhere. */
static void choose_forms(struct passthrough *path)
{
    const struct target *target = path->target;
    const char *disk = target->device->disk_sysfs;
    char zoned[32];
    sysfs_text(disk, "queue/zoned", zoned, sizeof zoned);
    const uint64_t disk_bytes =
        max_u64(sysfs_number(disk, "size", 0) * SYSFS_SECTOR_BYTES, target->size_bytes);
    path->long_flush = strcmp(zoned, "host-managed") == 0;
    path->long_transfers = path->long_flush || disk_bytes / path->block_bytes > UINT32_MAX;
    /* Bridges, which a question may lock up, have no WRITE SAME. Nor is a mere reader curious. */
    path->long_zeros =
        path->consent && path->zero_blocks > 0 && lists_command(target, WRITE_SAME_16);
}

static bool prepare(struct passthrough *path, struct error *error)
{
    const char *disk = path->target->device->disk_sysfs;
    if (!scsi_is_disk(path->target))
        return fail_advising(error, ". Use {backend direct}", STATUS_UNAVAILABLE, "backend",
                             "%s takes no SCSI commands, so raw cannot reach it",
                             path->target->path);

    choose_discard(path);
    take_stated_limits(path);
    choose_forms(path);

    /* The kernel resets a disk when a command times out: be just as patient as it is. */
    const uint64_t timeout_s = sysfs_number(disk, "device/timeout", 30);
    path->timeout_ms = (uint32_t)min_u64(max_u64(timeout_s, 1), TIMEOUT_LIMIT_S) * 1000;

    char cache[32];
    sysfs_text(disk, "queue/write_cache", cache, sizeof cache);
    path->write_through = strcmp(cache, "write through") == 0;

    struct sysfs_list twins = {0};
    if (sysfs_list(disk, "device/scsi_generic", &twins) && twins.count == 1)
        text_format(path->queue_node, sizeof path->queue_node, "%s", twins.paths[0]);
    sysfs_list_free(&twins);
    return true;
}

static void put_extent(bool long_form, struct block_run extent, struct command *command)
{
    uint8_t *cdb = command->scsi.cdb;
    command->scsi.cdb_bytes = long_form ? 16 : 10;
    put_big_endian(cdb + 2, long_form ? 8 : 4, extent.block);
    put_big_endian(cdb + (long_form ? 10 : 7), long_form ? 4 : 2, extent.blocks);
}

/* The short form wherever it serves: old disks and USB bridges know no other. */
static void encode_transfer(const struct passthrough *path, bool writes, struct block_run extent,
                            struct command *command)
{
    const bool long_form = path->long_transfers || extent.blocks > UINT16_MAX;
    if (long_form)
        command->scsi.cdb[0] = writes ? WRITE_16 : READ_16;
    else
        command->scsi.cdb[0] = writes ? WRITE_10 : READ_10;
    command->scsi.cdb[1] = writes && extent.fua ? FUA_BIT : 0;
    put_extent(long_form, extent, command);
}

/* A list of one range, after an 8-byte header that holds two lengths. */
static void encode_unmap(struct block_run extent, struct command *command)
{
    command->scsi.cdb_bytes = 10;
    command->scsi.cdb[0] = UNMAP;
    command->scsi.cdb[8] = UNMAP_LIST_BYTES;
    command->data_bytes = UNMAP_LIST_BYTES;
    put_big_endian(command->data, 2, UNMAP_LIST_BYTES - 2);
    put_big_endian(command->data + 2, 2, UNMAP_LIST_BYTES - 8);
    put_big_endian(command->data + 8, 8, extent.block);
    put_big_endian(command->data + 16, 4, extent.blocks);
}

static void encode_write_same(bool long_form, bool unmaps, struct block_run extent,
                              struct command *command)
{
    long_form = long_form || extent.block > UINT32_MAX || extent.blocks > UINT16_MAX;
    command->scsi.cdb[0] = long_form ? WRITE_SAME_16 : WRITE_SAME_10;
    command->scsi.cdb[1] = unmaps ? UNMAP_BIT : 0;
    put_extent(long_form, extent, command);
}

static void encode_discard(const struct passthrough *path, struct block_run extent,
                           struct command *command)
{
    if (path->discard_form == BY_UNMAP)
        encode_unmap(extent, command);
    else
        encode_write_same(path->discard_form == BY_WRITE_SAME_16, path->discard_form != BY_ZEROS,
                          extent, command);
}

static void encode_scsi(const struct passthrough *path, enum operation op, struct block_run extent,
                        struct command *command)
{
    if (op == OP_FLUSH)
        *command = path->long_flush ? scsi_query(SYNCHRONIZE_CACHE_16, 16, NULL, 0)
                                    : scsi_query(SYNCHRONIZE_CACHE_10, 10, NULL, 0);
    else if (op == OP_PING)
        *command = scsi_query(TEST_UNIT_READY, 6, NULL, 0);
    else if (op == OP_DISCARD)
        encode_discard(path, extent, command);
    else if (op == OP_ZERO)
        encode_write_same(path->long_zeros, false, extent, command);
    else
        encode_transfer(path, op == OP_WRITE, extent, command);
    command->timeout_ms = op == OP_FLUSH ? 2 * path->timeout_ms : path->timeout_ms;
    if (op == OP_ZERO || (op == OP_DISCARD && path->discard_form == BY_ZEROS))
        command->timeout_ms = (uint32_t)max_u64(command->timeout_ms, WRITE_SAME_TIMEOUT_MS);
}

/* The kernel answers TEST UNIT READY for an ATA disk. CHECK POWER MODE goes to the drive. */
static void encode_ata(const struct passthrough *path, enum operation op, struct block_run extent,
                       struct command *command)
{
    if (op == OP_PING)
        *command = ata_query(ATA_CHECK_POWER_MODE, NULL);
    else
        encode_scsi(path, op, extent, command);
}

/* A disk that has no write cache need not know the command that empties one. */
static bool is_needless_flush(const struct passthrough *path, const struct command *command,
                              const struct reply *reply)
{
    const struct sense sense = sense_of(reply);
    const uint8_t opcode = command->scsi.cdb[0];
    return (opcode == SYNCHRONIZE_CACHE_10 || opcode == SYNCHRONIZE_CACHE_16) &&
           path->write_through && !reply->refusal && !reply->host_status && !sense.deferred &&
           sense.key == SENSE_ILLEGAL_REQUEST &&
           (sense.code == CODE_INVALID_OPCODE || sense.code == CODE_INVALID_FIELD);
}

static int64_t decode(const struct passthrough *path, const struct command *command,
                      const struct reply *reply, char detail[DETAIL_BYTES])
{
    const int64_t outcome = scsi_judge(command, reply, detail);
    if (outcome >= 0 && command->covered_bytes)
        return command->covered_bytes;
    if (outcome == command->data_bytes)
        return outcome;
    if (outcome < 0)
        return is_needless_flush(path, command, reply) ? 0 : outcome;
    if (outcome >= path->block_bytes)
        return (int64_t)round_down((uint64_t)outcome, path->block_bytes);
    text_format(detail, DETAIL_BYTES, "the disk reported success, but moved only %d of %u bytes",
                (int)outcome, command->data_bytes);
    return -EIO;
}

const struct command_set scsi_commands = {
    .protocol = PROTOCOL_SCSI,
    .pingers = PINGED_BY_ANYONE,
    .prepare = prepare,
    .encode = encode_scsi,
    .decode = decode,
};

const struct command_set ata_commands = {
    .protocol = PROTOCOL_SCSI,
    .pingers = PINGED_BY_ROOT,
    .prepare = prepare,
    .encode = encode_ata,
    .decode = decode,
};

/* A RAID card answers every command without data itself: none would reach a drive. */
const struct command_set card_commands = {
    .protocol = PROTOCOL_SCSI,
    .pingers = PINGED_BY_NOBODY,
    .prepare = prepare,
    .encode = encode_scsi,
    .decode = decode,
};
