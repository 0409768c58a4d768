/*
 * The logbook of settings: what each was, and what strata has made of it. It is the only writer of
 * settings. It holds no pointer, so that another process can put all back from shared memory,
 * whenever the writer dies (probes/run/keeper.h).
 */
#ifndef STRATA_DRIVERS_TUNING_LOGBOOK_H
#define STRATA_DRIVERS_TUNING_LOGBOOK_H

#include <stdatomic.h>

#include "drivers/graph/graph.h"

#define LOGBOOK_LIMIT 8192
#define SETTING_BYTES 64

enum entry_habit {
    HABIT_NONE,
    HABIT_HELD,  /* a reset by its family is undone, and is not taken as part of the change */
    HABIT_FADES, /* the kernel outgrows it under load, so each logbook_apply writes it again */
};

struct logbook_entry {
    char device[NODE_NAME_BYTES];
    char directory[512];       /* the device's, in sysfs */
    char place[SETTING_BYTES]; /* within that: "queue/scheduler" */

    /* The index of its family's first entry. Writing one may reset those after it in the family. */
    size_t family;
    enum entry_habit habit;

    char was[SETTING_BYTES];   /* what it must be in the end */
    char ours[SETTING_BYTES];  /* what it read after strata's last write to the family */
    char asked[SETTING_BYTES]; /* of the last logbook_apply, or "" */
    uint64_t errors;           /* its disk's count of them, at that write */
    bool written;              /* it takes a write to get from the start to the present values */
    bool foreign;              /* someone else changed it: `was` is their value */
};

/* Start from zeros. */
struct logbook {
    atomic_bool applying, closing, closed;
    atomic_size_t writing; /* 1 + the entry whose write has yet to be read back */
    atomic_size_t writes;  /* that have returned */
    size_t count;
    struct logbook_entry entries[LOGBOOK_LIMIT];
};

/* Notes its present value. `family` is `count` for a new one. False if there is no room. */
bool logbook_add(struct logbook *logbook, const struct node *node,
                 const struct node_setting *setting, size_t family, enum entry_habit habit);

enum logbook_answer {
    LOGBOOK_APPLIED,
    LOGBOOK_REFUSED,   /* the kernel does not take one of the values */
    LOGBOOK_DISTURBED, /* someone else has changed a setting */
    LOGBOOK_CLOSED,
};

/* `wanted` has a value for each entry, or NULL for what the start and the others' writes leave. */
enum logbook_answer logbook_apply(struct logbook *logbook, const char *const *wanted);

/* Whether someone else has changed one of its family, for which nothing may be wanted again. */
bool logbook_is_pinned(const struct logbook *logbook, size_t index);

/* Puts all back, once the writer has left logbook_apply or is dead. Blocks while a disk hangs. */
void logbook_close(struct logbook *logbook);

/* Whether it is not as it was, nor has gone with its disk. */
bool logbook_is_astray(const struct logbook_entry *entry);

#endif
