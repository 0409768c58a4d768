#include "core/engine/batch_trial.h"

#include "core/base/memory.h"
#include "core/engine/channel_state.h"

#define SIZES 4 /* the first is 0, for submit_limit's own rule */
#define ROUNDS 5
#define LEAST_TURN_NS (5 * NS_PER_MS)
#define LEAST_REFILLS 10 /* of the queue in a turn. On a slower device no call's cost shows */
#define LEAST_GAIN 1.02

/* Requests in sequence merge within a batch, so there its size would change what the disk sees. */
bool job_tries_batches(const struct job *job)
{
    const struct workload *workload = &job->workload;
    const struct route *route = &job->route;
    return job->tries_batches && workload->random && workload->depth >= 8 &&
           workload->threads == 1 && !is_paced(&workload->pacing) && route->backend->start &&
           !route->traits.cached && !route->batch &&
           workload->stop.warmup_ns > (uint64_t)SIZES * ROUNDS * LEAST_TURN_NS;
}

/* A size displaces the rule by beating it in all rounds but one, and by a margin in all. */
static size_t choose(double rates[SIZES][ROUNDS])
{
    size_t best = 0;
    double best_gain = LEAST_GAIN;
    for (size_t size = 1; size < SIZES; size++) {
        double own = 0, usual = 0;
        uint32_t wins = 0;
        for (size_t round = 0; round < ROUNDS; round++) {
            own += rates[size][round];
            usual += rates[0][round];
            wins += rates[size][round] > rates[0][round];
        }
        if (wins >= ROUNDS - 1 && own > best_gain * usual) {
            best = size;
            best_gain = own / usual;
        }
    }
    return best;
}

bool try_batches(struct io_loop *loop, struct generator *generator, const struct run_limits *limits,
                 struct error *error)
{
    struct channel *channel = loop->channel;
    const uint32_t sizes[SIZES] = {0, 1, channel->depth / 4, channel->depth};
    const uint64_t turn_ns =
        (limits->deadline_ns - min_u64(limits->deadline_ns, clock_now(channel->clock))) /
        (SIZES * ROUNDS + 2);
    double rates[SIZES][ROUNDS] = {{0}};
    struct run_limits turn = *limits;
    bool telling = true;
    /* The first turn finds everything cold, and does not count. Every other round goes backwards.
     */
    for (int i = -1; i < SIZES * ROUNDS && telling; i++) {
        const int round = i < 0 ? 0 : i / SIZES, place = i < 0 ? 0 : i % SIZES;
        const int size = round % 2 ? SIZES - 1 - place : place;
        const uint64_t start_ns = clock_now(channel->clock), before = loop->counts->ios;
        channel->route.batch = sizes[size];
        turn.deadline_ns = start_ns + turn_ns;
        if (!io_loop_run(loop, generator, &turn, error))
            return false;
        const uint64_t ios = loop->counts->ios - before, end_ns = clock_now(channel->clock);
        rates[size][round] = (double)ios / (double)max_u64(1, end_ns - start_ns);
        telling = end_ns < limits->deadline_ns &&
                  (i >= 0 || ios >= (uint64_t)LEAST_REFILLS * channel->depth);
    }
    channel->route.batch = sizes[telling ? choose(rates) : 0];
    return io_loop_run(loop, generator, limits, error);
}
