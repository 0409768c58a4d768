/* Each column on its own: how fast it reads, and how many reads it serves at once. */
#ifndef STRATA_PROBES_RAID_MEMBERS_H
#define STRATA_PROBES_RAID_MEMBERS_H

#include "probes/raid/disks.h"
#include "probes/raid/layout.h"

#define COLUMN_DEPTH_MAX 128

/* How one column's reads scale. */
struct service {
    double read_ns;     /* alone */
    double pair_gain;   /* of two reads at a time over one */
    uint32_t depth;     /* enough to keep it busy */
    double iops;        /* at that depth */
    double parallelism; /* reads served at once */
};

struct members {
    bool known;
    double iops[MEMBERS_MAX]; /* NAN for a missing column */
    double typical_iops;
    bool slow[MEMBERS_MAX];
    uint64_t disks[MEMBERS_MAX]; /* a bit for each array_disk that serves it; 0 if unknown */
    uint32_t fastest, slowest;
    struct service service; /* of the fastest */
};

void members_measure(struct open_queues *queues, const struct array_layout *layout,
                     const struct array_disks *disks, struct members *members);
double read_iops(struct open_queues *queues, struct grid places, uint32_t depth, uint64_t count);
struct service service_measure(struct open_queues *queues, struct grid places);

/* One at a time, so a single disk and not a set of mirrors. */
static inline bool service_is_serial(const struct service *service)
{
    return service->parallelism < 1.5;
}

#endif
