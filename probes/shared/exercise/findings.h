/* Putting what an exercise found into the result. */
#ifndef STRATA_PROBES_SHARED_EXERCISE_FINDINGS_H
#define STRATA_PROBES_SHARED_EXERCISE_FINDINGS_H

#include "probes/shared/exercise/exercise.h"

/* As result_find and result_conclude, which is what they come to for a target alone. */
json_t *exercise_find(const struct exercise *exercise, const char *key, json_t *value);
void exercise_conclude(const struct exercise *exercise, struct result *result, const char *format,
                       ...) PRINTF_LIKE(3, 4);

/* For its tables: NULL if it gets no views. */
static inline struct result *exercise_views(const struct exercise *exercise, struct result *result)
{
    return exercise->report.hidden ? NULL : result;
}

struct exercise_phase {
    const char *name; /* of the measurement */
    const char *op;
    struct measurement *measurement;
    uint32_t flags; /* those that matter here, of enum quality_flag */
};

/* Adds the phases that moved anything, as measurements and as a table. */
void report_phases(struct exercise *exercise, const struct exercise_phase *phases, size_t count,
                   uint64_t seed, struct result *result);

/* The findings on damage, of one exercise or as the totals of several. */
void list_damage(const struct exercise *const *exercises, size_t count, json_t *findings);

/* Adds the findings, the table of damage and its errors. `run` is the stamps' own. */
void report_damage(const struct exercise *exercise, uint64_t run, struct result *result);

/* "4 KiB stale, 512 B blank", or "3 failed requests", of an exercise that is not clean. */
const char *damage_in_brief(const struct exercise *exercise, struct result *result);

#endif
