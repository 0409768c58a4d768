/* A command and its reply in hexadecimal, for a bug report. */
#ifndef STRATA_DRIVERS_COMMANDS_EXCHANGE_H
#define STRATA_DRIVERS_COMMANDS_EXCHANGE_H

#include "drivers/commands/command.h"

struct exchange {
    char command[96]; /* SCSI's CDB, or NVMe's opcode and words */
    char status[64];
    char sense[3 * SENSE_BYTES]; /* "" if there is none */
};

void exchange_spell(const struct command *command, const struct reply *reply,
                    struct exchange *exchange);

#endif
