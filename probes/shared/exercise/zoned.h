/* What a walk through the range must heed on a host-managed disk. */
#ifndef STRATA_PROBES_SHARED_EXERCISE_ZONED_H
#define STRATA_PROBES_SHARED_EXERCISE_ZONED_H

#include "core/engine/zone_table.h"
#include "probes/shared/exercise/exercise.h"

/* For a plan: refuses a backend, range or record with which the zones cannot be stamped. */
bool zones_check_stamping(const struct job *job, uint64_t record_bytes, struct error *error);

/*
 * `*zones` becomes NULL unless the range has write pointers. For writing, `*start` moves back to
 * the start of its zone, and the zones from there on are emptied.
 */
bool zones_prepare_walk(const struct exercise_setup *setup, bool writes, uint64_t *start,
                        struct zone_table **zones, struct error *error);

#endif
