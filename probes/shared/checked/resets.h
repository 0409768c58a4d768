/* Resets within a checked load. */
#ifndef STRATA_PROBES_SHARED_CHECKED_RESETS_H
#define STRATA_PROBES_SHARED_CHECKED_RESETS_H

#include "probes/run/run.h"
#include "probes/shared/checked/load.h"

const char *resets_choice(size_t index); /* the words of --resets */

static inline enum reset_kind reset_kind_of(struct number choice)
{
    return choice.given ? (enum reset_kind)(RESET_DEVICE + choice.value) : RESET_NONE;
}

/* For a plan, on the run's one target: refuses what can be refused without trying. */
bool resets_plan(struct run *run, enum reset_kind kind, struct error *error);

/* For the run's one target; NULL for RESET_NONE. The run's arena owns it. */
const struct resetter *resetter_open(struct run *run, enum reset_kind kind);

/* One reset of the idle target, since only that tells whether its driver has any. */
bool checked_try_reset(struct checked_load *load, struct error *error);

/* For a picker's `between`. Each halts the load if it fails. */
bool checked_arm(struct checked_load *load, struct worker *worker);
bool checked_reset(struct checked_load *load, struct worker *worker);

/* Under the lock: this request has succeeded. */
void checked_note_answer(struct checked_load *load, const struct request *request);

#endif
