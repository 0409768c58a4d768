/*
 * Draws from a weighted set of bands of integers, evenly within each, in constant time and with no
 * floating point (Walker's alias method).
 */
#ifndef STRATA_CORE_STATS_WEIGHTED_H
#define STRATA_CORE_STATS_WEIGHTED_H

#include <stddef.h>

#include "core/base/random.h"

struct band {
    uint64_t first, count;
    double weight;
    uint32_t threshold, alias; /* set by weighted_finish */
};

/* Start from {0}, add at least one band of some weight, then finish it. */
struct weighted {
    struct band *bands;
    uint32_t count;
};

void weighted_add(struct weighted *set, uint64_t first, uint64_t count, double weight);

/* Ranks 0..count-1, where rank r has the weight 1/(r+1)^exponent, in a few thousand bands at most.
 */
void weighted_add_zipf(struct weighted *set, uint64_t count, double exponent);

void weighted_finish(struct weighted *set);
void weighted_free(struct weighted *set);

static inline uint64_t weighted_draw(const struct weighted *set, struct random *random)
{
    const uint64_t dice = random_next(random);
    const uint32_t column = (uint32_t)((dice >> 32) * set->count >> 32);
    const struct band *band = &set->bands[column];
    band = &set->bands[(uint32_t)dice < band->threshold ? column : band->alias];
    /* count x a fraction of 64 bits, from halves, for processors with no wider product. */
    const uint64_t part = random_next(random), high = band->count >> 32,
                   low = (uint32_t)band->count;
    return band->first + high * (part >> 32) + (high * (uint32_t)part >> 32) +
           (low * (part >> 32) >> 32);
}

#endif
