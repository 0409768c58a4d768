/*
 * Do two places lie on one member? Reads sent together to one member wait for each other, so a
 * burst divided between the two takes twice as long if they do. Each read goes to a different
 * repeat of the layout, which keeps caches and the merging of neighbours out of it.
 */
#ifndef STRATA_PROBES_RAID_COLLISION_H
#define STRATA_PROBES_RAID_COLLISION_H

#include "probes/raid/open_queues.h"

#define BURST_MAX 128

/* An offset within the period, from which reads may stray forward by `spread` bytes. */
struct stripe_position {
    uint64_t offset;
    uint64_t spread;
};

struct collision_test {
    struct open_queues *queues;
    uint32_t burst;      /* reads sent together; even */
    uint64_t gap_max_ns; /* a longer silence is taken for a stall of the machine, and cut */
    double evidence;     /* that a verdict needs; a clear burst gives 1 */

    uint64_t period_bytes; /* a multiple of the layout's period */
    struct permutation repeats;
    uint64_t turn;

    double middle, half_gap; /* between apart and together, in log nanoseconds */
};

/*
 * Sets gap_max_ns, given the time of one read. Silences in most bursts are no stalls but the
 * array's way: degraded md returns no read while its thread waits to submit another.
 */
void collision_set_stall_limit(struct collision_test *test, double read_ns);

void collision_set_period(struct collision_test *test, uint64_t period_bytes);

/* Learns what a collision looks like. False if it cannot be told from none. */
bool collision_calibrate(struct collision_test *test);

bool collide(struct collision_test *test, struct stripe_position a, struct stripe_position b);

/* Tests a prediction. One burst that agrees will do; only firm evidence refutes it. */
bool collide_as_expected(struct collision_test *test, struct stripe_position a,
                         struct stripe_position b, bool together);

/* Tests, at one random place, the prediction that any two places so far apart collide. */
bool collide_at_distance(struct collision_test *test, uint64_t distance_bytes);

/* What a verdict rests on, for showing: the median time of a few bursts. */
double collision_ns(struct collision_test *test, struct stripe_position a,
                    struct stripe_position b);

/* A block at a random offset below `bytes`. */
uint64_t random_block(struct open_queues *queues, uint64_t bytes);

/*
 * Reads one block at each of `count` offsets at once. Returns the time until the last ended, less
 * stalls. `finish_ns` may be NULL.
 */
uint64_t read_burst(const struct collision_test *test, const uint64_t *offsets, uint32_t count,
                    uint64_t *finish_ns);

#endif
