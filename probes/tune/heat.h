/* Choices that take turns with the one in seat 0, and what their figures say. Knows no time. */
#ifndef STRATA_PROBES_TUNE_HEAT_H
#define STRATA_PROBES_TUNE_HEAT_H

#include "probes/shared/rounds.h"
#include "probes/tune/search.h"

#define ROUNDS_MOST 32
#define SEATS_LIMIT (2 * KNOBS_LIMIT * KNOB_VALUES_LIMIT + 2)

struct seat {
    struct choice choice;
    size_t knob; /* the only one in which it differs from seat 0, or KNOBS_LIMIT */
    size_t rounds;
    bool out, refused;
    double speed[LOADS_LIMIT][ROUNDS_MOST], tail_ns[LOADS_LIMIT][ROUNDS_MOST];
};

/* The lesser changes sit first. */
struct heat {
    size_t load_count;
    struct seat *seats; /* to be freed */
    size_t count;
    size_t favourite; /* the seat to try if there is time for only one */
    struct rounds rounds;
    bool final;
};

/* lineup.c: who races against `best`. */

struct heat line_up(const struct search_plan *plan, struct choice best);

/* Where time is short: only what the changes so far may have hidden. */
struct heat line_up_rest(const struct search_plan *plan, struct choice best);

struct heat pair_up(const struct search_plan *plan, struct choice best, struct choice other);

/* heat.c: how they stand. */

/* A seat against seat 0, over all loads. With too few rounds for intervals, the means stand in. */
struct merit {
    struct interval most; /* on the load that surely gains most */
    size_t load;
    double net;  /* the sum of the logarithms of the changes that are real, losses weighted */
    double peak; /* the highest ratio */
    double hope; /* the highest upper bound */
};
struct merit merit_of(const struct heat *heat, const struct seat *seat, double confidence);

/* Whether it gains clearly or has no hope, and so needs no more rounds. */
bool is_decided(const struct heat *heat, const struct seat *seat);

/* Whether it is likely to gain on some load. */
bool seems_to_gain(const struct heat *heat, const struct seat *seat);

/* Drops the seats that are decided. Returns whether one has won. */
bool drop_decided(struct heat *heat);

/* Of the seats that still run. */
size_t count_running(const struct heat *heat);
bool has_runaway(const struct heat *heat);
void drop_slower_half(struct heat *heat);

/* The best seat's choice, with what clearly gains on the other knobs; or that of seat 0. */
struct choice join_winners(const struct heat *heat);

/* Where nothing gains on the whole, the user may still care more for one load than for another. */
struct choice best_trade(const struct heat *heat);

/* The largest gain on seat 0 that the others have not been cleared of; NAN if too few rounds. */
double hope_of(const struct heat *heat);

#endif
