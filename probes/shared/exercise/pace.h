/* Does a disk lag others of its like? A pure function of their latencies (docs/reference.md). */
#ifndef STRATA_PROBES_SHARED_EXERCISE_PACE_H
#define STRATA_PROBES_SHARED_EXERCISE_PACE_H

#include "core/result/measurement.h"

/* Latencies leave out the requests that spanned a stop of strata, as a rate does not. */
struct disk_pace {
    double quick_ns, median_ns, mean_ns; /* `quick` is the tenth percentile */
    double turns;                        /* requests, over those that are in flight together */
    bool processor_bound;
};

enum pace_finding {
    PACE_KEPT,
    PACE_UNCLEAR, /* too few requests; or slower, but the machine may be why */
    PACE_LAGS,
};

struct disk_pace pace_of(const struct measurement *measurement, bool processors_busy);

/* Against the median of `peers`, which it reorders. `ratio` gets how many times as long it takes.
 */
enum pace_finding pace_judge(struct disk_pace own, struct disk_pace *peers, size_t count,
                             double *ratio);

#endif
