#include "probes/raid/collide.h"

#include <math.h>

#include "core/base/memory.h"

#define CALIBRATION_BURSTS 24
#define LEAST_CONTRAST 1.35 /* of the 2 that an ideal member shows */
#define VERDICT_BURSTS_MAX 24

uint64_t random_block(struct bench *bench, uint64_t bytes)
{
    const uint32_t block = bench_block(bench);
    return random_below(bench_random(bench), max_u64(1, bytes / block)) * block;
}

static uint64_t listed_offset(const void *offsets, uint64_t index)
{
    return ((const uint64_t *)offsets)[index];
}

uint64_t read_burst(struct bench *bench, const uint64_t *offsets, uint32_t count,
                    uint64_t *finish_ns)
{
    const struct batch batch = {
        .op = OP_READ,
        .length = bench_block(bench),
        .depth = count,
        .count = count,
        .offset_of = listed_offset,
        .places = offsets,
        .finish_ns = finish_ns,
    };
    return bench_batch(bench, &batch);
}

void collider_set_period(struct collider *collider, uint64_t period_bytes)
{
    collider->period_bytes = period_bytes;
    permutation_init(&collider->repeats, bench_length(collider->bench) / period_bytes,
                     random_next(bench_random(collider->bench)));
}

/* Repeats take turns, so that the same address comes up again as late as can be. */
static uint64_t next_offset(struct collider *collider, struct place place)
{
    const uint64_t repeat =
        permutation_at(&collider->repeats, collider->turn++ % collider->repeats.count);
    const uint64_t within = place.offset + random_block(collider->bench, place.spread);
    return repeat * collider->period_bytes + within % collider->period_bytes;
}

/*
 * The log of the time until one of the two places has had all its reads. Taking the earlier one
 * keeps a slow member from looking like a collision.
 */
static double time_pair(struct collider *collider, struct place a, struct place b)
{
    uint64_t offsets[BURST_MAX] = {0}, finish_ns[BURST_MAX], last_ns[2] = {1, 1};
    collider->turn += random_below(bench_random(collider->bench), 2);
    for (uint32_t i = 0; i < collider->burst; i++)
        offsets[i] = next_offset(collider, i % 2 ? b : a);
    read_burst(collider->bench, offsets, collider->burst, finish_ns);
    for (uint32_t i = 0; i < collider->burst; i++)
        last_ns[i % 2] = max_u64(last_ns[i % 2], finish_ns[i]);
    return log((double)min_u64(last_ns[0], last_ns[1]));
}

double collision_ns(struct collider *collider, struct place a, struct place b)
{
    double times[3];
    for (size_t i = 0; i < COUNT_OF(times); i++)
        times[i] = time_pair(collider, a, b);
    return exp(sample_median(times, COUNT_OF(times)));
}

static double time_half(struct collider *collider, struct place place)
{
    uint64_t offsets[BURST_MAX] = {0};
    for (uint32_t i = 0; i < collider->burst / 2; i++)
        offsets[i] = next_offset(collider, place);
    return log((double)read_burst(collider->bench, offsets, collider->burst / 2, NULL));
}

/* A low quantile stands for the fast members, and is deaf to stalls. */
bool collider_calibrate(struct collider *collider)
{
    double together[CALIBRATION_BURSTS], apart[CALIBRATION_BURSTS];
    for (size_t i = 0; i < CALIBRATION_BURSTS; i++) {
        const struct place place = {random_block(collider->bench, collider->period_bytes), 0};
        together[i] = time_pair(collider, place, place);
        apart[i] = time_half(collider, place);
    }
    const double high = sample_quantile(together, CALIBRATION_BURSTS, 0.3);
    const double low = sample_quantile(apart, CALIBRATION_BURSTS, 0.3);
    collider->half_gap = (high - low) / 2;
    collider->middle = (high + low) / 2 + 0.15 * collider->half_gap;
    return high - low >= log(LEAST_CONTRAST) && bench_live(collider->bench);
}

/* Bursts are added up, none counting for more than a clear one, until a bound is passed. */
static bool weigh(struct collider *collider, struct place a, struct place b, double apart_bound,
                  double together_bound)
{
    double sum = 0;
    for (uint32_t i = 0; i < VERDICT_BURSTS_MAX && bench_live(collider->bench); i++) {
        const double score = (time_pair(collider, a, b) - collider->middle) / collider->half_gap;
        sum += fmax(-1, fmin(1, score));
        if (sum <= -apart_bound || sum >= together_bound)
            break;
    }
    return sum > 0;
}

/* Stalls only ever add time, so it takes more to believe in a collision. */
bool collide(struct collider *collider, struct place a, struct place b)
{
    return weigh(collider, a, b, collider->evidence - 0.5, collider->evidence + 0.5);
}

bool collide_as_expected(struct collider *collider, struct place a, struct place b, bool together)
{
    const double quick = collider->evidence - (together ? 1.2 : 0.8), firm = collider->evidence + 1;
    return together ? weigh(collider, a, b, firm, quick) : !weigh(collider, a, b, quick, firm);
}
