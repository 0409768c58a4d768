/* NVMe's commands. */
#ifndef STRATA_DRIVERS_COMMANDS_NVME_H
#define STRATA_DRIVERS_COMMANDS_NVME_H

#include "drivers/commands/passthrough.h"

enum nvme_admin_opcode { NVME_GET_LOG_PAGE = 0x02, NVME_IDENTIFY = 0x06, NVME_GET_FEATURES = 0x0a };

extern const struct command_set nvme_commands;

/* An admin command that fills `data`, off the timed path: 0, or -errno and the reason. */
int nvme_ask(int descriptor, enum nvme_admin_opcode opcode, uint32_t namespace_id, uint32_t dword10,
             uint8_t *data, uint32_t data_bytes, char detail[DETAIL_BYTES]);

#endif
