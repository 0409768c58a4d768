/* Which disks, or which columns, take longer for a small request than their peers. */
#ifndef STRATA_PROBES_RAID_LAG_H
#define STRATA_PROBES_RAID_LAG_H

#include "probes/raid/cache.h"
#include "probes/raid/members.h"

#define LAG_ROUNDS 3

struct lag {
    bool known;                      /* of every one that has peers */
    double ns[ARRAY_DISKS_MAX];      /* 0 if it had too few requests */
    double peer_ns[ARRAY_DISKS_MAX]; /* what is usual among its peers */
    uint64_t slow;                   /* a bit for each that was slow in every round */
};

struct lag_rounds {
    size_t count;
    uint64_t peers[ARRAY_DISKS_MAX]; /* of each, with itself */
    double ns[LAG_ROUNDS][ARRAY_DISKS_MAX];
    double least_ns; /* peers are taken to need this long, even if they are quicker */
};

struct lag lag_compare(const struct lag_rounds *rounds);

/*
 * By the kernel's counters, which needs no knowledge of the layout. A disk is held against those of
 * its model, or against all if it is the only one. `read_ns` is the target's, for one at a time.
 */
struct lag lag_of_disks(struct open_queues *queues, const struct array_disks *disks,
                        enum operation op, double read_ns);

/* Of writes, where the system shows no disks. They must reach the media, or a flush must. */
struct lag lag_of_columns(struct open_queues *queues, const struct cache *cache,
                          const struct array_layout *layout);

#endif
