/* A backend that is far slower than another on the same work: a slowdown in a driver. */
#ifndef STRATA_PROBES_SHARED_SLOW_BACKEND_H
#define STRATA_PROBES_SHARED_SLOW_BACKEND_H

#include "core/engine/target.h"
#include "core/result/result.h"

#define SLOW_BACKEND_RATIO 1.2 /* from here on, the difference is worth a word */

/* Warns "slow-backend", with the cause where one is known. `work` is like "reads of 1 MiB". */
void warn_slow_backend(struct result *result, const struct target *target, const char *work,
                       const char *slow, const char *fast, double ratio);

#endif
