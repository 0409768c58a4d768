/* Timing bursts of reads, to tell whether two places lie on one member. */
#include "probes/raid/collision.h"

#include <math.h>

#include "core/base/memory.h"

#define CALIBRATION_BURSTS 24
#define LEAST_CONTRAST 1.35 /* of the 2 that an ideal member shows */
#define USUAL_SPREAD 1.25
#define VERDICT_BURSTS_MAX 24
#define STALL_READS 1.6
#define SILENCE_BURSTS 7
#define FRESH_BURSTS 4

uint64_t random_block(struct open_queues *queues, uint64_t bytes)
{
    const uint32_t block = queues_block(queues);
    return random_below(queues_random(queues), max_u64(1, bytes / block)) * block;
}

static uint64_t listed_offset(const void *offsets, uint64_t index)
{
    return ((const uint64_t *)offsets)[index];
}

/* Shortens each overlong wait between completions. Returns the last completion. */
static uint64_t cut_stalls(uint64_t *finish_ns, uint32_t count, uint64_t gap_max_ns)
{
    for (uint64_t reached_ns = 0;;) {
        uint64_t next_ns = UINT64_MAX, within_ns = reached_ns;
        for (uint32_t i = 0; i < count; i++) {
            if (finish_ns[i] > reached_ns + gap_max_ns)
                next_ns = min_u64(next_ns, finish_ns[i]);
            else
                within_ns = max_u64(within_ns, finish_ns[i]);
        }
        if (next_ns == UINT64_MAX)
            return max_u64(1, within_ns);
        for (uint32_t i = 0; within_ns == reached_ns && i < count; i++)
            if (finish_ns[i] > reached_ns)
                finish_ns[i] -= next_ns - reached_ns - gap_max_ns;
        reached_ns = within_ns;
    }
}

static uint64_t read_uncut(const struct collision_test *test, const uint64_t *offsets,
                           uint32_t count, uint64_t *finish_ns)
{
    const struct batch batch = {
        .op = OP_READ,
        .length = queues_block(test->queues),
        .depth = count,
        .count = count,
        .offset_of = listed_offset,
        .offsets = offsets,
        .finish_ns = finish_ns,
    };
    return queues_batch(test->queues, &batch);
}

uint64_t read_burst(const struct collision_test *test, const uint64_t *offsets, uint32_t count,
                    uint64_t *finish_ns)
{
    uint64_t own_ns[BURST_MAX];
    finish_ns = finish_ns ? finish_ns : own_ns;
    read_uncut(test, offsets, count, finish_ns);
    return cut_stalls(finish_ns, count, test->gap_max_ns);
}

void collision_set_stall_limit(struct collision_test *test, double read_ns)
{
    test->gap_max_ns = (uint64_t)(STALL_READS * read_ns) + 1;
    uint32_t silent = 0;
    for (uint32_t turn = 0; turn < SILENCE_BURSTS; turn++) {
        uint64_t offsets[BURST_MAX] = {0}, finish_ns[BURST_MAX];
        for (uint32_t i = 0; i < test->burst; i++)
            offsets[i] = random_block(test->queues, queues_length(test->queues));
        const uint64_t whole_ns = read_uncut(test, offsets, test->burst, finish_ns);
        silent +=
            whole_ns > cut_stalls(finish_ns, test->burst, test->gap_max_ns) + test->gap_max_ns / 2;
    }
    if (silent > SILENCE_BURSTS / 2)
        test->gap_max_ns *= test->burst;
}

void collision_set_period(struct collision_test *test, uint64_t period_bytes)
{
    test->period_bytes = period_bytes;
    permutation_init(&test->repeats, queues_length(test->queues) / period_bytes,
                     random_next(queues_random(test->queues)));
}

/* Repeats take turns, so that the same address comes up again as late as can be. */
static uint64_t next_offset(struct collision_test *test, struct stripe_position position)
{
    const uint64_t repeat = permutation_at(&test->repeats, test->turn++ % test->repeats.count);
    const uint64_t within = position.offset + random_block(test->queues, position.spread);
    return repeat * test->period_bytes + within % test->period_bytes;
}

/*
 * The log of the time until one of the two places has had all its reads. Taking the earlier one
 * keeps a slow member from looking like a collision.
 */
static double time_pair(struct collision_test *test, struct stripe_position a,
                        struct stripe_position b)
{
    uint64_t offsets[BURST_MAX] = {0}, finish_ns[BURST_MAX], last_ns[2] = {1, 1};
    test->turn += random_below(queues_random(test->queues), 2);
    for (uint32_t i = 0; i < test->burst; i++)
        offsets[i] = next_offset(test, i % 2 ? b : a);
    read_burst(test, offsets, test->burst, finish_ns);
    for (uint32_t i = 0; i < test->burst; i++)
        last_ns[i % 2] = max_u64(last_ns[i % 2], finish_ns[i]);
    return log((double)min_u64(last_ns[0], last_ns[1]));
}

double collision_ns(struct collision_test *test, struct stripe_position a, struct stripe_position b)
{
    double times[3];
    for (size_t i = 0; i < COUNT_OF(times); i++)
        times[i] = time_pair(test, a, b);
    return exp(sample_median(times, COUNT_OF(times)));
}

static double time_half(struct collision_test *test, struct stripe_position position)
{
    uint64_t offsets[BURST_MAX] = {0};
    for (uint32_t i = 0; i < test->burst / 2; i++)
        offsets[i] = next_offset(test, position);
    return log((double)read_burst(test, offsets, test->burst / 2, NULL));
}

/* The median, unless so many bursts met a slow member that it lies among those. */
static double usual_time(double *times)
{
    return fmin(sample_median(times, CALIBRATION_BURSTS),
                sample_quantile(times, CALIBRATION_BURSTS, 0.2) + log(USUAL_SPREAD));
}

bool collision_calibrate(struct collision_test *test)
{
    double together[CALIBRATION_BURSTS], apart[CALIBRATION_BURSTS];
    for (size_t i = 0; i < CALIBRATION_BURSTS; i++) {
        const struct stripe_position position = {random_block(test->queues, test->period_bytes), 0};
        together[i] = time_pair(test, position, position);
        /* Not the same place: with few repeats, a cache would serve part of it. */
        const struct stripe_position other = {random_block(test->queues, test->period_bytes), 0};
        apart[i] = time_half(test, other);
    }
    const double high = usual_time(together);
    const double low = usual_time(apart);
    test->half_gap = (high - low) / 2;
    test->middle = (high + low) / 2;
    return high - low >= log(LEAST_CONTRAST) && queues_live(test->queues);
}

/* Bursts are added up, none counting for more than a clear one, until a bound is passed. */
static bool sum_evidence(struct collision_test *test, struct stripe_position a,
                         struct stripe_position b, uint64_t advance_bytes, double apart_bound,
                         double together_bound)
{
    double sum = 0;
    for (uint32_t i = 0; i < VERDICT_BURSTS_MAX && queues_live(test->queues); i++) {
        const double score = (time_pair(test, a, b) - test->middle) / test->half_gap;
        sum += fmax(-1, fmin(1, score));
        if (sum <= -apart_bound || sum >= together_bound)
            break;
        a.offset += advance_bytes;
        b.offset += advance_bytes;
    }
    return sum > 0;
}

/* Stalls only ever add time, so it takes more to believe in a collision. */
bool collide(struct collision_test *test, struct stripe_position a, struct stripe_position b)
{
    return sum_evidence(test, a, b, 0, test->evidence - 0.5, test->evidence + 0.5);
}

static bool confirms(struct collision_test *test, struct stripe_position a,
                     struct stripe_position b, bool together, uint64_t advance_bytes)
{
    const double quick = test->evidence - (together ? 1.2 : 0.8), firm = test->evidence + 1;
    return together ? sum_evidence(test, a, b, advance_bytes, firm, quick)
                    : !sum_evidence(test, a, b, advance_bytes, quick, firm);
}

bool collide_as_expected(struct collision_test *test, struct stripe_position a,
                         struct stripe_position b, bool together)
{
    return confirms(test, a, b, together, 0);
}

/* With few repeats, a second burst at the same places would read what the first left cached. */
bool collide_at_distance(struct collision_test *test, uint64_t distance_bytes)
{
    const struct stripe_position a = {random_block(test->queues, test->period_bytes), 0};
    const struct stripe_position b = {a.offset + distance_bytes, 0};
    const bool few = test->repeats.count < FRESH_BURSTS * (uint64_t)test->burst;
    return confirms(test, a, b, true, few ? queues_small_record(test->queues) : 0);
}
