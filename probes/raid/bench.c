#include "probes/raid/bench.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/channel.h"
#include "core/engine/data.h"

#define BLOCKING_THREADS_MAX 64
#define REST_STEP_NS (50 * NS_PER_MS)

struct bench {
    struct bench_setup setup;
    bench_experiment *experiment;
    void *context;
    bool threaded;
    struct random random;

    /* The leader runs the experiment. */
    struct io_thread *leader;
    struct channel *channel;
    struct request **ready;
    uint64_t *index_of_slot;

    /* The batch under way. With threads, the lock guards all that they change. */
    pthread_mutex_t lock;
    const struct batch *batch; /* NULL between batches */
    uint64_t batches;          /* ended so far */
    atomic_bool over;
    uint64_t data_key;
    uint64_t issued;
    uint64_t start_ns, end_ns;
    bool failed;
    struct error error;
};

bool bench_live(const struct bench *bench)
{
    return !bench->failed && !thread_stopping(bench->leader) && !interrupt_signal() &&
           bench_now(bench) < bench->setup.deadline_ns;
}

uint32_t bench_depth(const struct bench *bench)
{
    return bench->setup.depth;
}

uint64_t bench_now(const struct bench *bench)
{
    return clock_now(bench->setup.context->clock);
}

void bench_rest(struct bench *bench, uint64_t duration_ns)
{
    const struct clock *clock = bench->setup.context->clock;
    const uint64_t wake_ns = bench_now(bench) + duration_ns;
    while (bench_live(bench) && bench_now(bench) < wake_ns)
        clock->sleep_until(clock, min_u64(wake_ns, bench_now(bench) + REST_STEP_NS));
}

struct random *bench_random(struct bench *bench)
{
    return &bench->random;
}

uint64_t bench_length(const struct bench *bench)
{
    return bench->setup.job->length;
}

static uint32_t block_bytes(const struct route *route)
{
    return (uint32_t)max_u64(route->traits.alignment_bytes, route->target->logical_block_bytes);
}

uint32_t bench_block(const struct bench *bench)
{
    return block_bytes(&bench->setup.job->route);
}

uint32_t small_record_bytes(const struct job *job)
{
    return (uint32_t)divide_up(4 * KIB, block_bytes(&job->route)) * block_bytes(&job->route);
}

uint32_t bench_small_record(const struct bench *bench)
{
    return small_record_bytes(bench->setup.job);
}

static bool take_index(struct bench *bench, uint64_t *index)
{
    if (bench->issued == bench->batch->count || !bench_live(bench))
        return false;
    *index = bench->issued++;
    return true;
}

static void prepare(const struct bench *bench, struct request *request, uint64_t index)
{
    const struct batch *batch = bench->batch;
    const struct job *job = bench->setup.job;
    request->op = batch->op;
    request->length = batch->length;
    request->offset = batch->offset_of ? job->offset + batch->offset_of(batch->places, index) : 0;
    if (batch->op == OP_WRITE && !job->route.traits.no_io)
        data_fill(request->buffer, bench->data_key, request->offset, request->length);
}

static void account(struct bench *bench, const struct channel *channel,
                    const struct request *request, uint64_t index, uint64_t now_ns)
{
    const struct batch *batch = bench->batch;
    if (request_failed(request) && !bench->failed) {
        channel_explain(channel, request, &bench->error);
        bench->failed = true;
    }
    bench->start_ns = min_u64(bench->start_ns, request->start_ns);
    bench->end_ns = max_u64(bench->end_ns, now_ns);
    if (batch->finish_ns)
        batch->finish_ns[index] = now_ns;
    if (batch->latency)
        histogram_add(batch->latency, now_ns - request->start_ns);
}

/* Reuses the first `count` ready requests for what is left of the batch. */
static void refill(struct bench *bench, uint32_t count)
{
    uint32_t taken = 0;
    for (uint64_t index; taken < count && take_index(bench, &index); taken++) {
        prepare(bench, bench->ready[taken], index);
        bench->index_of_slot[bench->ready[taken]->slot] = index;
    }
    if (taken > 0)
        channel_submit(bench->channel, bench->ready, taken);
}

static void serve_queued(struct bench *bench)
{
    const uint32_t depth = (uint32_t)min_u64(bench->batch->depth, bench->setup.depth);
    for (uint32_t slot = 0; slot < depth; slot++)
        bench->ready[slot] = channel_request(bench->channel, slot);
    refill(bench, depth);
    while (channel_in_flight(bench->channel) > 0) {
        uint64_t now_ns;
        const uint32_t done = channel_reap(bench->channel, WAIT_FOREVER, bench->ready, &now_ns);
        for (uint32_t i = 0; i < done; i++)
            account(bench, bench->channel, bench->ready[i],
                    bench->index_of_slot[bench->ready[i]->slot], now_ns);
        refill(bench, done);
    }
}

/* After a hang the leader waits no longer, so a request may outlive its batch. */
static void serve_blocking(struct bench *bench, struct channel *channel, uint32_t thread)
{
    struct request *request = channel_request(channel, 0);
    pthread_mutex_lock(&bench->lock);
    const uint64_t batches = bench->batches;
    uint64_t index, now_ns = 0;
    while (bench->batch && thread < bench->batch->depth && take_index(bench, &index)) {
        prepare(bench, request, index);
        pthread_mutex_unlock(&bench->lock);
        channel_submit(channel, &request, 1);
        channel_reap(channel, WAIT_FOREVER, &request, &now_ns);
        pthread_mutex_lock(&bench->lock);
        if (bench->batches != batches)
            break;
        account(bench, channel, request, index, now_ns);
    }
    pthread_mutex_unlock(&bench->lock);
}

static void serve_threaded(struct bench *bench, uint32_t depth)
{
    if (depth > 1)
        thread_barrier(bench->leader, NULL);
    serve_blocking(bench, bench->channel, 0);
    if (depth > 1)
        thread_barrier(bench->leader, NULL);
}

uint64_t bench_batch(struct bench *bench, const struct batch *batch)
{
    for (uint64_t i = 0; batch->finish_ns && i < batch->count; i++)
        batch->finish_ns[i] = 0;
    pthread_mutex_lock(&bench->lock);
    bench->batch = batch;
    bench->data_key = random_next(&bench->random);
    bench->issued = bench->end_ns = 0;
    bench->start_ns = UINT64_MAX;
    pthread_mutex_unlock(&bench->lock);

    if (bench->threaded)
        serve_threaded(bench, batch->depth);
    else
        serve_queued(bench);

    pthread_mutex_lock(&bench->lock);
    bench->batch = NULL;
    bench->batches++;
    pthread_mutex_unlock(&bench->lock);
    for (uint64_t i = 0; batch->finish_ns && i < batch->count; i++)
        batch->finish_ns[i] -= min_u64(batch->finish_ns[i], bench->start_ns);
    return bench->end_ns > bench->start_ns ? bench->end_ns - bench->start_ns : 1;
}

uint64_t bench_flush(struct bench *bench)
{
    return bench_batch(bench, &(struct batch){.op = OP_FLUSH, .depth = 1, .count = 1});
}

static void follow(struct bench *bench, struct io_thread *thread, struct channel *channel)
{
    for (thread_barrier(thread, NULL); !bench->over && !thread_stopping(thread);
         thread_barrier(thread, NULL)) {
        serve_blocking(bench, channel, thread->index);
        thread_barrier(thread, NULL);
    }
}

static bool work(struct io_thread *thread, void *context, struct error *error)
{
    struct bench *bench = context;
    const struct channel_setup setup = {
        .route = &bench->setup.job->route,
        .depth = bench->threaded ? 1 : bench->setup.depth,
        .record_bytes = bench->setup.record_bytes,
        .random_access = true,
    };
    struct channel *channel = channel_open(thread, &setup, error);
    if (!channel)
        return false;
    if (thread->index == 0)
        bench->leader = thread;
    thread_barrier(thread, NULL);
    if (thread->index == 0) {
        bench->channel = channel;
        bench->experiment(bench, bench->context);
        bench->over = true;
        thread_barrier(thread, NULL);
    } else {
        follow(bench, thread, channel);
    }
    channel_close(channel);
    if (thread->index != 0 || !bench->failed)
        return true;
    *error = bench->error;
    return false;
}

bool bench_run(const struct bench_setup *setup, bench_experiment *experiment, void *context,
               struct error *error)
{
    const uint32_t max_depth = setup->job->route.traits.max_depth;
    struct bench bench = {
        .setup = *setup,
        .experiment = experiment,
        .context = context,
        .threaded = max_depth == 1,
        .random = {setup->seed},
    };
    bench.setup.depth =
        (uint32_t)min_u64(setup->depth, bench.threaded ? BLOCKING_THREADS_MAX : max_depth);
    bench.ready = must_allocate(bench.setup.depth, sizeof(*bench.ready));
    bench.index_of_slot = must_allocate(bench.setup.depth, sizeof(*bench.index_of_slot));
    pthread_mutex_init(&bench.lock, NULL);

    const struct thread_task task = {
        .activity = setup->activity,
        .threads = bench.threaded ? bench.setup.depth : 1,
        .context = &bench,
        .work = work,
    };
    const bool ok = thread_group_run(setup->context, &task, error);

    pthread_mutex_destroy(&bench.lock);
    free(bench.ready);
    free(bench.index_of_slot);
    return ok;
}

bool lattice_shuffle(struct lattice *lattice, struct bench *bench)
{
    const uint64_t length =
        min_u64(bench_length(bench), lattice->reach ? lattice->reach : UINT64_MAX);
    if (lattice->first + lattice->extent > length)
        return false;
    const uint64_t slots = (length - lattice->first - lattice->extent) / lattice->stride + 1;
    permutation_init(&lattice->order, slots, random_next(&bench->random));
    return true;
}

uint64_t lattice_offset(const void *places, uint64_t index)
{
    const struct lattice *lattice = places;
    const uint64_t group = max_u64(1, lattice->group);
    const uint64_t turn = lattice->scattered ? index : index / group;
    const uint64_t slot = permutation_at(&lattice->order, turn % lattice->order.count);
    uint64_t offset = lattice->first + slot * lattice->stride + index % group * lattice->step;
    if (lattice->spread > 0)
        offset += mix64(lattice->order.keys[0] + turn) % (lattice->spread / lattice->block) *
                  lattice->block;
    return offset;
}
