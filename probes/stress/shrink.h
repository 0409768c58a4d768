/* --shrink: from the history of a failure to the fewest and simplest actions that repeat it. */
#ifndef STRATA_PROBES_STRESS_SHRINK_H
#define STRATA_PROBES_STRESS_SHRINK_H

#include "probes/stress/trial.h"

struct shrunk {
    struct recipe recipe; /* empty if the failure did not repeat */
    struct text cause;    /* "any write of over 128 KiB"; empty unless that was shown */
    uint64_t plays;
    uint32_t repeats, repeats_tried; /* of the recipe as it is saved */
    bool cut_short;                  /* by the time limit, an interrupt or an error */
    bool out_of_time;
};

/* For a load with an incident. False if the device hung or went away; what was found is kept. */
bool shrink(const struct checked_load *load, uint64_t time_ns, struct shrunk *shrunk,
            struct error *error);
void shrunk_free(struct shrunk *shrunk);

#endif
