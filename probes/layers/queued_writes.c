/* queued-write: random overwrites of the scratch file with a full queue, and one at a time. */
#include "core/base/interrupt.h"
#include "core/engine/measure.h"
#include "probes/layers/layers.h"

#define LEAST_TURNS 4 /* of a single write in each run, lest filling the queue tell */

struct queued_writes {
    struct layers_state *state;
    struct profile *profile;
    struct counted_rounds single;
    struct measurement round;
    struct samples pings;
    uint64_t time_ns, runs;
};

static bool run_once(struct queued_writes *writes, uint32_t depth, struct counted_rounds *kept,
                     struct error *error)
{
    struct layers_state *state = writes->state;
    const struct measurement *round = &writes->round;
    const struct workload workload = {.name = workload_name(QUEUED_WRITE),
                                      .load = LOAD_WRITE,
                                      .random = true,
                                      .record_bytes = writes->profile->record_bytes,
                                      .depth = depth,
                                      .sync = SYNC_NONE,
                                      .salt = writes->runs++,
                                      .stop.time_ns = writes->time_ns / (depth > 1 ? 1 : 3) + 1};
    struct job job;
    level_job(state, NULL, queued_backend(state), &workload, &job);
    levels_start_count(&state->levels);
    if (!measure(&state->run->context, &job, 1, &writes->round, error))
        return false;
    struct round_counts counts = {round->ios, round->bytes, round->latency.sum};
    levels_end_count(&state->levels, kept != &writes->single, &counts);
    if (round->ios > 0)
        kept->rounds[kept->count++] = counts;
    return true;
}

static bool run_round(struct queued_writes *writes, struct error *error)
{
    struct queued_evidence *evidence = &writes->profile->queued;
    struct queued_level *file = &evidence->levels[LEVEL_FILE];
    struct level_samples *sampled = &writes->profile->by_level[LEVEL_FILE];
    const struct measurement *round = &writes->round;
    if (!run_once(writes, 1, &writes->single, error))
        return false;
    writes->time_ns =
        max_u64(writes->time_ns, LEAST_TURNS * histogram_quantile(&round->latency, 0.5));
    if (!run_once(writes, evidence->depth, &sampled->counts, error))
        return false;
    if (round->ios > 0) {
        file->queued_ns[evidence->rounds++] =
            evidence->depth * ratio_or_zero(round->elapsed_ns, round->ios);
        file->processor_rounds += lacks_processor(round);
        measurement_add_trial(&sampled->sum, round);
    }
    return true;
}

static void interpret(struct queued_writes *writes)
{
    const struct stack_levels *levels = &writes->state->levels;
    struct profile *profile = writes->profile;
    struct queued_evidence *evidence = &profile->queued;
    const struct level_samples *sampled = &profile->by_level[LEVEL_FILE];
    const struct level_device *disk = levels_busiest(levels, LEVEL_DISK);
    const struct round_counts single = rounds_sum(&writes->single);
    evidence->levels[LEVEL_FILE].has = true;
    evidence->levels[LEVEL_FILE].single_ns = ratio_or_zero(single.elapsed_ns, single.operations);
    evidence->obstacle = levels->syncing != LEVEL_FILE ? OBSTACLE_BUSY : OBSTACLE_NONE;
    if (disk) {
        profile->volumes[LEVEL_DISK] = disk->node;
        evidence->levels[LEVEL_DISK].limit = find_queue_limit(disk->node);
    }
    struct counted_evidence counted = sampled_evidence(sampled, levels, LEVEL_FILE);
    counted.writing = true;
    counted.pings = &writes->pings;
    counted.limit = levels_limit(levels, true, profile->record_bytes, &profile->throttle);
    profile->breakdown =
        infer_queued_writes(evidence, &counted, &writes->single, sampled->sum.elapsed_ns);
}

bool measure_queued_writes(struct layers_state *state, struct profile *profile, struct error *error)
{
    const struct clock *clock = state->run->context.clock;
    const uint64_t overdue_ns = clock_now(clock) + 2 * state->share_ns;
    struct queued_writes *writes = arena_allocate(&state->run->arena, 1, sizeof *writes);
    writes->state = state;
    writes->profile = profile;
    writes->time_ns = state->share_ns * 3 / 4 / ROUNDS;
    profile->queued.depth = (uint32_t)number_or(state->depth, DEFAULT_DEPTH);
    bool ok = true;
    for (int round = 0; ok && !interrupt_signal() && round < ROUNDS &&
                        (round < LEAST_ROUNDS || clock_now(clock) < overdue_ns);
         round++)
        ok = run_round(writes, error);
    ok = ok && time_pings(state, profile, &writes->pings, error);
    ok = ok && split_queue(state, profile, error);
    interpret(writes);
    samples_free(&writes->pings);
    return ok;
}
