/* When a paced job's requests fall due. Its threads share one, and each takes the next turn. */
#ifndef STRATA_CORE_ENGINE_SCHEDULE_H
#define STRATA_CORE_ENGINE_SCHEDULE_H

#include <pthread.h>

#include "core/base/random.h"
#include "core/engine/workload.h"

struct schedule {
    pthread_mutex_t lock;
    double request_ns, byte_ns;
    bool poisson;
    struct random random;
    uint64_t origin_ns;
    double requests, bytes; /* scheduled so far; in a Poisson schedule, each by a random weight */
};

void schedule_init(struct schedule *schedule, const struct pacing *pacing, uint64_t key);
void schedule_free(struct schedule *schedule);
void schedule_restart(struct schedule *schedule, uint64_t origin_ns);

/* When the caller's next request is due, given the length of its last, or 0. */
uint64_t schedule_next(struct schedule *schedule, uint32_t last_bytes);

#endif
