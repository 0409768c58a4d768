/* Judging what a checked load has read, stretch by stretch, against the writes that it knows of. */
#ifndef STRATA_PROBES_SHARED_CHECKED_JUDGE_H
#define STRATA_PROBES_SHARED_CHECKED_JUDGE_H

#include "probes/shared/checked/load.h"

static inline struct stamp stamp_of_write(const struct checked_load *load, uint32_t write)
{
    return (struct stamp){load->run, STAMP_STRESS_BASE + write};
}

/* Whether it is right, and how many of its bytes had a known content. It makes no I/O. */
bool judge_quickly(struct checked_load *load, struct worker *worker, const struct load_slot *slot,
                   const struct request *request, size_t *judged);

/* For a read that was wrong or failed: reads again, and records the damage. False ends the run. */
bool judge_closely(struct checked_load *load, struct worker *worker, const struct load_slot *slot,
                   const struct request *request, struct error *error);

#endif
