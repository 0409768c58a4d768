/* Commands and replies in the forms that Linux takes and gives. */
#ifndef STRATA_DRIVERS_COMMANDS_WITH_LINUX_WIRE_H
#define STRATA_DRIVERS_COMMANDS_WITH_LINUX_WIRE_H

#include <scsi/sg.h>

#include "drivers/commands/command.h"

/* The header points into both arguments, which must outlive the command. */
static inline struct sg_io_hdr sg_header_for(const struct command *command, struct reply *reply)
{
    const int direction = command->writes ? SG_DXFER_TO_DEV : SG_DXFER_FROM_DEV;
    return (struct sg_io_hdr){
        .interface_id = 'S',
        .dxfer_direction = command->data_bytes ? direction : SG_DXFER_NONE,
        .cmd_len = command->scsi.cdb_bytes,
        .cmdp = (unsigned char *)command->scsi.cdb,
        .dxfer_len = command->data_bytes,
        .dxferp = command->data,
        .mx_sb_len = sizeof reply->sense,
        .sbp = reply->sense,
        .timeout = command->timeout_ms,
    };
}

static inline void sg_take_reply(const struct sg_io_hdr *header, struct reply *reply)
{
    reply->refusal = 0;
    reply->status = header->status;
    reply->host_status = header->host_status;
    reply->driver_status = header->driver_status;
    reply->residual_bytes = header->resid;
    reply->sense_bytes = header->sb_len_wr;
}

/* Initialises a struct nvme_passthru_cmd or a struct nvme_uring_cmd, whose fields agree. */
#define NVME_FIELDS_OF(command)                                                                    \
    .opcode = (command)->nvme.opcode, .nsid = (command)->nvme.namespace_id,                        \
    .addr = (uintptr_t)(command)->data, .data_len = (command)->data_bytes,                         \
    .cdw10 = (command)->nvme.dword10, .cdw11 = (command)->nvme.dword11,                            \
    .cdw12 = (command)->nvme.dword12, .timeout_ms = (command)->timeout_ms

/* `result` is -errno, or the device's status. It is never a count of bytes. */
static inline void nvme_take_reply(int result, struct reply *reply)
{
    reply->refusal = result < 0 ? -result : 0;
    reply->status = result > 0 ? (uint32_t)result : 0;
}

#endif
