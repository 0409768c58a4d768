/* The condition of a software array: md, or device-mapper's raid and mirror, which LVM uses. */
#ifndef STRATA_DRIVERS_ARRAY_H
#define STRATA_DRIVERS_ARRAY_H

#include "drivers/map/dm_words.h"
#include "drivers/sysfs.h"

#define DM_MEMBERS_LIMIT 253

struct array_condition {
    char level[32];
    uint32_t slots;
    uint32_t degraded; /* slots that are empty, have failed or are still being filled */
    char sync_action[16];
    const char *activity; /* that action in words, as in "rebuilding"; NULL if it is idle */
    double progress;      /* of the activity; NAN if unknown */
};

enum member_state { MEMBER_ACTIVE, MEMBER_REBUILDING, MEMBER_FAILED, MEMBER_SPARE, MEMBER_JOURNAL };

/* By slot. md's members have directories in sysfs instead. */
struct dm_members {
    struct dm_member {
        char number[24]; /* "253:4", or "-" if the slot is empty */
        enum member_state state;
    } at[DM_MEMBERS_LIMIT];
};

const char *member_state_name(enum member_state state);

/* Each is false if the device with this directory is no such array. */
bool md_array_read(const char *directory, struct array_condition *condition);
bool dm_array_read(const char *directory, const struct dm_words *status,
                   struct array_condition *condition, struct dm_members *members);

/* Of either kind. All zero if it is neither. */
struct array_condition array_condition_of(const char *directory);

/* `member` is md's directory for it, md/dev-NAME. The slot is -1 if it has none. */
int md_member_slot(const char *member);
enum member_state md_member_state(const char *member);
bool md_member_is_journal(const char *member); /* even if it has failed */

#endif
