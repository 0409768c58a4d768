/* What the system counted at a device: totals since boot, or the difference of two readings. */
#ifndef STRATA_CORE_RESULT_COUNTERS_H
#define STRATA_CORE_RESULT_COUNTERS_H

#include "core/result/json.h"

struct traffic {
    uint64_t read_ios, read_bytes;
    uint64_t write_ios, write_bytes;
};

struct device_counters {
    bool known;
    uint64_t read_ios, read_bytes, read_ns;
    uint64_t write_ios, write_bytes, write_ns;
    uint64_t discard_ios, discard_bytes;
    uint64_t flushes, flush_ns; /* under a volume, of the disks: volumes count none */
    uint64_t busy_ns;           /* with any request in flight; coarse */
    uint64_t neighbour_bytes;   /* moved by other partitions and volumes on the same disks */
    uint64_t disk_id;           /* the same for targets that share their first disk; 0 if unknown */

    bool stacked;       /* a volume, under which `bottom` was counted */
    bool uncounted_top; /* it keeps no count itself: all figures are the disks', parity and all */
    bool may_be_off;    /* the counters may stand still whatever happens */
    struct traffic bottom; /* of the disks that hold the data, together */
};

/* A volume's counters, given its own and the sum of its disks'. Either may be unknown. */
struct device_counters counters_of_stack(const struct device_counters *top,
                                         const struct device_counters *bottom);

struct device_counters counters_since(const struct device_counters *before,
                                      const struct device_counters *after);
struct device_counters counters_sum(const struct device_counters *a,
                                    const struct device_counters *b);

/* What the disks at the bottom saw, as far as that is known. */
struct traffic counters_at_bottom(const struct device_counters *counters);

json_t *counters_to_json(const struct device_counters *counters);

#endif
