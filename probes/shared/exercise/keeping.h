/* What an exercise keeps in the checkpoint, so that --resume forgets nothing. */
#ifndef STRATA_PROBES_SHARED_EXERCISE_KEEPING_H
#define STRATA_PROBES_SHARED_EXERCISE_KEEPING_H

#include "probes/shared/exercise/batch.h"

/* The exerciser's work on one disk, from where the checkpoint has it and noted there as it goes. */
bool batch_disk_work(const struct target_batch *batch, struct batch_disk *disk,
                     struct error *error);

/* For `plan`: checks what is kept for a target, and that the target still bears it out. */
bool check_kept_exercise(struct run *run, const struct exerciser *exerciser,
                         const struct exercise_setup *setup, struct error *error);

/* Whether an offset that was kept is one at which a walk can go on. */
bool exercise_can_resume_at(const struct exercise *exercise, uint64_t offset);

/* A phase so far, of requests of one kind. */
json_t *measurement_keep(const struct measurement *measurement);
bool measurement_restore(const json_t *kept, enum op_kind kind, struct measurement *measurement);

#endif
