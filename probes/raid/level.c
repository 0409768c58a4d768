/* Experiments with writes that tell parity from mirrors, and find the stripe. */
#include "probes/raid/level.h"

#include <math.h>

#include "core/base/memory.h"

#define ROUNDS 3
#define TIMED_WRITES 15
#define STRIPE_ROUNDS 12
#define STRIPE_REACH_BYTES (16 * GIB) /* short seeks, yet far more than a cache holds */
#define STRIPE_RATIO 1.2
#define QUEUE_RATIO 1.3
#define NEIGHBOUR_RATIO 1.1

double level_independence(struct open_queues *queues, const struct cache *cache,
                          const struct array_layout *layout, const struct members *members)
{
    /* The slowest column sets the pace of all, so it is the one to compare with. */
    const uint32_t bytes = queues_small_record(queues), depth = 2 * members->service.depth;
    struct batch_shape one = {layout_column_grid(layout, members->slowest, bytes), bytes, depth,
                              NULL};
    struct batch_shape all = {layout_column_grid(layout, 0, bytes), bytes, depth * layout->columns,
                              NULL};
    all.offsets.group = layout->columns;
    all.offsets.step = layout->chunk_bytes;
    all.offsets.scattered = true; /* or they would add up to full stripes */
    all.offsets.extent = all.offsets.stride;

    /* A cache that never fills would make any gain in depth look like independence. */
    if (cache->kind != CACHE_NONE)
        one.depth = all.depth = (uint32_t)max_u64(all.depth, SMALL_WRITE_DEPTH);

    const uint64_t count = max_u64(48, 8 * (uint64_t)depth);
    const size_t rounds = cache->kind == CACHE_UNFLUSHABLE ? 1 : ROUNDS;
    double ratios[ROUNDS];
    for (size_t i = 0; i < rounds; i++) {
        const double all_iops = pattern_iops(queues, cache, all, count * layout->columns);
        ratios[i] = all_iops / pattern_iops(queues, cache, one, count) / layout->columns;
    }
    return sample_median(ratios, rounds);
}

static double time_alone(struct open_queues *queues, const struct cache *cache,
                         struct batch_shape pattern, size_t writes)
{
    double elapsed_ns[TIMED_WRITES];
    pattern.depth = (uint32_t)max_u64(1, pattern.offsets.group);
    for (size_t i = 0; i < writes; i++)
        elapsed_ns[i] = pattern_write(queues, cache, pattern, pattern.depth, NULL);
    return sample_median(elapsed_ns, writes);
}

static double column_write_iops(struct open_queues *queues, const struct cache *cache,
                                struct batch_shape pattern)
{
    double iops[ROUNDS];
    const uint64_t count = max_u64(48, 12 * (uint64_t)pattern.depth);
    if (cache->kind == CACHE_UNFLUSHABLE) {
        pattern.depth = (uint32_t)max_u64(pattern.depth, SMALL_WRITE_DEPTH);
        return pattern_iops(queues, cache, pattern, count);
    }
    for (size_t i = 0; i < ROUNDS; i++)
        iops[i] = pattern_iops(queues, cache, pattern, count);
    return sample_median(iops, ROUNDS);
}

uint32_t level_copies(struct open_queues *queues, const struct cache *cache, struct grid column,
                      const struct service *service)
{
    if (service_is_serial(service))
        return 1;
    const struct batch_shape pattern = {column, queues_small_record(queues), service->depth, NULL};
    const double iops = column_write_iops(queues, cache, pattern);
    const double penalty = service->iops / iops;

    /* A disk writes as fast as it reads, or faster from a sorted cache. Two at a time is a pair. */
    if (service->read_ns >= SPINNING_READ_NS && service->parallelism < 2.7 &&
        penalty >= (cache->kind == CACHE_NONE ? 1.5 : 1.3) && penalty <= 2.7)
        return 2;

    /* Flash may write at any pace, but not faster than it reads. */
    if (cache->kind == CACHE_UNFLUSHABLE)
        return service->read_ns < SPINNING_READ_NS && cache->capacity_writes && penalty > 0.8 &&
               penalty < 1.4;

    /* What is left is to count how many writes are served at once. */
    const double copies =
        service->parallelism / (iops * time_alone(queues, cache, pattern, TIMED_WRITES) / 1e9);
    if (copies >= 0.7 && copies <= 1.3)
        return 1;
    return copies >= 1.6 && copies <= 2.5 ? 2 : 0;
}

uint32_t stripe_depth(uint64_t bytes)
{
    return (uint32_t)max_u64(1, min_u64(SMALL_WRITE_DEPTH, 4 * MIB / bytes));
}

struct stripe_search {
    struct open_queues *queues;
    const struct cache *cache;
    const struct stripe *stripe;
    enum stripe_test test;
    uint32_t columns;
    size_t writes; /* of which a time is the median */
};

/*
 * Writes so many chunks, starting `shift` chunks after the origin. Returns a figure that is lowest
 * at a stripe's start: the time or, for scattered writes, the rate.
 */
static double cost_of(const struct stripe_search *search, uint32_t shift, uint32_t chunks)
{
    const struct stripe *stripe = search->stripe;
    const uint64_t bytes = stripe_bytes(stripe);
    const uint64_t first = stripe->origin + shift % stripe->data_chunks * stripe->chunk_bytes;
    struct batch_shape pattern = {grid_of_records(first, bytes),
                                  (uint32_t)(chunks * stripe->chunk_bytes), stripe_depth(bytes),
                                  NULL};
    pattern.offsets.reach = STRIPE_REACH_BYTES;
    if (search->test != TEST_WHOLE) {
        pattern.length = pattern.offsets.block = queues_small_record(search->queues);
        pattern.offsets.group = chunks;
        pattern.offsets.step = pattern.offsets.spread = stripe->chunk_bytes;
    }
    if (search->test == TEST_SCATTERED) {
        pattern.offsets.scattered = true;
        pattern.offsets.stride *= search->columns;
        pattern.depth = SMALL_WRITE_DEPTH;
        return pattern_iops(search->queues, search->cache, pattern, 2 * SMALL_WRITE_DEPTH);
    }
    if (search->cache->kind == CACHE_UNFLUSHABLE)
        return 1e9 / pattern_iops(search->queues, search->cache, pattern, 16);
    return time_alone(search->queues, search->cache, pattern, search->writes);
}

static double cost_at(const struct stripe_search *search, uint32_t shift)
{
    return cost_of(search, shift, search->stripe->data_chunks);
}

/* The origin is tried first, and is taken at once if it beats both its neighbours. */
static uint32_t cheapest_shift(const struct stripe_search *search)
{
    const uint32_t width = search->stripe->data_chunks;
    double cost[MEMBERS_MAX] = {0};
    uint32_t best = 0;
    cost[width - 1] = cost_at(search, width - 1);
    for (uint32_t shift = 0; shift < width; shift++) {
        if (shift < width - 1)
            cost[shift] = cost_at(search, shift);
        if (shift == 1 && STRIPE_RATIO * cost[0] < fmin(cost[1], cost[width - 1]))
            return 0;
        best = cost[shift] < cost[best] ? shift : best;
    }
    return best;
}

/* The queue for parity eases by degrees, and is slow to measure: four starts have to do. */
static uint32_t cheapest_quarter(const struct stripe_search *search)
{
    uint32_t best = 0;
    double least = INFINITY;
    for (uint32_t quarter = 0; quarter < 4; quarter++) {
        const uint32_t shift = quarter * search->stripe->data_chunks / 4;
        const double cost = cost_at(search, shift);
        best = cost < least ? shift : best;
        least = fmin(least, cost);
    }
    return best;
}

/* In fresh, alternating rounds: by `ratio` in the middle one, and at all in nearly every one. */
static bool cheaper_than(const struct stripe_search *search, uint32_t shift, uint32_t other_shift,
                         uint32_t other_chunks, double ratio)
{
    const size_t rounds = search->cache->kind == CACHE_UNFLUSHABLE || search->test == TEST_SCATTERED
                              ? ROUNDS
                              : STRIPE_ROUNDS;
    double ratios[STRIPE_ROUNDS];
    size_t lost = 0;
    for (size_t i = 0; i < rounds; i++) {
        const double cost = cost_at(search, shift);
        ratios[i] = cost_of(search, other_shift, other_chunks) / cost;
        if (!(ratios[i] > sqrt(ratio)) && ++lost > rounds / 6)
            return false;
    }
    return sample_median(ratios, rounds) >= ratio && queues_live(search->queues);
}

bool level_find_stripe(struct open_queues *queues, const struct cache *cache, enum stripe_test test,
                       uint32_t columns, struct stripe *stripe)
{
    const bool sliced = test == TEST_SLICED, scattered = test == TEST_SCATTERED;
    struct stripe_search search = {queues, cache, stripe, test, columns, sliced ? 5 : 9};
    const uint32_t width = stripe->data_chunks;
    const uint32_t shift = scattered ? cheapest_quarter(&search) : cheapest_shift(&search);
    search.writes = 3;

    /* Slices that are not joined are cheapest astride two stripes, but fewer then cost less. */
    if ((sliced && !cheaper_than(&search, shift, shift, width - 1, STRIPE_RATIO)) ||
        !cheaper_than(&search, shift, shift + width / 2, width,
                      scattered ? QUEUE_RATIO : STRIPE_RATIO))
        return false;
    stripe->origin_known =
        !scattered &&
        (width < 4 || cheaper_than(&search, shift, shift + 1, width, NEIGHBOUR_RATIO)) &&
        (width < 3 || cheaper_than(&search, shift, shift + width - 1, width, NEIGHBOUR_RATIO));
    stripe->origin = (stripe->origin + shift * stripe->chunk_bytes) % stripe_bytes(stripe);
    return true;
}
