/*
 * A turn's first queueful of requests. They meet an idle stack all at once, as no later ones do,
 * and on a slow disk they are a tenth of the turn: enough to hide a gain, or to feign one.
 */
#ifndef STRATA_PROBES_TUNE_OPENING_H
#define STRATA_PROBES_TUNE_OPENING_H

#include <pthread.h>

#include "core/engine/measure.h"

struct opening {
    pthread_mutex_t lock;
    uint64_t wanted, seen; /* requests */
    uint64_t began_ns, ended_ns;
};

/* The observer for a job that keeps so many requests in flight. With 0, nothing is left out. */
struct observer opening_watch(struct opening *opening, uint64_t in_flight);

/* Requests a second after the opening; of the whole turn, if it had little else. */
double opening_rate_after(const struct opening *opening, uint64_t ios, uint64_t elapsed_ns);

#endif
