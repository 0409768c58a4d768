/* Where a rate fell for good. */
#ifndef STRATA_PROBES_SUSTAIN_FALL_H
#define STRATA_PROBES_SUSTAIN_FALL_H

#include "probes/sustain/rate_history.h"

struct fall {
    bool found;
    struct slice before; /* all from the start to the fall */
    struct slice first;  /* the same, less the moment of the fall: for the first rate */
};

/* `last_iops` is the rate at the end of the history. `depth` requests are in flight at a time. */
struct fall find_fall(const struct rate_history *history, double last_iops, uint64_t depth);

#endif
