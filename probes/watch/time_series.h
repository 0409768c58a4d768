/* A watch over time, in constant memory: its columns double in width as it goes on. */
#ifndef STRATA_PROBES_WATCH_TIME_SERIES_H
#define STRATA_PROBES_WATCH_TIME_SERIES_H

#include "core/result/result.h"
#include "probes/watch/sample.h"

struct time_series;

struct time_series *time_series_open(const struct topology *topology, uint64_t step_ns);
void time_series_add(struct time_series *history, const struct sample *step);

/* Adds a measurement for each source and workload, and a heat map of its latency. */
void time_series_report(const struct time_series *history, const struct sample *total,
                        struct result *result);

#endif
