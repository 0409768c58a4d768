/* Watching without a tracer: the kernel's counts and total times for each device. */
#ifndef STRATA_PROBES_WATCH_COUNTERS_H
#define STRATA_PROBES_WATCH_COUNTERS_H

#include "probes/watch/tally.h"

struct port_counters {
    struct device_counters at[NOWHERE];
    uint64_t errors[NOWHERE], timeouts[NOWHERE]; /* SCSI disks alone keep these */
    uint64_t in_flight[NOWHERE];
    uint64_t idle_ns[NOWHERE]; /* for how long requests were in flight and none ended */
};

void port_counters_read(const struct topology *topology, struct port_counters *counters);

/* Fills an empty sample, which has its elapsed_ns, with the change from `before` to `after`. */
void port_counters_sample(const struct port_counters *before, struct port_counters *after,
                          struct sample *sample);

#endif
