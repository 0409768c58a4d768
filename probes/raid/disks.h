/* The disks under an array as the system knows them, and what the kernel says of its condition. */
#ifndef STRATA_PROBES_RAID_DISKS_H
#define STRATA_PROBES_RAID_DISKS_H

#include "core/base/text.h"
#include "core/engine/backend.h"
#include "drivers/graph/graph.h"

#define ARRAY_DISKS_MAX 64 /* a set of them is a bit for each */

struct array_disk {
    const struct node *node;
    const struct node *member; /* what the array was given: the same, or a volume on it */
    const struct node *array;  /* of nested ones the lowest; NULL if it is in none */
    int slot;                  /* md's "RaidDevice"; -1 if it has none */
    enum member_state state;
};

struct array_disks {
    size_t count; /* 1 or 0 behind a card, which shows one disk */
    struct array_disk at[ARRAY_DISKS_MAX];

    /* The software array under the target that is worst off; NULL if there is none. */
    const struct node *array;
    struct array_condition condition;
};

/* The disks come in the order of their slots. */
void array_disks_list(const struct graph *graph, struct array_disks *disks);

/* Takes over what has gone wrong since, by a later graph. */
void array_disks_update(const struct graph *later, struct array_disks *disks);

uint64_t disks_in_state(const struct array_disks *disks, enum member_state state);

/* The active disks of the same array as this one, itself too; if `alike`, those of its model. */
uint64_t disk_peers(const struct array_disks *disks, size_t index, bool alike);

/* Adds "sdc (serial Z1X2) in slot 1 and sdd in slot 2", as far as that is known. */
void disks_add_names(struct text *text, const struct array_disks *disks, uint64_t which);

/* The kernel's account of each disk's reads or writes. Add it with `sign` -1 before, and 1 after.
 */
struct disk_traffic {
    uint64_t of[ARRAY_DISKS_MAX], ns[ARRAY_DISKS_MAX];
};
void disk_traffic_add(const struct array_disks *disks, enum operation op, int sign,
                      struct disk_traffic *traffic);

/*
 * Which disks served `sent` reads, given what the kernel counted meanwhile. None if other traffic
 * leaves a doubt: a wrong name would have the wrong disk pulled.
 */
uint64_t disks_that_served(const struct array_disks *disks, const struct disk_traffic *reads,
                           uint64_t sent);

#endif
