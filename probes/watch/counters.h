/* The kernel's counts and total times for each device: all there is without a tracer. */
#ifndef STRATA_PROBES_WATCH_COUNTERS_H
#define STRATA_PROBES_WATCH_COUNTERS_H

#include "probes/watch/sample.h"

struct bdev_counters {
    struct device_counters at[NOWHERE];
    struct node_activity activity[NOWHERE];
};

void bdev_counters_read(const struct topology *topology, struct bdev_counters *counters);

/* Gives a sample the change from `before` to `after`: its uses, and unless traced its iostats. */
void bdev_counters_sample(const struct bdev_counters *before, const struct bdev_counters *after,
                          struct sample *sample);

#endif
