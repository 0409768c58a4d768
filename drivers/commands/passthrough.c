/* Checks that a target takes commands of its own, and turns requests into them. */
#include "drivers/commands/passthrough.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "drivers/driver.h"
#include "drivers/guard/guard.h"
#include "drivers/os/sysfs.h"

#define COMMAND_LIMIT_BYTES GIB
#define MEMBERS_NAMED 8

#define fail_unreachable(error, ...)                                                               \
    fail_advising(error, ". Use {backend direct}", STATUS_UNAVAILABLE, "backend", __VA_ARGS__)

/* device-mapper would hand a command to one member, with no thought for its own mapping. */
static bool check_not_stacked(const struct target *target, struct error *error)
{
    const struct node *block = target_graph(target)->block;
    const struct edges *members = block && block->whole->kind != NODE_LOOP && *block->whole->type
                                      ? &block->whole->below
                                      : NULL;
    if (!members || members->count == 0)
        return true;
    error_set(error, STATUS_UNAVAILABLE, "backend",
              "%s is stacked on other devices, and raw reaches only real disks", target->path);
    error_advise(error, ". Use {backend direct}, or name one of its members:");
    for (size_t i = 0; i < min_u64(members->count, MEMBERS_NAMED); i++)
        error_append(error, "%s /dev/%s", i ? "," : "", members->at[i]->lower->name);
    if (members->count > MEMBERS_NAMED)
        error_append(error, " and %zu more", members->count - MEMBERS_NAMED);
    return false;
}

static bool check_reachable(const struct target *target, struct error *error)
{
    if (target->kind != TARGET_DISK || !target->device)
        return fail_advising(error, ". Use {backend direct}, or name a disk from 'strata list'",
                             STATUS_UNAVAILABLE, "backend",
                             "%s is no disk, and raw sends a disk its own commands", target->path);
    if (!check_not_stacked(target, error))
        return false;
    if (!target->device->driver->commands)
        return fail_unreachable(
            error, "%s takes neither SCSI nor NVMe commands, so raw cannot reach it", target->path);
    if (target->logical_block_bytes == 0 ||
        target->device->start_bytes % target->logical_block_bytes != 0)
        return fail_unreachable(error, "%s does not start on a sector", target->path);
    return true;
}

void passthrough_limit_blocks(struct passthrough *path, uint64_t blocks)
{
    path->split_bytes = (uint32_t)min_u64(path->split_bytes, blocks * path->block_bytes);
}

static uint32_t limit_blocks(const struct passthrough *path, const char *name)
{
    const uint64_t bytes = sysfs_number(path->target->device->disk_sysfs, name, 0);
    return (uint32_t)(min_u64(bytes, COMMAND_LIMIT_BYTES) / path->block_bytes);
}

/* The controller's limits, not max_sectors_kb: that one is the block layer's own choice. */
static void find_limits(struct passthrough *path)
{
    const char *disk = path->target->device->disk_sysfs;
    path->page_bytes = (uint32_t)sysconf(_SC_PAGESIZE);
    path->scatter_bytes = sysfs_number(disk, "queue/max_segments", 16) * path->page_bytes;
    const uint64_t controller_bytes = sysfs_number(disk, "queue/max_hw_sectors_kb", 64) * KIB;
    const uint64_t bytes =
        min_u64(min_u64(controller_bytes, path->scatter_bytes), COMMAND_LIMIT_BYTES);
    path->split_bytes = (uint32_t)max_u64(round_down(bytes, path->block_bytes), path->block_bytes);
    path->discard_blocks = limit_blocks(path, "queue/discard_max_bytes");
    path->zero_blocks = limit_blocks(path, "queue/write_zeroes_max_bytes");
    path->has_fua = sysfs_number(disk, "queue/fua", 0) == 1;
}

bool passthrough_prepare(struct passthrough *path, const struct target *target,
                         const struct consent *consent, struct error *error)
{
    if (!check_reachable(target, error))
        return false;
    const uint32_t block_bytes = target->logical_block_bytes;
    const bool power_of_two = (block_bytes & (block_bytes - 1)) == 0;
    *path = (struct passthrough){
        .target = target,
        .consent = consent,
        .commands = target->device->driver->commands,
        .first_block = target->device->start_bytes / block_bytes,
        .block_bytes = block_bytes,
        .block_shift = power_of_two ? (uint32_t)__builtin_ctz(block_bytes) : 0,
    };
    find_limits(path);
    return path->commands->prepare(path, error);
}

static inline uint64_t blocks_in(const struct passthrough *path, uint64_t bytes)
{
    return path->block_shift ? bytes >> path->block_shift : bytes / path->block_bytes;
}

/* A buffer that starts inside a page spans one page more than its length suggests. */
static uint32_t piece_bytes(const struct passthrough *path, const uint8_t *data, uint32_t wanted)
{
    const uint32_t bytes = (uint32_t)min_u64(wanted, path->split_bytes);
    const uint64_t room = path->scatter_bytes - ((uintptr_t)data & (path->page_bytes - 1));
    if (bytes <= room)
        return bytes;
    return (uint32_t)max_u64(round_down(room, path->block_bytes), path->block_bytes);
}

static int refuse(int number, const char *reason, char detail[DETAIL_BYTES])
{
    text_format(detail, DETAIL_BYTES, "%s", reason);
    return -number;
}

int passthrough_encode(const struct passthrough *path, const struct request *request,
                       struct command *command, char detail[DETAIL_BYTES])
{
    *command = (struct command){.protocol = path->commands->protocol};
    if (request->op == OP_FLUSH || request->op == OP_PING) {
        path->commands->encode(path, request->op, (struct block_run){0}, command);
        return 0;
    }

    const uint64_t size = path->target->size_bytes;
    if (request->offset > size || request->length > size - request->offset)
        return refuse(ERANGE, "the request reaches past the end of the target", detail);
    command->writes = operation_modifies(request->op);
    if (command->writes &&
        !consent_covers(path->consent, path->target, request->offset, request->length))
        return refuse(EPERM, "the write guard has not consented to this write", detail);

    const uint64_t offset = request->offset + request->moved;
    const uint32_t rest = request->length - request->moved;
    const uint64_t block = blocks_in(path, offset);
    if (request->moved >= request->length || block * path->block_bytes != offset ||
        blocks_in(path, rest) * path->block_bytes != rest)
        return refuse(EINVAL, "the request is not made of whole sectors", detail);

    struct block_run extent = {path->first_block + block,
                               .fua = request->fua && !path->write_through};
    if (request->op <= OP_WRITE) {
        command->data = request->buffer + request->moved;
        command->data_bytes = piece_bytes(path, command->data, rest);
        extent.blocks = (uint32_t)blocks_in(path, command->data_bytes);
    } else {
        extent.blocks =
            (uint32_t)min_u64(blocks_in(path, rest),
                              request->op == OP_DISCARD ? path->discard_blocks : path->zero_blocks);
        if (extent.blocks == 0)
            return refuse(EOPNOTSUPP, "the disk has no such command", detail);
        command->data = memset(request->buffer, 0, path->block_bytes);
        command->data_bytes = path->block_bytes;
        command->covered_bytes = extent.blocks * path->block_bytes;
    }
    path->commands->encode(path, request->op, extent, command);
    return 0;
}
