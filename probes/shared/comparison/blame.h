/* Where the difference between two disks lies. A pure function of the standard workloads. */
#ifndef STRATA_PROBES_SHARED_COMPARISON_BLAME_H
#define STRATA_PROBES_SHARED_COMPARISON_BLAME_H

#include <stdbool.h>

#define CACHED_RECORD_BYTES (128 * 1024)

/* The times are one over a rate, and NAN if they were not measured. */
struct side_times {
    double command_ns, cached_ns;
    double single_ns;          /* of a small random read, one at a time */
    double ns;                 /* of the workload in which the two differ */
    double cpu_ns;             /* likewise */
    bool cpu_is_bound;         /* that is only a lower bound */
    double queue_depth;        /* that the controller gives the disk */
    const char *queue_setting; /* which sets that */
    bool programmed_io;        /* the processor moves the data over the link */
    bool on_volume;
};

struct gap_evidence {
    struct side_times slow, fast;
    double record_bytes, depth;
    bool pinged;       /* the command moved no data; else it read one sector again and again */
    bool dearer_above; /* a split books the extra processor time to no layer of the stack */
};

enum gap_cause {
    GAP_UNPLACED,
    GAP_PROCESSOR,
    GAP_SYSTEM, /* the same, where a split shows that the time is not the driver's */
    GAP_PROGRAMMED_IO,
    GAP_COMMAND,
    GAP_TRANSFER,
    GAP_QUEUE,
    GAP_MEDIA,
    GAP_UNCACHED, /* a second read is no quicker, so the medium cannot be left out */
    GAP_SCALING,  /* it gains less from depth, though it is given as much */
};

enum gap_cause gap_cause(const struct gap_evidence *evidence);

#endif
