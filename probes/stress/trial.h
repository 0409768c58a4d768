/* Asking the device whether a recipe makes it fail as it did under the load. */
#ifndef STRATA_PROBES_STRESS_TRIAL_H
#define STRATA_PROBES_STRESS_TRIAL_H

#include "probes/shared/checked/play.h"

/* Start from the first two, and `sweeps`. */
struct trials {
    const struct checked_load *load; /* its first incident is the failure to repeat */
    uint64_t deadline_ns;

    bool sweeps; /* each play ends by reading back all that it wrote */
    bool steady; /* the failure comes at every play, so one that does not is a pass */
    uint64_t plays;
    struct incident latest; /* of the last play that failed so */

    bool stopped; /* by the time, an interrupt or `error`: nothing fails any more */
    struct error error;
};

/* One play. */
bool trial_fails(struct trials *trials, const struct recipe *recipe);

/* So many plays as it takes to believe it. A recipe that would leave the range is not played. */
bool trial_holds(struct trials *trials, const struct recipe *recipe);

bool trial_fits(const struct trials *trials, const struct recipe *recipe);

/* How far all of a recipe can move down, and up. */
struct leeway {
    uint64_t down, up;
};
struct leeway trial_leeway(const struct trials *trials, const struct recipe *recipe);

/* A page's worth of sectors: moving by that keeps a request's alignment. */
uint32_t trial_grain_bytes(const struct trials *trials);

/* Changed copies, for trial_holds. A request that grows or shrinks keeps its start or its end. */
struct recipe recipe_moved(const struct recipe *recipe, int64_t bytes);
struct recipe recipe_resized(const struct recipe *recipe, size_t index, uint64_t length,
                             bool keeps_end, uint32_t cell_bytes);

#endif
