/*
 * The search for better settings: a pure function of what its bench measures.
 *
 * Each value, and each pair that depends on each other, races against the best so far. The winners
 * are joined, and each must then show by a duel that it adds something. That is repeated while it
 * gains. What is left is measured afresh against the start, and only that decides.
 */
#ifndef STRATA_PROBES_TUNE_SEARCH_H
#define STRATA_PROBES_TUNE_SEARCH_H

#include <string.h>

#include "core/stats/ratio.h"
#include "drivers/tuning/knobs.h"

#define LOADS_LIMIT 8
#define WORTHWHILE (1 + SAME_WITHIN) /* a smaller gain is worth no change */

/* An index into the values of each knob. Zeros are the start. */
struct choice {
    uint8_t of[KNOBS_LIMIT];
};

static inline bool choices_equal(struct choice a, struct choice b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

/* One choice under each of the loads. */
struct turn {
    struct choice choice;
    size_t seat, round; /* all seats of one round are compared with each other */
    bool final;         /* seat 0 is the start, and seat 1 the proposal */

    double speed[LOADS_LIMIT], tail_ns[LOADS_LIMIT]; /* for the bench to fill */
};

enum turn_end { TURN_TAKEN, TURN_REFUSED, TURN_STOP };

struct search_plan {
    const struct knobs *knobs;
    size_t load_count;
    uint64_t time_ns; /* for all of it */
    uint64_t turn_ns; /* about, until one has been taken; not 0 */
    uint64_t seed;

    void *bench;
    enum turn_end (*take_turn)(void *bench, struct turn *turn);
    uint64_t (*now_ns)(void *bench);
};

struct proposal {
    bool finished; /* else the rest is empty */
    size_t tried;  /* other choices that were measured against the start */
    double hope;   /* the largest gain that those have not been cleared of; NAN if too few rounds */
    bool hurried;  /* the time ran out before all had a turn */
    uint64_t ample_ns; /* a time to ask for, where this was too short */

    bool gains;         /* else the rest is empty */
    struct choice best; /* and over the start: */
    struct interval speed[LOADS_LIMIT], tail[LOADS_LIMIT];
    size_t headline;                    /* the load that gains most */
    struct interval parts[KNOBS_LIMIT]; /* what each knob adds to the rest, where it adds most */
    double hope_beyond;                 /* as `hope`, of other choices against the best */
};

/* How many turns the search should have time for. */
size_t search_turns(const struct knobs *knobs);

struct proposal search_settings(const struct search_plan *plan);

/* Whether a load pays for the gain, with its rate or with its tail. */
bool proposal_slows(const struct proposal *proposal, size_t load);
bool proposal_lengthens_tail(const struct proposal *proposal, size_t load);

#endif
