/* Encodes NVMe commands for a namespace, and judges their status. */
#include "drivers/commands/nvme.h"

#include <errno.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "drivers/commands/bytes.h"
#include "drivers/commands/words.h"
#include "drivers/os/sysfs.h"

enum nvme_opcode {
    NVME_FLUSH = 0x00,
    NVME_WRITE = 0x01,
    NVME_READ = 0x02,
    NVME_WRITE_ZEROES = 0x08,
    NVME_DATASET_MANAGEMENT = 0x09
};

#define FEATURE_ARBITRATION 0x01
#define FUA_BIT (1U << 30)
#define DEALLOCATE_BIT (1U << 2)
#define RANGE_BYTES 16
#define IDENTIFY_BYTES 4096
#define IDENTIFY_CONTROLLER 1
#define OPTIONAL_COMMANDS_AT 520
#define HAS_WRITE_ZEROES 0x08
#define COMMAND_LIMIT_BLOCKS 65536
#define STATUS_CODE_MASK 0x7ff
#define STATUS_NO_SUCH_NAMESPACE 0x00b
#define STATUS_CAPACITY_EXCEEDED 0x081

static int judge(const struct reply *reply, char detail[DETAIL_BYTES])
{
    /* Linux gives EINTR for a command that it cancelled, as after a timeout. That is no signal. */
    if (reply->refusal == EINTR) {
        text_format(detail, DETAIL_BYTES, "the command timed out, or the controller was reset");
        return -ETIMEDOUT;
    }
    if (reply->refusal)
        return command_explain_refusal(reply->refusal, detail);
    if (reply->status == 0)
        return 0;
    const uint16_t status = reply->status & STATUS_CODE_MASK;
    words_for_nvme_status(status, detail);
    if (status == STATUS_NO_SUCH_NAMESPACE)
        return -ENODEV;
    return status == STATUS_CAPACITY_EXCEEDED ? -ENOSPC : -EIO;
}

int nvme_ask(int descriptor, enum nvme_admin_opcode opcode, uint32_t namespace_id, uint32_t dword10,
             uint8_t *data, uint32_t data_bytes, char detail[DETAIL_BYTES])
{
    const struct command command = {
        .protocol = PROTOCOL_NVME_ADMIN,
        .data = data,
        .data_bytes = data_bytes,
        .nvme = {.opcode = (uint8_t)opcode, .namespace_id = namespace_id, .dword10 = dword10},
    };
    struct reply reply;
    memset(data, 0, data_bytes);
    command_send(descriptor, &command, &reply);
    return judge(&reply, detail);
}

/* A command states no length in bytes. With a format misjudged, the disk would overrun memory. */
static bool check_format(const struct passthrough *path, struct error *error)
{
    const struct target *target = path->target;
    uint8_t identity[IDENTIFY_BYTES];
    char detail[DETAIL_BYTES];
    const int outcome = nvme_ask(target->read_only.cached, NVME_IDENTIFY, path->namespace_id, 0,
                                 identity, sizeof identity, detail);
    if (outcome == -EACCES || outcome == -EPERM)
        return fail(error, STATUS_UNAVAILABLE, "permission", "raw cannot reach %s: %s",
                    target->path, detail);
    if (outcome < 0)
        return fail(error, STATUS_FAILED, outcome == -ENODEV ? "vanished" : "io",
                    "%s does not tell its format: %s", target->path, detail);

    const size_t index = (identity[26] & 0x0fu) | (identity[26] & 0x60u) >> 1;
    const uint8_t *format = identity + 128 + 4 * index;
    if (get_little_endian(format, 2) != 0)
        return fail_advising(
            error, ". Use {backend direct}", STATUS_UNAVAILABLE, "backend",
            "%s is formatted with metadata in each sector, which raw does not handle",
            target->path);
    if (path->block_shift == 0 || format[2] != path->block_shift)
        return fail_advising(error, ". Use {backend direct}", STATUS_UNAVAILABLE, "backend",
                             "%s and the system disagree on its sector size", target->path);
    return true;
}

/* For some drives Linux writes zeros by deallocating, so its limit says nothing of the command. */
static bool announces_write_zeroes(const struct target *target)
{
    uint8_t identity[IDENTIFY_BYTES];
    char detail[DETAIL_BYTES];
    return nvme_ask(target->read_only.cached, NVME_IDENTIFY, 0, IDENTIFY_CONTROLLER, identity,
                    sizeof identity, detail) == 0 &&
           identity[OPTIONAL_COMMANDS_AT] & HAS_WRITE_ZEROES;
}

static bool prepare(struct passthrough *path, struct error *error)
{
    const char *disk = path->target->device->disk_sysfs;
    path->namespace_id = (uint32_t)sysfs_number(disk, "nsid", 0);
    passthrough_limit_blocks(path, COMMAND_LIMIT_BLOCKS);
    path->zero_blocks = (uint32_t)min_u64(path->zero_blocks, COMMAND_LIMIT_BLOCKS);
    if (path->zero_blocks > 0 && !announces_write_zeroes(path->target))
        path->zero_blocks = 0;
    path->has_fua = true;

    /* The twin of nvme0n1 is ng0n1, beside it. */
    char twin[NAME_MAX];
    text_format(twin, sizeof twin, "../ng%s", sysfs_name(disk) + strlen("nvme"));
    if (!sysfs_resolve(disk, twin, path->queue_node))
        path->queue_node[0] = '\0';
    return check_format(path, error);
}

static void encode(const struct passthrough *path, enum operation op, struct block_run extent,
                   struct command *command)
{
    /* No I/O command is free of both data and effect, so the ping asks for a setting. */
    if (op == OP_PING) {
        command->protocol = PROTOCOL_NVME_ADMIN;
        command->nvme.opcode = NVME_GET_FEATURES;
        command->nvme.dword10 = FEATURE_ARBITRATION;
        return;
    }
    command->nvme.namespace_id = path->namespace_id;
    if (op == OP_FLUSH) {
        command->nvme.opcode = NVME_FLUSH;
        return;
    }
    if (op == OP_DISCARD) { /* of one range, which dword 10 counts from 0 */
        command->nvme.opcode = NVME_DATASET_MANAGEMENT;
        command->nvme.dword11 = DEALLOCATE_BIT;
        command->data_bytes = RANGE_BYTES;
        put_little_endian(command->data + 4, 4, extent.blocks);
        put_little_endian(command->data + 8, 8, extent.block);
        return;
    }
    if (op == OP_ZERO) {
        command->data = NULL;
        command->data_bytes = 0;
    }
    command->nvme.opcode = op == OP_ZERO    ? NVME_WRITE_ZEROES
                           : op == OP_WRITE ? NVME_WRITE
                                            : NVME_READ;
    command->nvme.dword10 = (uint32_t)extent.block;
    command->nvme.dword11 = (uint32_t)(extent.block >> 32);
    command->nvme.dword12 = (extent.blocks - 1) | (op == OP_WRITE && extent.fua ? FUA_BIT : 0);
}

static int64_t decode(const struct passthrough *path, const struct command *command,
                      const struct reply *reply, char detail[DETAIL_BYTES])
{
    (void)path;
    const int failure = judge(reply, detail);
    return failure ? failure : (int64_t)max_u64(command->covered_bytes, command->data_bytes);
}

const struct command_set nvme_commands = {
    .protocol = PROTOCOL_NVME,
    .pingers = PINGED_BY_ROOT,
    .prepare = prepare,
    .encode = encode,
    .decode = decode,
};
