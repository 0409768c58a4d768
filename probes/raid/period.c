/* The distance after which an array's layout repeats. */
#include "probes/raid/period.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/memory.h"

#define STRIDES_MAX (3 * MEMBERS_MAX)
#define RANKING_BURSTS_MAX 16
#define FINAL_BURSTS 20
#define LEAST_SLOWDOWN 1.12
#define PART_BURSTS 11
#define PART_SLOWDOWN 1.15
#define PERIOD_PREDICTIONS 20

/* 16 members of RAID6 repeat after 16 * 14 = 32 * 7 chunks: no layout has more factors of two. */
#define EVEN_PART_MAX_BYTES (32 * CHUNK_MAX_BYTES)

struct stride {
    uint64_t bytes;
    double score; /* the sum, over bursts, of the log of the time */
};

/*
 * n members repeat after n chunks or, where parity shifts the data, after n(n-1) or n(n-2).
 * A multiple of the period collides too, so the longest stride with each odd factor stands for all
 * chunk sizes at once.
 */
static size_t list_strides(uint64_t longest_bytes, struct stride *strides)
{
    bool listed[MEMBERS_MAX * MEMBERS_MAX] = {false};
    size_t count = 0;
    for (uint64_t n = 3; n <= MEMBERS_MAX; n++) {
        const uint64_t periods[] = {n, n * (n - 1), n * (n - 2)};
        for (size_t i = 0; i < COUNT_OF(periods); i++) {
            const uint64_t odd = periods[i] >> __builtin_ctzll(periods[i]);
            uint64_t even = EVEN_PART_MAX_BYTES;
            while (even >= CHUNK_MIN_BYTES && odd * even > longest_bytes)
                even /= 2;
            if (even >= CHUNK_MIN_BYTES && !listed[odd])
                strides[count++] = (struct stride){odd * even, 0};
            listed[odd] = true;
        }
    }
    return count;
}

/* A burst at whole strides from `anchor`. The anchor itself, which others share, is not read. */
static double time_stride(const struct collision_test *test, uint64_t stride, uint64_t anchor)
{
    const uint64_t slots = queues_length(test->queues) / stride;
    uint64_t offsets[BURST_MAX] = {0};
    struct permutation order;
    permutation_init(&order, slots - 1, random_next(queues_random(test->queues)));
    for (uint32_t i = 0; i < test->burst; i++) {
        const uint64_t slot = (anchor / stride + 1 + permutation_at(&order, i)) % slots;
        offsets[i] = slot * stride + anchor % stride;
    }
    return log((double)read_burst(test, offsets, test->burst, NULL));
}

static int slowest_first(const void *left, const void *right)
{
    const struct stride *a = left, *b = right;
    if (a->score != b->score)
        return a->score < b->score ? 1 : -1;
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

/* All strides share each anchor, so a slow member burdens them alike. The worst stall is dropped.
 */
static void rank_strides(const struct collision_test *test, struct stride *strides, size_t count,
                         size_t bursts)
{
    double times[STRIDES_MAX][RANKING_BURSTS_MAX] = {{0}};
    for (size_t turn = 0; turn < bursts; turn++) {
        const uint64_t anchor = random_block(test->queues, queues_length(test->queues));
        for (size_t i = 0; i < count; i++)
            times[i][turn] = time_stride(test, strides[i].bytes, anchor);
    }
    for (size_t i = 0; i < count; i++) {
        const double ceiling = sample_quantile(times[i], bursts, 0.7);
        for (size_t turn = 0; turn < bursts; turn++)
            strides[i].score += fmin(times[i][turn], ceiling);
    }
    qsort(strides, count, sizeof(*strides), slowest_first);
}

/* Fresh bursts, since the slowest of many is unlucky as well as slow. */
static bool slower_than_random(const struct collision_test *test, uint64_t stride)
{
    double excess[FINAL_BURSTS];
    for (size_t i = 0; i < FINAL_BURSTS; i++) {
        const uint64_t anchor = random_block(test->queues, queues_length(test->queues));
        excess[i] = time_stride(test, stride, anchor) -
                    time_stride(test, queues_block(test->queues), anchor);
    }
    return sample_median(excess, FINAL_BURSTS) >= log(LEAST_SLOWDOWN);
}

uint64_t period_slowest_stride(const struct collision_test *test)
{
    struct stride strides[STRIDES_MAX];
    const size_t count = list_strides(queues_length(test->queues) / (test->burst + 1), strides);
    if (count == 0)
        return 0;
    rank_strides(test, strides, count, 4);
    rank_strides(test, strides, (size_t)min_u64(count, 8), 6);
    rank_strides(test, strides, (size_t)min_u64(count, 3), RANKING_BURSTS_MAX);
    const uint64_t slowest = strides[0].bytes;
    return slower_than_random(test, slowest) && queues_live(test->queues) ? slowest : 0;
}

static bool repeats_within(struct collision_test *test, uint64_t parts)
{
    const uint64_t part_bytes = test->period_bytes / parts;
    if (test->period_bytes % parts != 0 || part_bytes % CHUNK_MIN_BYTES != 0)
        return false;
    for (uint32_t i = 0; i < PERIOD_PREDICTIONS; i++) {
        /* An odd multiple is one that no longer period of the same factors would pass. */
        const uint64_t multiple = random_below(queues_random(test->queues), parts / 2) * 2 + 1;
        if (!collide_at_distance(test, multiple * part_bytes))
            return false;
    }
    return true;
}

void period_reduce(struct collision_test *test)
{
    /* Largest divisors first: a wrong one is refuted at once, and a right one takes long. */
    for (uint64_t parts = test->period_bytes & -test->period_bytes; parts > 1; parts /= 2) {
        if (repeats_within(test, parts)) {
            collision_set_period(test, test->period_bytes / parts);
            break;
        }
    }
    static const uint64_t primes[] = {3, 5, 7, 11, 13};
    for (size_t i = 0; i < COUNT_OF(primes); i++)
        while (repeats_within(test, primes[i]))
            collision_set_period(test, test->period_bytes / primes[i]);
}

static double time_grid(const struct collision_test *test, struct grid places)
{
    uint64_t offsets[BURST_MAX] = {0};
    if (!grid_shuffle(&places, test->queues))
        return NAN;
    for (uint32_t i = 0; i < test->burst; i++)
        offsets[i] = grid_offset(&places, i);
    return (double)read_burst(test, offsets, test->burst, NULL);
}

bool period_is_part(const struct collision_test *test, struct grid places, uint32_t multiple)
{
    struct collision_test deeper =
        *test; /* the difference is small: a longer burst evens luck out */
    deeper.burst = (uint32_t)min_u64(2 * (uint64_t)test->burst, queues_depth(test->queues));
    struct grid wider = places;
    double ratios[PART_BURSTS];
    wider.stride *= multiple;
    for (size_t i = 0; i < COUNT_OF(ratios); i++) {
        const double wide_ns = time_grid(&deeper, wider);
        ratios[i] = wide_ns / time_grid(&deeper, places);
        if (i == PART_BURSTS / 2 && sample_quantile(ratios, i + 1, 0.7) < PART_SLOWDOWN)
            return false;
    }
    return !(sample_median(ratios, COUNT_OF(ratios)) < PART_SLOWDOWN);
}
