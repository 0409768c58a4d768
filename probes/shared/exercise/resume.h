/*
 * Commands that carry a run on, and what lets them write: the run's own stamps on the target, and
 * no signature but the one that it was forced over. Names of disks move, and prove nothing.
 */
#ifndef STRATA_PROBES_SHARED_EXERCISE_RESUME_H
#define STRATA_PROBES_SHARED_EXERCISE_RESUME_H

#include "probes/run/run.h"
#include "probes/shared/command.h"
#include "probes/shared/exercise/exercise.h"

#define OLD_SIGNATURE_HELP                                                                         \
    "In a printed command that carries a run on: the signature that the run was forced over"

/* A run of `stress` shares these bits with the run that it repeats, and no others. */
#define STRESS_LINEAGE UINT64_C(0xffffffff00000000)

/* For a plan. Refuses a target that lacks the stamps of `verify`, from its start to `offset`. */
bool resume_check_verify(const struct exercise_setup *setup, struct stamp stamp, uint64_t offset,
                         struct error *error);

/*
 * The same for a target that is known to be the run's, and so may have lost stamps by its own
 * fault. Before `offset` it must hold no later pass than `stamp`; before `stamped_end`, no foreign
 * data.
 */
bool resume_check_known(const struct exercise_setup *setup, struct stamp stamp, uint64_t offset,
                        uint64_t stamped_end, struct error *error);

/* For a known target that both `verify` and `stress` have written: all is stamped, or blank. */
bool resume_check_stamped(const struct exercise_setup *setup, uint64_t run, struct error *error);

/* For `stress` alone, which writes only here and there after the first `stamped_bytes`. */
bool resume_check_stress(const struct exercise_setup *setup, uint64_t run, uint64_t stamped_bytes,
                         struct error *error);

/* Before the first write: notes a signature that --force lets pass, since it may outlast the run.
 */
bool resume_note_signature(const struct run *run, struct exercise *exercise, struct error *error);

/*
 * Begins the exercise's next command, which becomes the finding `key` and is shown under `title`,
 * with the target and the options for how requests travel.
 */
struct text *command_begin(struct exercise *exercise, const struct run *run, const char *probe,
                           const char *key, const char *title);
void command_add_range(struct text *command, const struct run *run);
void command_add_consent(struct text *command, const struct exercise *exercise);

#endif
