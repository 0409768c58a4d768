#include "probes/raid/penalty.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "core/engine/meter.h"

#define TRIALS 4
#define TRIAL_NS 1.2e8
#define TRIAL_WRITES_MAX 1024
#define TRIAL_BYTES_MAX (32 * MIB)
#define LONG_STRIPE_BYTES (4 * MIB)

/* `strata compare` matches runs by these. */
static const char *const case_names[CASE_COUNT] = {"small-write", "partial-stripe", "full-stripe",
                                                   "misaligned-stripe"};

/* How many writes last about a trial. */
static uint64_t trial_writes(struct bench *bench, const struct cache *cache, struct pattern pattern)
{
    const uint64_t least = max_u64(4, 2 * (uint64_t)pattern.depth);
    if (cache->kind == CACHE_UNFLUSHABLE)
        return cache_settle(bench, cache, pattern, 2 * least);
    const double pilot_ns = pattern_write(bench, cache, pattern, pattern.depth, NULL);
    const uint64_t most = min_u64(TRIAL_WRITES_MAX, TRIAL_BYTES_MAX / pattern.length);
    const uint64_t fitting = pilot_ns > 1 ? (uint64_t)(TRIAL_NS / pilot_ns * pattern.depth) : 0;
    return max_u64(least, min_u64(fitting, most));
}

static void measure_case(struct bench *bench, const struct penalty_setup *setup,
                         struct pattern pattern, enum write_case which, struct penalty *penalty)
{
    if (!lattice_shuffle(&pattern.places, bench))
        return;
    struct write_cost *cost = &penalty->cases[which];
    struct measurement *trial = must_allocate(1, sizeof(*trial));
    const uint64_t count = trial_writes(bench, setup->cache, pattern);
    const struct md_work before = md_work_now(setup->declared);
    for (size_t i = 0; i < TRIALS; i++) {
        *trial = (struct measurement){
            .target = setup->job->target_index,
            .name = case_names[which],
            .backend = setup->job->route.backend->name,
            .op = "write",
            .record_bytes = pattern.length,
            .depth = pattern.depth,
            .threads = 1,
            .ios = count,
            .bytes = count * pattern.length,
            .write_bytes = count * pattern.length,
        };
        struct meter meter;
        meter_start(&meter, setup->rig, setup->job->route.target);
        pattern_write(bench, setup->cache, pattern, count, &trial->latency);
        meter_stop(&meter, trial);
        if (!bench_live(bench))
            break;
        trial->achieved_depth = (double)trial->latency.sum / (double)trial->elapsed_ns;
        measurement_add_trial(&cost->measurement, trial);
    }
    if (cost->measurement.trial_count == TRIALS)
        cost->md = md_work_since(setup->declared, &before);
    free(trial);
}

void penalty_of_small_writes(struct bench *bench, const struct penalty_setup *setup,
                             struct penalty *penalty)
{
    struct pattern pattern = pattern_of_small_writes(bench);
    pattern.places.first = setup->stripe.origin % pattern.length;
    measure_case(bench, setup, pattern, CASE_SMALL, penalty);
}

uint32_t penalty_depth(const struct stripe *stripe)
{
    return stripe_bytes(stripe) <= LONG_STRIPE_BYTES ? 4 : 1;
}

/* The curve goes on to two stripes, where that is no burden. */
uint32_t penalty_record_bytes(const struct stripe *stripe)
{
    return (uint32_t)(stripe_bytes(stripe) * (stripe_bytes(stripe) <= LONG_STRIPE_BYTES ? 2 : 1));
}

/* Writes that start at a stripe's start, or half a chunk after it. */
static struct pattern stripe_pattern(const struct stripe *stripe, uint64_t bytes, bool misaligned)
{
    const uint64_t shift =
        stripe->chunk_bytes % (8 * KIB) ? stripe->chunk_bytes : stripe->chunk_bytes / 2;
    const struct lattice places = {
        .first = stripe->origin + (misaligned ? shift : 0),
        .stride = divide_up(bytes, stripe_bytes(stripe)) * stripe_bytes(stripe),
        .extent = bytes,
    };
    return (struct pattern){places, (uint32_t)bytes, penalty_depth(stripe)};
}

static double pattern_bytes_per_s(struct bench *bench, const struct cache *cache,
                                  struct pattern pattern)
{
    const uint64_t count = trial_writes(bench, cache, pattern);
    return (double)(count * pattern.length) * 1e9 /
           pattern_write(bench, cache, pattern, count, NULL);
}

static void add_point(struct bench *bench, const struct penalty_setup *setup, uint64_t bytes,
                      struct penalty *penalty)
{
    if (penalty->points > 0 && bytes <= penalty->curve[penalty->points - 1].bytes)
        return;
    struct curve_point point = {.bytes = bytes};
    point.aligned_bytes_per_s =
        pattern_bytes_per_s(bench, setup->cache, stripe_pattern(&setup->stripe, bytes, false));
    point.misaligned_bytes_per_s =
        pattern_bytes_per_s(bench, setup->cache, stripe_pattern(&setup->stripe, bytes, true));
    if (bench_live(bench))
        penalty->curve[penalty->points++] = point;
}

void penalty_of_stripes(struct bench *bench, const struct penalty_setup *setup,
                        struct penalty *penalty)
{
    const struct stripe *stripe = &setup->stripe;
    const uint64_t bytes = stripe_bytes(stripe), width = stripe->data_chunks;
    measure_case(bench, setup, stripe_pattern(stripe, stripe->chunk_bytes, false), CASE_PARTIAL,
                 penalty);
    measure_case(bench, setup, stripe_pattern(stripe, bytes, false), CASE_FULL, penalty);
    measure_case(bench, setup, stripe_pattern(stripe, bytes, true), CASE_MISALIGNED, penalty);

    const uint64_t chunks[CURVE_POINTS_MAX] = {1,         width / 2,         width - 1, width,
                                               width + 1, width + width / 2, 2 * width};
    for (size_t i = 0; i < CURVE_POINTS_MAX; i++)
        if (chunks[i] * stripe->chunk_bytes <= penalty_record_bytes(stripe))
            add_point(bench, setup, chunks[i] * stripe->chunk_bytes, penalty);
}
