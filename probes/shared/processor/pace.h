/* What a split says where the processor sets the pace. */
#ifndef STRATA_PROBES_SHARED_PROCESSOR_PACE_H
#define STRATA_PROBES_SHARED_PROCESSOR_PACE_H

#include "probes/shared/processor/split.h"

/* The layer of the storage stack that clearly takes the most; CPU_OTHER if none does. */
enum cpu_layer pace_leader(const struct cpu_split *split);

/* "bfq takes 14 us of each read's 90 us, ..."; `request` is "read" there. */
void pace_explain(const struct cpu_split *split, const char *request, struct text *sentence);

#endif
