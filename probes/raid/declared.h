/* What the kernel or the card says of an array, and md's own account of its work. Reads only. */
#ifndef STRATA_PROBES_RAID_DECLARED_H
#define STRATA_PROBES_RAID_DECLARED_H

#include "core/engine/target.h"
#include "drivers/sysfs.h"

/* 0 and "" are unknown. */
struct geometry {
    uint64_t chunk_bytes;
    uint32_t members;
    uint32_t data_members; /* chunks of data in a stripe */
    char level[16];
};

struct declared {
    const char *source; /* "md", "queue limits", or NULL if nothing is declared */
    struct geometry geometry;
    uint64_t start_bytes; /* of the target on the array, as far as is known */

    /* Of md alone. */
    bool is_md;
    char md_directory[PATH_MAX];
    char thread_directory[PATH_MAX]; /* "" if the level has no thread */
};

void declared_read(const struct target *target, struct declared *declared);

/* Totals over all members. */
struct md_work {
    bool members_known, thread_known;
    uint64_t reads, read_bytes, writes, write_bytes;
    uint64_t thread_ns;
};

struct md_work md_work_now(const struct declared *declared);
struct md_work md_work_since(const struct declared *declared, const struct md_work *before);

#endif
