/* Results of the first two releases, whose measurements have no "workload". */
#ifndef STRATA_PROBES_COMPARE_EARLIER_H
#define STRATA_PROBES_COMPARE_EARLIER_H

#include "core/result/result.h"

/* Gives each such measurement the workload that the result's command line implies. */
void earlier_add_workloads(const struct result *result);

#endif
