/* What is measured. drivers/ makes targets; everyone else sees them as constant. */
#ifndef STRATA_CORE_ENGINE_TARGET_H
#define STRATA_CORE_ENGINE_TARGET_H

#include "core/engine/machine.h"
#include "core/result/measurement.h"

enum target_kind {
    TARGET_DISK,      /* a disk or partition, by its block or character node */
    TARGET_FILE,      /* an existing file */
    TARGET_DIRECTORY, /* once attached, a scratch file in it */
    TARGET_MEMORY,    /* /dev/zero: the memory-copy ceiling */
};

struct descriptors {
    int cached;
    int direct; /* -1 where the system refuses uncached I/O */
};

struct device;  /* drivers/target/device.h */
struct consent; /* drivers/guard/guard.h */

struct target;

struct disk_zone {
    uint64_t start, capacity; /* the rest of the zone holds nothing */
    uint64_t written;         /* up to the write pointer; the capacity where there is none */
    bool sequential;          /* has a write pointer */
    bool active;              /* partly written, or held open */
    bool held_open;
    bool read_only; /* or offline */
};

struct zoning {
    uint64_t count; /* 0: the target is not zoned */
    uint64_t zone_bytes;
    bool host_managed;                 /* writes anywhere but at the write pointer fail */
    uint32_t write_bytes;              /* writes come in multiples */
    uint32_t open_limit, active_limit; /* of zones being written, and partly written; 0: none */

    /* For an attached target: fills all `count` zones; empties one that the consent covers. */
    bool (*report)(const struct target *target, struct disk_zone *zones, struct error *error);
    bool (*reset)(const struct target *target, const struct consent *consent, uint64_t offset,
                  struct error *error);
};

struct target {
    char *path;   /* as typed */
    size_t index; /* among the run's targets */
    enum target_kind kind;
    uint64_t size_bytes;
    uint32_t logical_block_bytes; /* uncached I/O comes in multiples; not always a power of two */
    uint32_t physical_block_bytes;
    uint32_t max_transfer_bytes; /* of one command; 0 if unknown */
    bool passthrough_only;       /* the system cannot use its sector size; its own commands can */
    bool never_cached; /* a BSD's raw node: every descriptor is uncached, and moves whole sectors */
    bool on_volume;    /* md or device-mapper lies under it */
    bool shallow;      /* a disk under it queues so few requests that submitting one often blocks */
    bool thin;         /* a thin pool lies under it, which reads nothing for unwritten blocks */
    bool write_back;   /* every disk under it has a volatile cache, so flushes must reach them */
    bool flush_stops_short;      /* its filesystem's flush does not reach the drive's cache */
    uint32_t cached_below_bytes; /* shorter writes go to the page cache, even if uncached */
    struct zoning zoning;
    struct interrupt_lines interrupt_lines;
    struct descriptors read_only;
    char cache_reason[200]; /* why even uncached I/O is served from memory here, or "" */
    struct device *device;  /* NULL for a simulated target */

    /* Leaves `known` false where there are no counters. Any thread may call it. */
    void (*read_counters)(const struct target *target, struct device_counters *counters);

    /* Optional. If the system knows the disk to be gone, in what way; otherwise NULL. */
    const char *(*how_gone)(const struct target *target);
};

#endif
