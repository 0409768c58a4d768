/* What the kernel or the card says of an array, and md's own account of its work. Reads only. */
#ifndef STRATA_PROBES_RAID_DECLARED_H
#define STRATA_PROBES_RAID_DECLARED_H

#include "drivers/card/card.h"

/* 0 and "" are unknown. */
struct geometry {
    uint64_t chunk_bytes;
    uint32_t members;
    uint32_t data_members; /* chunks of data in a stripe */
    char level[16];
};

struct declared {
    const char *source; /* "md", "card", "queue limits", or NULL if nothing is declared */
    struct geometry geometry;
    bool start_unknown;    /* a volume or a filesystem may add an offset of its own */
    uint64_t start_bytes;  /* of the target on the array, as far as is known */
    const struct node *md; /* the target, or what it is a partition of, if that is md's */
};

struct declared declared_of(const struct target *target, const struct card *card); /* may be NULL */

struct md_work {
    struct device_counters members; /* all together */
    double thread_ns;               /* NAN if unknown */
};

struct md_work md_work_now(const struct declared *declared);
struct md_work md_work_since(const struct declared *declared, const struct md_work *before);

#endif
