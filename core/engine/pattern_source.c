/* The requests that a workload describes: their operations, sizes, places, data and flushes. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/data.h"
#include "core/engine/pattern.h"
#include "core/stats/weighted.h"

enum purpose { FOR_OFFSETS, FOR_WARMUP, FOR_DATA, FOR_CHOICES, FOR_DRAWS };

struct pattern_state {
    struct pattern pattern; /* first: see plain_reads */
    const struct job *job;
    struct shard shard;
    uint64_t key, read_threshold;
    bool timed;

    /* One for each lane that this state serves, used in turn, so that depth changes no choice. */
    struct random *choices;
    uint32_t choice_count, turn;

    struct random draws;
    struct weighted sizes; /* in the pattern's records; empty without a mix */
    struct weighted ranks; /* empty without skew */
    struct permutation scatter;
    uint64_t unflushed_writes;
};

static void weigh_ranks(struct pattern_state *state, uint64_t records)
{
    const struct skew *skew = &state->job->workload.skew;
    if (skew->zipf > 0) {
        weighted_add_zipf(&state->ranks, records, skew->zipf);
        permutation_init(&state->scatter, records,
                         derive_key(state->job->workload.seed, FOR_DRAWS));
    } else if (skew->hot_range > 0) {
        const uint64_t hot = max_u64(1, (uint64_t)round(skew->hot_range * (double)records));
        weighted_add(&state->ranks, 0, hot, skew->hot_requests);
        weighted_add(&state->ranks, hot, records - hot, 1 - skew->hot_requests);
    }
    weighted_finish(&state->ranks);
}

static bool open_pattern(void *own, const struct source_setup *setup, struct error *error)
{
    (void)error;
    struct pattern_state *state = own;
    const struct job *job = state->job = setup->job;
    const struct workload *workload = &job->workload;
    const uint32_t grain = workload_grain_bytes(workload);
    state->shard = setup->shard;
    state->key = derive_key(derive_key(workload->seed, workload->salt), job->target_index);
    state->read_threshold = ((uint64_t)workload->read_ppm << 32) / MILLION;
    state->choice_count = workload->random ? 1 : setup->shard.lanes;
    state->choices = must_allocate(state->choice_count, sizeof *state->choices);
    if (!workload->random)
        state->shard.lanes = 1;
    for (uint32_t i = 0; workload->mix && i < workload->mix->count; i++)
        weighted_add(&state->sizes, workload->mix->bytes[i] / grain, 1, workload->mix->shares[i]);
    weighted_finish(&state->sizes);
    if (workload->random)
        weigh_ranks(state, max_u64(1, job->length / grain));
    return true;
}

static void close_pattern(void *own)
{
    struct pattern_state *state = own;
    weighted_free(&state->sizes);
    weighted_free(&state->ranks);
    free(state->choices);
}

/* A sequential run against the clock goes on from its warm-up, rather than read that again. */
static void begin_pattern(void *own, bool timed)
{
    struct pattern_state *state = own;
    const struct workload *workload = &state->job->workload;
    const bool warmed = state->pattern.stride != 0;
    if (!warmed || workload->random || workload->stop.bytes || workload->stop.count)
        pattern_init(&state->pattern, state->job, state->shard,
                     state->key + (timed ? FOR_OFFSETS : FOR_WARMUP));
    const uint64_t shard_index = (uint64_t)state->shard.stream << 32 | state->shard.lane;
    for (uint32_t i = 0; i < state->choice_count; i++)
        state->choices[i].state = derive_key(state->key + FOR_CHOICES, shard_index + i);
    state->draws.state = derive_key(state->key + FOR_DRAWS + timed, shard_index);
    state->unflushed_writes = state->turn = 0;
    state->timed = timed;
}

/* A random request moves down to fit in the range. A sequential one ends with its stream's part. */
static void resize(struct pattern_state *state, struct request *request)
{
    struct pattern *pattern = &state->pattern;
    uint64_t records = weighted_draw(&state->sizes, &state->draws);
    if (pattern->random) {
        request->offset =
            min_u64(request->offset,
                    pattern->offset + (pattern->whole_records - records) * pattern->record_bytes);
    } else {
        records = min_u64(records, pattern->end - pattern->index + 1);
        pattern->index += records - 1;
    }
    request->length = (uint32_t)min_u64(records * pattern->record_bytes,
                                        pattern->offset + state->job->length - request->offset);
}

static inline void place(struct pattern_state *state, struct request *request)
{
    struct pattern *pattern = &state->pattern;
    if (state->ranks.count == 0) {
        pattern_next(pattern, request);
    } else {
        const uint64_t rank = weighted_draw(&state->ranks, &state->draws);
        const uint64_t record = state->scatter.count ? permutation_at(&state->scatter, rank) : rank;
        request->offset = pattern->offset + record * pattern->record_bytes;
        request->length = pattern->whole_records ? pattern->record_bytes : pattern->tail_bytes;
        pattern->pass = state->draws.state;
    }
    if (state->sizes.count > 0)
        resize(state, request);
}

static enum operation first_operation(struct pattern_state *state)
{
    const enum load load = state->job->workload.load;
    if (load != LOAD_MIXED)
        return load_operation(load);
    struct random *choices = &state->choices[state->turn];
    state->turn = state->turn + 1 == state->choice_count ? 0 : state->turn + 1;
    return random_next(choices) >> 32 < state->read_threshold ? OP_READ : OP_WRITE;
}

/* Each pass writes other data, so that a deduplicating device gains nothing from repeats. */
static void fill_for_write(const struct pattern_state *state, const struct request *request)
{
    const struct workload *workload = &state->job->workload;
    const uint64_t pass = 2 * state->pattern.pass + state->timed;
    if (!workload->zeros)
        data_fill(request->buffer, derive_key(state->key + FOR_DATA, pass), request->offset,
                  request->length);
    else if (workload->load == LOAD_MIXED)
        memset(request->buffer, 0, request->length);
    if (workload->compress_ppm)
        data_thin_out(request->buffer, request->offset, request->length, workload->compress_ppm);
}

/* Making data takes time, so a batch of writes is kept small: the device need not wait for it. */
static struct offer next_any(void *own, struct request *const *requests, uint32_t count,
                             uint64_t now_ns)
{
    (void)now_ns;
    struct pattern_state *state = own;
    uint32_t made = 0;
    for (uint64_t made_bytes = 0; made < count && made_bytes < MIB; made++) {
        struct request *request = requests[made];
        place(state, request);
        request->op = first_operation(state);
        request->fua = state->job->workload.sync == SYNC_FUA;
        if (request->op == OP_PING)
            request->length = 0;
        if (request->op == OP_WRITE) {
            fill_for_write(state, request);
            made_bytes += request->length;
        }
    }
    return (struct offer){made};
}

static struct offer next_reads(void *state, struct request *const *requests, uint32_t count,
                               uint64_t now_ns)
{
    (void)now_ns;
    for (uint32_t i = 0; i < count; i++) {
        place(state, requests[i]);
        requests[i]->op = OP_READ;
    }
    return (struct offer){count};
}

static bool is_flush_due(struct pattern_state *state)
{
    const struct workload *workload = &state->job->workload;
    if (workload->sync != SYNC_EVERY || ++state->unflushed_writes < workload->sync_writes)
        return workload->sync == SYNC_EACH;
    state->unflushed_writes = 0;
    return true;
}

/* Sends the write of a rewrite, and the flushes. */
static void follow_up(void *own, struct request *const *requests, uint32_t count, uint64_t now_ns)
{
    (void)now_ns;
    struct pattern_state *state = own;
    const struct workload *workload = &state->job->workload;
    for (uint32_t i = 0; i < count; i++) {
        struct request *request = requests[i];
        if (request->disposition == DISPOSITION_FAIL)
            continue;
        if (request->op == OP_READ && workload->load == LOAD_REWRITE) {
            request->op = OP_WRITE;
            request->disposition = DISPOSITION_CHAIN;
        } else if (operation_modifies(request->op) && is_flush_due(state)) {
            request->op = OP_FLUSH;
            request->offset = request->length = 0;
            request->disposition =
                workload->sync == SYNC_EACH ? DISPOSITION_CHAIN : DISPOSITION_FOLLOW;
        }
    }
}

struct source pattern_source(const struct workload *workload)
{
    const bool flushes = workload->sync == SYNC_EACH || workload->sync == SYNC_EVERY;
    return (struct source){
        .state_bytes = sizeof(struct pattern_state),
        .ordered = !workload->random,
        .plain_reads = workload->load == LOAD_READ && !workload->mix && workload->skew.zipf == 0 &&
                       workload->skew.hot_range == 0,
        .open = open_pattern,
        .close = close_pattern,
        .begin = begin_pattern,
        .next = workload->load == LOAD_READ ? next_reads : next_any,
        .done = workload->load == LOAD_REWRITE || (flushes && load_writes(workload->load))
                    ? follow_up
                    : NULL,
    };
}
