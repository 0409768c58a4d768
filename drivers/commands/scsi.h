/* SCSI block commands, which ATA disks and RAID cards take too. */
#ifndef STRATA_DRIVERS_COMMANDS_SCSI_H
#define STRATA_DRIVERS_COMMANDS_SCSI_H

#include "drivers/commands/passthrough.h"

#define ATA_CHECK_POWER_MODE 0xe5
#define VPD_BLOCK_LIMITS 0xb0

/* They differ only in the ping. */
extern const struct command_set scsi_commands, ata_commands, card_commands;

/* Whether the kernel's SCSI disk driver serves the target. */
bool scsi_is_disk(const struct target *target);

/* A driver's `measure`, by READ CAPACITY. */
bool scsi_measure(struct target *target);

/* A query that reads into `data`. The caller fills in the rest of the CDB. */
struct command scsi_query(uint8_t opcode, uint8_t cdb_bytes, uint8_t *data, uint32_t data_bytes);

/* A page of vital product data: the kernel's copy, or else the disk's. Its length, or 0. */
size_t scsi_vpd_page(const struct target *target, uint8_t code, uint8_t *page, uint8_t size);

/* An ATA command inside a SCSI one. It reads one sector, or moves nothing if `sector` is NULL. */
struct command ata_query(uint8_t ata_command, uint8_t *sector);

#endif
