/* What a SCSI reply means. */
#ifndef STRATA_DRIVERS_COMMANDS_SCSI_REPLY_H
#define STRATA_DRIVERS_COMMANDS_SCSI_REPLY_H

#include "core/result/events.h"
#include "drivers/commands/command.h"

enum sense_key {
    SENSE_RECOVERED = 1,
    SENSE_ILLEGAL_REQUEST = 5,
    SENSE_UNIT_ATTENTION = 6,
};

struct sense {
    bool valid;
    bool deferred; /* it concerns an earlier command */
    uint8_t key, code, qualifier;

    /* The registers with which a drive answered an ATA command, if it was one. */
    bool has_registers;
    uint8_t count, lba_mid, lba_high;
};

/* Takes the fixed and the descriptor format, and reads nothing past `length`. */
struct sense sense_parse(const uint8_t *bytes, size_t length);
struct sense sense_of(const struct reply *reply);

/* Checks every status. The bytes that were moved, or -errno and the reason. */
int64_t scsi_judge(const struct command *command, const struct reply *reply,
                   char detail[DETAIL_BYTES]);

/* Whether the reply to a request tells of trouble, even beside success; if so, which. */
bool scsi_event(const struct reply *reply, struct event *event, char words[DETAIL_BYTES]);

/* For queries off the timed path: sends, tries again where the disk asks for that, and judges. */
int64_t scsi_ask(int descriptor, const struct command *command, struct reply *reply,
                 char detail[DETAIL_BYTES]);

#endif
