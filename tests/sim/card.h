/* A MegaRAID card with one logical disk, behind megaraid_transport_set. */
#ifndef STRATA_TESTS_SIM_CARD_H
#define STRATA_TESTS_SIM_CARD_H

#include "core/base/random.h"
#include "drivers/card/megaraid.h"

#define SIM_CARD_HOST 7
#define SIM_CARD_DISK 3      /* the logical disk's number */
#define SIM_CARD_FIRST_ID 10 /* of drive 0, which is in slot 0 and has the serial "SIM-0" */

extern struct sim_card {
    uint8_t level, stripe_code, span_drives, spans, state, progress;
    uint8_t configured_policy, policy, drives_cache;
    bool has_battery;
    uint32_t battery_flags;
    uint32_t other_arrays; /* which lengthen the configuration */
    uint32_t drive_count;  /* the members, then spares */
    struct {
        uint8_t state, media_errors, predictions;
        bool dropped; /* from its array */
    } drives[40];

    /* What goes wrong with the queries in this mask. */
    unsigned spoilt;
    int status;
    uint32_t reply_bytes; /* no more arrive */
    bool blank;
    struct random *noise;
} sim_card;

/* A sound RAID5 of four drives and a spare, with chunks of 256 KiB, write-back and a battery. */
void sim_card_install(void);

#endif
