/* Playing a recipe as a checked load. */
#ifndef STRATA_PROBES_SHARED_CHECKED_PLAY_H
#define STRATA_PROBES_SHARED_CHECKED_PLAY_H

#include "probes/shared/checked/load.h"
#include "probes/shared/checked/recipe.h"

/* Start from the recipe, and the beginning of the load. Afterwards, close the load. */
struct play {
    const struct recipe *recipe;
    struct checked_load load;
    uint64_t deadline_ns; /* by the run's clock; 0 for none */

    _Atomic size_t next; /* the action to come */
    enum { PLAY_UNARMED, PLAY_ON, PLAY_RESET_DUE, PLAY_WAITING } state;
};

/* Sets the record, the depth and the threads that the recipe needs. */
void play_size_up(const struct recipe *recipe, uint32_t most_depth, struct exercise_setup *setup);

uint64_t play_covered_bytes(const struct recipe *recipe);

/* The recipe must be of whole sectors, and within the range. */
void play_open(struct play *play);

/* See checked_run for `sweep`. */
bool play_run(struct play *play, bool sweep, struct error *error);

#endif
