/* For clock.c and the processor-specific clocks only. */
#ifndef STRATA_CORE_BASE_CLOCK_SOURCE_H
#define STRATA_CORE_BASE_CLOCK_SOURCE_H

#include "core/base/clock.h"

/* Swaps now_ns, the system's clock, for the processor's own counter where that is as good. */
void clock_use_counter(struct clock *clock);

#endif
