/* A device's own command, its reply, and the transport between them. */
#ifndef STRATA_DRIVERS_COMMANDS_COMMAND_H
#define STRATA_DRIVERS_COMMANDS_COMMAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SENSE_BYTES 64
#define DETAIL_BYTES 200 /* room for a failure in words */
#define QUERY_TIMEOUT_MS 20000

enum protocol { PROTOCOL_SCSI, PROTOCOL_NVME, PROTOCOL_NVME_ADMIN };

struct command {
    enum protocol protocol;
    bool writes; /* the data goes to the device */
    uint8_t *data;
    uint32_t data_bytes;
    uint32_t covered_bytes; /* of the disk, where it is not the data that goes there */
    uint32_t timeout_ms;    /* 0: the system's own */
    union {
        struct {
            uint8_t cdb[16];
            uint8_t cdb_bytes; /* exact: some adapters reject a padded command */
        } scsi;
        struct {
            uint8_t opcode;
            uint32_t namespace_id;
            uint32_t dword10, dword11, dword12;
        } nvme;
    };
};

/* Every field is as the device or the system gave it, and may be nonsense. */
struct reply {
    int refusal;     /* the errno with which the system turned the command down, or 0 */
    uint32_t status; /* SCSI's or NVMe's */

    /* SCSI only. */
    uint16_t host_status, driver_status;
    int32_t residual_bytes;
    uint8_t sense_bytes;
    uint8_t sense[SENSE_BYTES];
};

/* Sends a command to an open disk and waits for its reply. */
typedef void transport(int descriptor, const struct command *command, struct reply *reply);

transport command_send;
transport system_transport;

/* Puts a fixture in place of the system's transport; NULL restores it. */
void command_transport_set(transport *fixture);

/* Words for a reply's `refusal`, which it returns negated. */
int command_explain_refusal(int refusal, char detail[DETAIL_BYTES]);

#endif
