/* The condition of a software array: md, or device-mapper's raid and mirror, which LVM uses. */
#ifndef STRATA_DRIVERS_GRAPH_ARRAY_H
#define STRATA_DRIVERS_GRAPH_ARRAY_H

#include "drivers/graph/graph.h"
#include "drivers/map/dm_words.h"
#include "drivers/os/sysfs.h"

#define DM_MEMBERS_LIMIT 253

/* By slot. md's members have directories in sysfs instead. */
struct dm_members {
    struct dm_member {
        char number[24]; /* "253:4", or "-" if the slot is empty */
        enum member_state state;
    } at[DM_MEMBERS_LIMIT];
};

double share_done(const char *completed); /* of "32648 / 522240", with or without spaces; or NAN */

/* From the kernel's word for it, and what share_done takes. */
void array_set_action(struct array_condition *condition, const char *action, const char *completed);

/* Each is false if the device with this directory is no such array. */
bool md_array_read(const char *directory, struct array_condition *condition);
bool dm_array_read(const char *directory, const struct dm_words *status,
                   struct array_condition *condition, struct dm_members *members);

/* `member` is md's directory for it, md/dev-NAME. The slot is -1 if it has none. */
int md_member_slot(const char *member);
enum member_state md_member_state(const char *member);
bool md_member_is_journal(const char *member);    /* even if it has failed */
uint64_t md_member_bad_bytes(const char *member); /* at least: sysfs shows one page of the list */

#endif
