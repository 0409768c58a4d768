/* The settings under a target that can be tried without risk to data, and their values. */
#ifndef STRATA_DRIVERS_TUNING_KNOBS_H
#define STRATA_DRIVERS_TUNING_KNOBS_H

#include "drivers/tuning/logbook.h"

#define KNOBS_LIMIT 64
#define KNOB_VALUES_LIMIT 8

/* What a load must do for a setting to have any effect on it. */
enum load_trait { READS_BUFFERED = 1 << 0, WRITES_BACK = 1 << 1 };

/* One setting of like devices that have one value of it, such as an array's members. */
struct knob {
    const char *name; /* as in sysfs */
    size_t value_count;
    const char *values[KNOB_VALUES_LIMIT]; /* the present one, then the others, ascending */
    bool graded;                           /* the last value gives the most room */
    size_t roomy;               /* the value at which it is seldom the limit; 0: it is there */
    const struct knob *partner; /* whose value may decide whether this one matters; or NULL */

    size_t device_count;
    const struct node **devices;
    size_t *entries; /* of the logbook, one for each device */
};

/* Those that are the lesser change come first. */
struct knobs {
    size_t count;
    struct knob at[KNOBS_LIMIT];
};

const char *tunable_name(size_t index); /* NULL past the last */

struct knob_filter {
    uint32_t names;  /* a bit for each tunable_name */
    uint32_t traits; /* enum load_trait, of any of the loads */
};

/* Enters them in the logbook, with all that writing them may reset. Writes nothing. */
bool knobs_find(const struct graph *graph, struct knob_filter filter, struct logbook *logbook,
                struct arena *arena, struct knobs *knobs, struct error *error);

/* Sees that the settings can be written, and keeps a second run off them until the arena goes. */
bool knobs_reserve(const struct graph *graph, struct arena *arena, struct error *error);

/* reload.c: a sentence with the cure, if a parameter of its driver keeps its queue short. */
bool node_advise_reload(const struct node *node, struct text *advice);

/* identity.c: a udev rule's test for this device under any name. False if nothing tells it. */
bool node_udev_match(const struct node *node, struct text *match);

/* Whether LVM sets that file of sysfs as it activates the volume, and so overrides any udev rule.
 */
bool lvm_sets(const struct node *node, const char *place);

#endif
