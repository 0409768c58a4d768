#include "core/engine/schedule.h"

#include <math.h>

#define NEVER_NS 1e18

static double step_ns(double per_s)
{
    return per_s > 0 ? 1e9 / per_s : 0;
}

void schedule_init(struct schedule *schedule, const struct pacing *pacing, uint64_t key)
{
    *schedule = (struct schedule){.request_ns = step_ns(pacing->requests_per_s),
                                  .byte_ns = step_ns(pacing->bytes_per_s),
                                  .poisson = pacing->poisson,
                                  .random = {key}};
    pthread_mutex_init(&schedule->lock, NULL);
}

void schedule_free(struct schedule *schedule)
{
    pthread_mutex_destroy(&schedule->lock);
}

void schedule_restart(struct schedule *schedule, uint64_t origin_ns)
{
    schedule->origin_ns = origin_ns;
    schedule->requests = schedule->bytes = 0;
}

/* Each time is worked out from the origin, so rounding does not add up to a drift. */
uint64_t schedule_next(struct schedule *schedule, uint32_t last_bytes)
{
    pthread_mutex_lock(&schedule->lock);
    const double weight = schedule->poisson ? -log1p(-random_unit(&schedule->random)) : 1;
    schedule->bytes += weight * last_bytes;
    const double after_ns =
        fmax(schedule->requests * schedule->request_ns, schedule->bytes * schedule->byte_ns);
    schedule->requests += weight;
    pthread_mutex_unlock(&schedule->lock);
    return schedule->origin_ns + (uint64_t)fmin(after_ns + 0.5, NEVER_NS);
}
