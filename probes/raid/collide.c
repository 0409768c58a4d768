#include "probes/raid/collide.h"

#include <math.h>

#include "core/base/memory.h"

#define CALIBRATION_BURSTS 24
#define LEAST_CONTRAST 1.35 /* of the 2 that an ideal member shows */
#define USUAL_SPREAD 1.25
#define VERDICT_BURSTS_MAX 24
#define STALL_READS 1.6
#define SILENCE_BURSTS 7
#define FRESH_BURSTS 4

uint64_t random_block(struct bench *bench, uint64_t bytes)
{
    const uint32_t block = bench_block(bench);
    return random_below(bench_random(bench), max_u64(1, bytes / block)) * block;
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

static uint64_t read_uncut(const struct collider *collider, const uint64_t *offsets, uint32_t count,
                           uint64_t *finish_ns)
{
    const struct batch batch = {
        .op = OP_READ,
        .length = bench_block(collider->bench),
        .depth = count,
        .count = count,
        .offset_of = listed_offset,
        .places = offsets,
        .finish_ns = finish_ns,
    };
    return bench_batch(collider->bench, &batch);
}

uint64_t read_burst(const struct collider *collider, const uint64_t *offsets, uint32_t count,
                    uint64_t *finish_ns)
{
    uint64_t own_ns[BURST_MAX];
    finish_ns = finish_ns ? finish_ns : own_ns;
    read_uncut(collider, offsets, count, finish_ns);
    return cut_stalls(finish_ns, count, collider->gap_max_ns);
}

void collider_set_patience(struct collider *collider, double read_ns)
{
    collider->gap_max_ns = (uint64_t)(STALL_READS * read_ns) + 1;
    uint32_t silent = 0;
    for (uint32_t turn = 0; turn < SILENCE_BURSTS; turn++) {
        uint64_t offsets[BURST_MAX] = {0}, finish_ns[BURST_MAX];
        for (uint32_t i = 0; i < collider->burst; i++)
            offsets[i] = random_block(collider->bench, bench_length(collider->bench));
        const uint64_t whole_ns = read_uncut(collider, offsets, collider->burst, finish_ns);
        silent += whole_ns > cut_stalls(finish_ns, collider->burst, collider->gap_max_ns) +
                                 collider->gap_max_ns / 2;
    }
    if (silent > SILENCE_BURSTS / 2)
        collider->gap_max_ns *= collider->burst;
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
    read_burst(collider, offsets, collider->burst, finish_ns);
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
    return log((double)read_burst(collider, offsets, collider->burst / 2, NULL));
}

/* The median, unless so many bursts met a slow member that it lies among those. */
static double usual_time(double *times)
{
    return fmin(sample_median(times, CALIBRATION_BURSTS),
                sample_quantile(times, CALIBRATION_BURSTS, 0.2) + log(USUAL_SPREAD));
}

bool collider_calibrate(struct collider *collider)
{
    double together[CALIBRATION_BURSTS], apart[CALIBRATION_BURSTS];
    for (size_t i = 0; i < CALIBRATION_BURSTS; i++) {
        const struct place place = {random_block(collider->bench, collider->period_bytes), 0};
        together[i] = time_pair(collider, place, place);
        /* Not the same place: with few repeats, a cache would serve part of it. */
        const struct place other = {random_block(collider->bench, collider->period_bytes), 0};
        apart[i] = time_half(collider, other);
    }
    const double high = usual_time(together);
    const double low = usual_time(apart);
    collider->half_gap = (high - low) / 2;
    collider->middle = (high + low) / 2;
    return high - low >= log(LEAST_CONTRAST) && bench_live(collider->bench);
}

/* Bursts are added up, none counting for more than a clear one, until a bound is passed. */
static bool weigh(struct collider *collider, struct place a, struct place b, uint64_t creep_bytes,
                  double apart_bound, double together_bound)
{
    double sum = 0;
    for (uint32_t i = 0; i < VERDICT_BURSTS_MAX && bench_live(collider->bench); i++) {
        const double score = (time_pair(collider, a, b) - collider->middle) / collider->half_gap;
        sum += fmax(-1, fmin(1, score));
        if (sum <= -apart_bound || sum >= together_bound)
            break;
        a.offset += creep_bytes;
        b.offset += creep_bytes;
    }
    return sum > 0;
}

/* Stalls only ever add time, so it takes more to believe in a collision. */
bool collide(struct collider *collider, struct place a, struct place b)
{
    return weigh(collider, a, b, 0, collider->evidence - 0.5, collider->evidence + 0.5);
}

static bool bears_out(struct collider *collider, struct place a, struct place b, bool together,
                      uint64_t creep_bytes)
{
    const double quick = collider->evidence - (together ? 1.2 : 0.8), firm = collider->evidence + 1;
    return together ? weigh(collider, a, b, creep_bytes, firm, quick)
                    : !weigh(collider, a, b, creep_bytes, quick, firm);
}

bool collide_as_expected(struct collider *collider, struct place a, struct place b, bool together)
{
    return bears_out(collider, a, b, together, 0);
}

/* With few repeats, a second burst at the same places would read what the first left cached. */
bool collide_at_distance(struct collider *collider, uint64_t distance_bytes)
{
    const struct place a = {random_block(collider->bench, collider->period_bytes), 0};
    const struct place b = {a.offset + distance_bytes, 0};
    const bool few = collider->repeats.count < FRESH_BURSTS * (uint64_t)collider->burst;
    return bears_out(collider, a, b, true, few ? bench_small_record(collider->bench) : 0);
}
