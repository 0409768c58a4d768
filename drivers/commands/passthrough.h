/*
 * Requests as a device's own commands. Such commands address the whole disk and heed no open mode,
 * so passthrough_encode, through which they all pass, keeps them to the target and to the consent.
 */
#ifndef STRATA_DRIVERS_COMMANDS_PASSTHROUGH_H
#define STRATA_DRIVERS_COMMANDS_PASSTHROUGH_H

#include "core/engine/backend.h"
#include "drivers/commands/command.h"
#include "drivers/target/device.h"

/* What is needed to build commands for one target. */
struct passthrough {
    const struct target *target;
    const struct consent *consent; /* may be NULL */
    const struct command_set *commands;

    uint64_t first_block; /* of the partition */
    uint32_t block_bytes;
    uint32_t block_shift; /* 0 if block_bytes is no power of two */
    uint32_t split_bytes; /* the most that one command moves */
    uint32_t page_bytes;
    uint64_t scatter_bytes; /* as many pages as the controller can gather for one command */

    /* Set by the command set. */
    uint32_t timeout_ms;
    uint32_t namespace_id;
    uint32_t discard_blocks, zero_blocks; /* the most for one command; 0 if there is none */
    bool has_fua;
    bool write_through;              /* the system knows of no write cache */
    bool long_transfers, long_flush; /* SCSI: only the 16-byte forms will do */
    bool long_zeros;                 /* SCSI: the disk lists WRITE SAME(16) */
    enum { BY_UNMAP, BY_WRITE_SAME_16, BY_WRITE_SAME_10, BY_ZEROS } discard_form; /* SCSI */
    char queue_node[PATH_MAX]; /* the sysfs directory of the sg or ng twin; "" if there is none */
};

/* A run of blocks on the whole disk. */
struct block_run {
    uint64_t block;
    uint32_t blocks;
    bool fua;
};

enum pingers { PINGED_BY_NOBODY, PINGED_BY_ROOT, PINGED_BY_ANYONE };

struct command_set {
    enum protocol protocol;
    enum pingers pingers;

    /* Fills in its part, perhaps lowering split_bytes, or says why the disk cannot be served. */
    bool (*prepare)(struct passthrough *path, struct error *error);

    /*
     * Completes a command whose data fields are set and whose others are zero. To discard or zero,
     * the data is a block of zeros, for the command's parameters.
     */
    void (*encode)(const struct passthrough *path, enum operation op, struct block_run extent,
                   struct command *command);

    /* The bytes that were moved, or -errno and the reason. -EAGAIN asks for another try. */
    int64_t (*decode)(const struct passthrough *path, const struct command *command,
                      const struct reply *reply, char detail[DETAIL_BYTES]);
};

/* For an attached target. It refuses files, stacked devices and disks of no known command set. */
bool passthrough_prepare(struct passthrough *path, const struct target *target,
                         const struct consent *consent, struct error *error);

/* The command for the next piece of a request: 0, or -errno and the reason why there is none. */
int passthrough_encode(const struct passthrough *path, const struct request *request,
                       struct command *command, char detail[DETAIL_BYTES]);

/* Lowers split_bytes to at most so many blocks. */
void passthrough_limit_blocks(struct passthrough *path, uint64_t blocks);

#endif
