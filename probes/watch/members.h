/*
 * Slow members. Time says little by itself, since a mirror sends bursts of reads to one leg, where
 * they queue. So members are compared moment by moment, under a like load. All of this is pure.
 */
#ifndef STRATA_PROBES_WATCH_MEMBERS_H
#define STRATA_PROBES_WATCH_MEMBERS_H

#include "probes/watch/sample.h"

struct members;

struct members *members_open(const struct topology *topology); /* the caller frees it */
void members_add(struct members *members, const struct sample *step);

struct slow_member {
    double ns, usual_ns; /* typical of it, and of the others meanwhile; 0 if it is not slow */
    enum io_class class;
    bool alone; /* of requests that did not queue; else of all, while it had no more load */
};

/* By level: that of the disk under a member, if the time is spent there. */
struct slow_members {
    struct slow_member at[NOWHERE];
    struct slow_member laden[NOWHERE]; /* far slower at writes, but perhaps only from more load */
};

/* `total` is the sum of the steps, and `crowded` says that a neighbour was found. */
void find_slow_members(const struct members *members, const struct sample *total, bool crowded,
                       struct slow_members *slow);

#endif
