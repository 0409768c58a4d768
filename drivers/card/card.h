/* What a RAID card says of itself, of one of its logical disks, and of its drives. */
#ifndef STRATA_DRIVERS_CARD_CARD_H
#define STRATA_DRIVERS_CARD_CARD_H

#include "drivers/commands/command.h"
#include "drivers/health/health.h"

#define CARD_DRIVES_MAX 256

/* In all of these types, what is unknown is 0, "" or NAN. Nothing is fine by default. */

enum write_policy { POLICY_UNKNOWN, POLICY_WRITE_THROUGH, POLICY_WRITE_BACK };
enum battery { BATTERY_UNKNOWN, BATTERY_NONE, BATTERY_GOOD, BATTERY_LEARNING, BATTERY_FAULTY };
enum logical_state { LOGICAL_UNKNOWN, LOGICAL_OPTIMAL, LOGICAL_DEGRADED, LOGICAL_OFFLINE };

struct card_drive {
    struct drive_address address; /* for smartctl; no node if that cannot reach it */
    char slot[32];                /* "252:3", its enclosure and slot */
    char model[32], serial[SERIAL_BYTES];
    const char *state; /* "online", "failed", "rebuilding", "spare"...; NULL if unknown */
    bool failed;
    bool member; /* of this logical disk, if the card's `members_known` */
    double media_errors, other_errors, predicted_failures;
};

struct card {
    char path[PATH_MAX]; /* of the logical disk */
    char name[NODE_NAME_BYTES], driver[NODE_NAME_BYTES];
    bool asked;                 /* it is of a kind that answers more than sysfs does */
    char silence[DETAIL_BYTES]; /* the first reason why it did not: a clause */

    char model[128], firmware[96], serial[SERIAL_BYTES];
    uint64_t cache_bytes;
    enum battery battery;
    const char *battery_fault; /* of a faulty one: "must be replaced", "is too hot"... */

    char level[16]; /* "raid5" */
    uint64_t chunk_bytes;
    uint32_t members, data_members;
    enum logical_state state;
    const char *activity; /* "being initialised"...; NULL if it is idle */
    enum write_policy policy, configured_policy;
    bool drives_cache; /* the card has switched the drives' own caches on */

    bool members_known;
    size_t drive_count;
    struct card_drive *drives;
};

/* Whether a whole disk is a RAID card's logical disk. It looks at sysfs only. */
bool is_card_disk(const struct node *disk);

/*
 * Reads the card of a whole disk, by name; NULL if there is none. It only sends queries that change
 * nothing and wake no drive, but it may block.
 */
struct card *card_read(const char *node);
struct card *card_of_disk(const struct node *disk);
void card_free(struct card *card); /* takes NULL */

/* "sdb's drive in slot 252:3 (serial Z1X2)" */
struct node_title card_drive_title(const struct card *card, const struct card_drive *drive);

/* Adds the next drive of a card that shows them to smartctl alone. False if there is no more. */
bool card_find_drive(struct card *card, const struct health_query *query);

/* The card's own word on a drive, and smartctl's. It may take the query's timeout. */
void card_drive_health(const struct card_drive *drive, const struct health_query *query,
                       struct health *health);

/* For the cards' own files. */
struct card_drive *card_add_drive(struct card *card); /* NULL when there are too many */

#endif
