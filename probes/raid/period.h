/* The period of an array's layout: the distance at which every read meets the same member. */
#ifndef STRATA_PROBES_RAID_PERIOD_H
#define STRATA_PROBES_RAID_PERIOD_H

#include "probes/raid/collision.h"

#define MEMBERS_MAX 16
#define CHUNK_MIN_BYTES (4 * KIB)
#define CHUNK_MAX_BYTES (4 * MIB)

/*
 * The stride at which a burst is slowest, which should be a multiple of the period.
 * 0 if none is clearly slower than a burst at random places.
 */
uint64_t period_slowest_stride(const struct collision_test *test);

/* Divides a calibrated test's period by every factor that it can do without. */
void period_reduce(struct collision_test *test);

/* Whether a burst at `places` is slower if their stride is multiplied: then that is no period. */
bool period_is_part(const struct collision_test *test, struct grid places, uint32_t multiple);

#endif
