#include "probes/tune/opening.h"

#include "core/base/memory.h"

static bool see(void *context, struct request *const *requests, uint32_t count, uint64_t now_ns)
{
    struct opening *opening = context;
    pthread_mutex_lock(&opening->lock);
    if (opening->seen < opening->wanted) {
        for (uint32_t i = 0; i < count; i++)
            opening->began_ns = min_u64(opening->began_ns, requests[i]->start_ns);
        opening->seen += count;
        opening->ended_ns = now_ns;
    }
    pthread_mutex_unlock(&opening->lock);
    return true;
}

struct observer opening_watch(struct opening *opening, uint64_t in_flight)
{
    *opening = (struct opening){PTHREAD_MUTEX_INITIALIZER, in_flight, .began_ns = UINT64_MAX};
    return (struct observer){opening, in_flight ? see : NULL};
}

double opening_rate_after(const struct opening *opening, uint64_t ios, uint64_t elapsed_ns)
{
    const uint64_t took_ns = opening->seen ? opening->ended_ns - opening->began_ns : 0;
    if (ios < 2 * opening->seen || elapsed_ns < took_ns + took_ns / 4)
        return 1e9 * (double)ios / (double)elapsed_ns;
    return 1e9 * (double)(ios - opening->seen) / (double)(elapsed_ns - took_ns);
}
