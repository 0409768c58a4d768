/* The firmware of MegaRAID cards, which Dell sells as PERC. */
#ifndef STRATA_DRIVERS_CARD_MEGARAID_H
#define STRATA_DRIVERS_CARD_MEGARAID_H

#include "drivers/card/card.h"

/*
 * The kernel passes on any opcode, and some erase every array. So the transport takes none, but
 * only one of these, which all just read.
 */
enum megaraid_query {
    MEGARAID_CARD,
    MEGARAID_BATTERY,
    MEGARAID_LOGICAL_DISK, /* by its number */
    MEGARAID_CONFIGURATION,
    MEGARAID_DRIVES,
    MEGARAID_DRIVE,        /* by its id */
    MEGARAID_DRIVE_SERIAL, /* likewise; INQUIRY's page 80h, for ids up to 255 */
};

struct megaraid_request {
    enum megaraid_query query;
    uint16_t host; /* the SCSI host's number */
    uint16_t argument;
    uint8_t *data; /* what the card does not fill in stays as it was */
    uint32_t bytes;
};

/* Returns the card's status, which is 0 for success, or -errno. */
typedef int megaraid_transport(const struct megaraid_request *request);

megaraid_transport megaraid_send;
void megaraid_transport_set(megaraid_transport *fixture); /* NULL restores megaraid_send */

void megaraid_read(uint16_t host, uint8_t logical_disk, struct card *card);

#endif
