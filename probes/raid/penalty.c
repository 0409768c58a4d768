/* Timing small writes, and stripes that are whole, partial or misaligned. */
#include "probes/raid/penalty.h"

#include <math.h>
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
static uint64_t trial_writes(struct open_queues *queues, const struct cache *cache,
                             struct batch_shape pattern)
{
    const uint64_t least = max_u64(4, 2 * (uint64_t)pattern.depth);
    if (cache->kind == CACHE_UNFLUSHABLE)
        return cache_settle(queues, cache, pattern, 2 * least);
    const double pilot_ns = pattern_write(queues, cache, pattern, pattern.depth, NULL);
    const uint64_t most = min_u64(TRIAL_WRITES_MAX, TRIAL_BYTES_MAX / pattern.length);
    const uint64_t fitting = pilot_ns > 1 ? (uint64_t)(TRIAL_NS / pilot_ns * pattern.depth) : 0;
    return max_u64(least, min_u64(fitting, most));
}

static int ascending(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Trials within one unbroken run, since a queue that drains leaves members idle. */
static void cut_into_trials(struct measurement *run, uint64_t *finish_ns)
{
    const uint64_t ios = run->ios / TRIALS;
    uint64_t start_ns = 0;
    qsort(finish_ns, (size_t)run->ios, sizeof(*finish_ns), ascending);
    for (run->trial_count = 0; run->trial_count < TRIALS; run->trial_count++) {
        const bool last = run->trial_count == TRIALS - 1;
        const uint64_t end_ns =
            last ? run->elapsed_ns : finish_ns[(run->trial_count + 1) * ios - 1];
        run->trials[run->trial_count] =
            (struct slice){end_ns - start_ns, (double)ios, (double)(ios * run->record_bytes)};
        start_ns = end_ns;
    }
}

static void time_run(struct open_queues *queues, const struct penalty_setup *setup,
                     struct batch_shape pattern, uint64_t count, struct measurement *run)
{
    *run = (struct measurement){
        .target = setup->job->target_index,
        .backend = setup->job->route.backend->name,
        .op = "write",
        .record_bytes = pattern.length,
        .depth = pattern.depth,
        .threads = 1,
        .seed = setup->seed,
        .ios = count,
        .bytes = count * pattern.length,
        .write_bytes = count * pattern.length,
    };
    struct meter meter;
    meter_start(&meter, setup->context, setup->job->route.target);
    pattern_write(queues, setup->cache, pattern, count, &run->latency);
    meter_stop(&meter, run);
    run->achieved_depth = (double)run->latency.sum / (double)run->elapsed_ns;
}

/* Behind a cache that flushes empty, each trial needs a flush of its own. */
static void measure_case(struct open_queues *queues, const struct penalty_setup *setup,
                         struct batch_shape pattern, enum write_case which, struct penalty *penalty)
{
    if (!grid_shuffle(&pattern.offsets, queues))
        return;
    const size_t runs = setup->cache->kind == CACHE_FLUSHED ? TRIALS : 1;
    const uint64_t count = trial_writes(queues, setup->cache, pattern) * (TRIALS / runs);
    struct write_cost *cost = &penalty->cases[which];
    struct measurement *run = must_allocate(1, sizeof(*run));
    pattern.finish_ns = must_allocate((size_t)count, sizeof(*pattern.finish_ns));
    const struct md_work before = md_work_now(setup->declared);
    for (size_t i = 0; i < runs; i++) {
        time_run(queues, setup, pattern, count, run);
        if (!queues_live(queues))
            break;
        run->name = case_names[which];
        measurement_add_trial(&cost->measurement, run);
    }
    if (cost->measurement.trial_count == runs) {
        cost->md = md_work_since(setup->declared, &before);
        if (runs == 1)
            cut_into_trials(&cost->measurement, pattern.finish_ns);
    }
    free(pattern.finish_ns);
    free(run);
}

static double like_reads_iops(struct open_queues *queues, struct batch_shape pattern)
{
    const uint64_t count = (uint64_t)2 * TRIALS * pattern.depth;
    const double iops = read_iops(queues, pattern.offsets, pattern.depth, count);
    const double fitting = fmin(TRIAL_WRITES_MAX, iops * TRIAL_NS / 1e9) * TRIALS;
    return fitting > (double)count
               ? read_iops(queues, pattern.offsets, pattern.depth, (uint64_t)fitting)
               : iops;
}

void penalty_of_small_writes(struct open_queues *queues, const struct penalty_setup *setup,
                             struct penalty *penalty)
{
    struct batch_shape pattern = pattern_of_small_writes(queues);
    pattern.offsets.first = setup->stripe.origin % pattern.length;
    if (setup->cache->kind != CACHE_UNFLUSHABLE) /* or they would wait while it drains */
        penalty->small_read_iops = like_reads_iops(queues, pattern);
    measure_case(queues, setup, pattern, CASE_SMALL, penalty);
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
static struct batch_shape stripe_pattern(const struct stripe *stripe, uint64_t bytes,
                                         bool misaligned)
{
    const uint64_t shift =
        stripe->chunk_bytes % (8 * KIB) ? stripe->chunk_bytes : stripe->chunk_bytes / 2;
    const struct grid places = {
        .first = stripe->origin + (misaligned ? shift : 0),
        .stride = divide_up(bytes, stripe_bytes(stripe)) * stripe_bytes(stripe),
        .extent = bytes,
    };
    return (struct batch_shape){places, (uint32_t)bytes, penalty_depth(stripe), NULL};
}

static double pattern_bytes_per_s(struct open_queues *queues, const struct cache *cache,
                                  struct batch_shape pattern)
{
    const uint64_t count = trial_writes(queues, cache, pattern);
    return (double)(count * pattern.length) * 1e9 /
           pattern_write(queues, cache, pattern, count, NULL);
}

static void add_point(struct open_queues *queues, const struct penalty_setup *setup, uint64_t bytes,
                      struct penalty *penalty)
{
    if (penalty->points > 0 && bytes <= penalty->curve[penalty->points - 1].bytes)
        return;
    struct penalty_point point = {.bytes = bytes};
    point.aligned_bytes_per_s =
        pattern_bytes_per_s(queues, setup->cache, stripe_pattern(&setup->stripe, bytes, false));
    point.misaligned_bytes_per_s =
        pattern_bytes_per_s(queues, setup->cache, stripe_pattern(&setup->stripe, bytes, true));
    if (queues_live(queues))
        penalty->curve[penalty->points++] = point;
}

void penalty_of_stripes(struct open_queues *queues, const struct penalty_setup *setup,
                        struct penalty *penalty)
{
    const struct stripe *stripe = &setup->stripe;
    const uint64_t bytes = stripe_bytes(stripe), width = stripe->data_chunks;
    measure_case(queues, setup, stripe_pattern(stripe, stripe->chunk_bytes, false), CASE_PARTIAL,
                 penalty);
    measure_case(queues, setup, stripe_pattern(stripe, bytes, false), CASE_FULL, penalty);
    measure_case(queues, setup, stripe_pattern(stripe, bytes, true), CASE_MISALIGNED, penalty);

    const uint64_t chunks[CURVE_POINTS_MAX] = {1,         width / 2,         width - 1, width,
                                               width + 1, width + width / 2, 2 * width};
    for (size_t i = 0; i < CURVE_POINTS_MAX; i++)
        if (chunks[i] * stripe->chunk_bytes <= penalty_record_bytes(stripe))
            add_point(queues, setup, chunks[i] * stripe->chunk_bytes, penalty);
}
