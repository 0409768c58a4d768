/* The time that each level adds, and each disk's latency, over the time of day: for the page. */
#ifndef STRATA_PROBES_WATCH_LEVEL_SERIES_H
#define STRATA_PROBES_WATCH_LEVEL_SERIES_H

#include "core/result/result.h"
#include "probes/watch/sample.h"

struct level_series *
level_series_open(const struct topology *topology); /* now; the caller frees it */
void level_series_add(struct level_series *series, const struct sample *second);
void level_series_report(const struct level_series *series, struct result *result);

#endif
