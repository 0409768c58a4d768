/*
 * Taking turns, for whatever is compared live:
 *
 *     struct rounds rounds = {.count = 20, .turns = 2, .seed = run->seed};
 *     while (ok && rounds_next(&rounds))
 *         ok = measure_one(rounds.who, &samples[rounds.who][rounds.done]);
 *
 * However the loop ends, `done` rounds are whole; paired_ratio (core/stats/ratio.h) judges them.
 */
#ifndef STRATA_PROBES_SHARED_ROUNDS_H
#define STRATA_PROBES_SHARED_ROUNDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ROUNDS_DEFAULT 20

/*
 * Each even round is a fresh shuffle and the next is its reverse, so that a steady drift favours
 * nobody and a periodic one cannot keep step.
 */
struct rounds {
    size_t count; /* may be changed between turns */
    size_t turns; /* in each round */
    uint64_t seed;
    bool unshuffled; /* even rounds go from 0 up */

    size_t who;   /* whose turn it is, below `turns` */
    size_t done;  /* whole rounds, and so the index of this one */
    size_t begun; /* turns of this round */
};

/* Ends the turn in hand and begins the next. False after the last, and after an interrupt. */
bool rounds_next(struct rounds *rounds);

static inline bool rounds_in_last_turn(const struct rounds *rounds)
{
    return rounds->begun == rounds->turns;
}

#endif
