#ifndef STRATA_TESTS_SIM_NOISE_H
#define STRATA_TESTS_SIM_NOISE_H

#include <math.h>

#include "core/base/random.h"

/* Mean 0, deviation 1. */
static inline double random_normal(struct random *random)
{
    const double radius = sqrt(-2 * log(1 - random_unit(random)));
    return radius * cos(2 * M_PI * random_unit(random));
}

#endif
