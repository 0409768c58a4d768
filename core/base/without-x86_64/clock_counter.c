#include "core/base/clock_source.h"

/* Elsewhere the system's clock is used as it is. */
void clock_use_counter(struct clock *clock)
{
    (void)clock;
}
