/* Putting what an exercise found into the result. */
#ifndef STRATA_PROBES_EXERCISE_FINDINGS_H
#define STRATA_PROBES_EXERCISE_FINDINGS_H

#include "probes/exercise/exercise.h"

struct phase {
    const char *name; /* of the measurement */
    const char *op;
    struct measurement *measurement;
    uint32_t flags; /* those that matter here, of enum quality_flag */
};

/* Adds the phases that moved anything, as measurements and as a table, and to the outcome. */
void report_phases(struct exercise *exercise, const struct phase *phases, size_t count,
                   uint64_t seed, struct result *result);

/* The findings on damage, of one exercise or as the totals of several. */
void list_damage(const struct exercise *const *exercises, size_t count, struct result *result);

/* Adds "4 KiB stale, 512 B blank", or nothing. */
void add_damage_totals(struct text *text, const struct ledger *ledger);

/*
 * Adds the findings, the table of damage, the verdict on it and the errors that it amounts to.
 * `run` is the stamps' own. Returns whether the exercise found nothing wrong.
 */
bool report_damage(const struct exercise *exercise, uint64_t run, struct result *result);

#endif
