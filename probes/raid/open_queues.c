/* Batches of requests through queues that stay open, from one thread or from many. */
#include "probes/raid/open_queues.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "core/engine/data.h"
#include "core/engine/io_loop.h"

#define BLOCKING_THREADS_MAX 64

/* One thread's queue, as a source of the batch under way. */
struct batch_queue {
    struct open_queues *queues;
    struct io_loop loop;
    uint64_t batch_number;
    uint64_t *index_of_slot;
    struct error error;
    bool failed;
};

struct open_queues {
    struct queues_setup setup;
    queues_experiment *experiment;
    void *context;
    uint32_t threads;
    struct random random;
    struct io_thread *leader; /* runs the experiment */
    struct batch_queue *each;

    /* The batch under way. The lock guards all that the threads change. */
    pthread_mutex_t lock;
    const struct batch *batch;
    uint64_t batch_number; /* after a hang the leader waits no longer, and this moves on */
    atomic_bool over;
    uint64_t data_key;
    uint64_t issued;
    uint64_t start_ns, end_ns;
};

bool queues_live(const struct open_queues *queues)
{
    return !thread_stopping(queues->leader) && !interrupt_signal() &&
           queues_now(queues) < queues->setup.deadline_ns;
}

uint32_t queues_depth(const struct open_queues *queues)
{
    return queues->setup.depth;
}

uint64_t queues_now(const struct open_queues *queues)
{
    return clock_now(queues->setup.context->clock);
}

void queues_rest(struct open_queues *queues, uint64_t duration_ns)
{
    if (!tape_is_playing(queues->setup.tape))
        thread_sleep_until(queues->leader,
                           min_u64(queues_now(queues) + duration_ns, queues->setup.deadline_ns));
}

struct random *queues_random(struct open_queues *queues)
{
    return &queues->random;
}

uint64_t queues_length(const struct open_queues *queues)
{
    return queues->setup.job->length;
}

static uint32_t block_bytes(const struct route *route)
{
    return (uint32_t)max_u64(route->traits.alignment_bytes, route->target->logical_block_bytes);
}

uint32_t queues_block(const struct open_queues *queues)
{
    return block_bytes(&queues->setup.job->route);
}

uint32_t small_record_bytes(const struct job *job)
{
    return (uint32_t)divide_up(4 * KIB, block_bytes(&job->route)) * block_bytes(&job->route);
}

uint32_t queues_small_record(const struct open_queues *queues)
{
    return small_record_bytes(queues->setup.job);
}

static void prepare(const struct open_queues *queues, struct request *request, uint64_t index)
{
    const struct batch *batch = queues->batch;
    const struct job *job = queues->setup.job;
    request->op = batch->op;
    request->length = batch->length;
    request->offset = batch->offset_of ? job->offset + batch->offset_of(batch->offsets, index) : 0;
    if (batch->op == OP_WRITE && !job->route.traits.no_io)
        data_fill(request->buffer, queues->data_key, request->offset, request->length);
}

static struct offer next_of_batch(void *state, struct request *const *requests, uint32_t count,
                                  uint64_t now_ns)
{
    (void)now_ns;
    struct batch_queue *queue = state;
    struct open_queues *queues = queue->queues;
    uint32_t made = 0;
    pthread_mutex_lock(&queues->lock);
    for (; made < count && queue->batch_number == queues->batch_number &&
           queues->issued < queues->batch->count && queues_live(queues);
         made++) {
        queue->index_of_slot[requests[made]->slot] = queues->issued;
        prepare(queues, requests[made], queues->issued++);
    }
    pthread_mutex_unlock(&queues->lock);
    return (struct offer){made, made < count ? SUPPLY_END : SUPPLY_READY};
}

static void note_times(void *state, struct request *const *requests, uint32_t count,
                       uint64_t now_ns)
{
    const struct batch_queue *queue = state;
    struct open_queues *queues = queue->queues;
    pthread_mutex_lock(&queues->lock);
    for (uint32_t i = 0; i < count && queue->batch_number == queues->batch_number; i++) {
        const struct batch *batch = queues->batch;
        queues->start_ns = min_u64(queues->start_ns, requests[i]->start_ns);
        queues->end_ns = max_u64(queues->end_ns, now_ns);
        if (batch->finish_ns)
            batch->finish_ns[queue->index_of_slot[requests[i]->slot]] = now_ns;
        if (batch->latency)
            histogram_add(batch->latency, now_ns - requests[i]->start_ns);
    }
    pthread_mutex_unlock(&queues->lock);
}

static void serve(struct open_queues *queues, uint32_t thread)
{
    struct batch_queue *queue = &queues->each[thread];
    pthread_mutex_lock(&queues->lock);
    const uint32_t depth = queues->batch ? queues->batch->depth : 0;
    queue->batch_number = queues->batch_number;
    pthread_mutex_unlock(&queues->lock);
    const struct source source = {queue, .next = next_of_batch, .done = note_times};
    struct generator generator = generator_of(&source);
    if (thread < depth && !queue->failed)
        queue->failed = !io_loop_run(&queue->loop, &generator, &(struct run_limits){.depth = depth},
                                     &queue->error);
}

static uint64_t run_batch(struct open_queues *queues, const struct batch *batch, uint64_t data_key)
{
    pthread_mutex_lock(&queues->lock);
    queues->batch = batch;
    queues->data_key = data_key;
    queues->issued = queues->end_ns = 0;
    queues->start_ns = UINT64_MAX;
    pthread_mutex_unlock(&queues->lock);

    const bool helped = queues->threads > 1 && batch->depth > 1;
    if (helped)
        thread_barrier(queues->leader, NULL);
    serve(queues, 0);
    if (helped)
        thread_barrier(queues->leader, NULL);

    pthread_mutex_lock(&queues->lock);
    queues->batch = NULL;
    queues->batch_number++;
    pthread_mutex_unlock(&queues->lock);
    for (uint64_t i = 0; batch->finish_ns && i < batch->count; i++)
        batch->finish_ns[i] -= min_u64(batch->finish_ns[i], queues->start_ns);
    return queues->end_ns > queues->start_ns ? queues->end_ns - queues->start_ns : 1;
}

/* Or NULL, once what is observed means nothing. */
static struct tape *tape_of(struct open_queues *queues)
{
    if (tape_is_at(queues->setup.tape, TAPE_OUT_OF_TIME, 0))
        queues->setup.deadline_ns = 0;
    return queues_live(queues) ? queues->setup.tape : NULL;
}

static uint64_t key_of(const struct batch *batch, uint64_t data_key)
{
    const uint64_t facts[] = {batch->op, batch->length, batch->depth, batch->count,
                              batch->offset_of && batch->count ? batch->offset_of(batch->offsets, 0)
                                                               : 0};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        data_key = derive_key(data_key, facts[i]);
    return data_key;
}

uint64_t queues_batch(struct open_queues *queues, const struct batch *batch)
{
    const uint64_t data_key = random_next(&queues->random);
    const size_t finishes = batch->finish_ns ? (size_t)batch->count : 0;
    struct tape *tape = tape_of(queues);
    const uint64_t key = tape ? key_of(batch, data_key) : 0;
    uint64_t elapsed_ns;
    if (queues->setup.divisible && batch->op != OP_FLUSH) /* which belongs to the writes before */
        tape_keep(tape, queues_now(queues));
    if (tape && tape_play(tape, key, &elapsed_ns, 1) &&
        tape_play(tape, key, batch->finish_ns, finishes)) {
        tape->played_ns += elapsed_ns;
        queues->setup.deadline_ns -= min_u64(queues->setup.deadline_ns, elapsed_ns);
        return max_u64(1, elapsed_ns);
    }
    for (size_t i = 0; i < finishes; i++)
        batch->finish_ns[i] = 0;
    elapsed_ns = run_batch(queues, batch, data_key);
    tape = tape ? tape_of(queues) : NULL;
    tape_record(tape, key, &elapsed_ns, 1);
    tape_record(tape, key, batch->finish_ns, finishes);
    return elapsed_ns;
}

void queues_observe(struct open_queues *queues, uint64_t *values, size_t count)
{
    tape_observe(tape_of(queues), queues->random.state, values, count);
}

uint64_t queues_flush(struct open_queues *queues)
{
    return queues_batch(queues, &(struct batch){.op = OP_FLUSH, .depth = 1, .count = 1});
}

static void follow(struct open_queues *queues, struct io_thread *thread)
{
    for (thread_barrier(thread, NULL); !queues->over && !thread_stopping(thread);
         thread_barrier(thread, NULL)) {
        serve(queues, thread->index);
        thread_barrier(thread, NULL);
    }
}

static bool work(struct io_thread *thread, void *context, struct error *error)
{
    struct open_queues *queues = context;
    struct batch_queue *queue = &queues->each[thread->index];
    const struct channel_setup setup = {&queues->setup.job->route,
                                        queues->setup.depth / queues->threads,
                                        queues->setup.record_bytes, .random_access = true};
    queue->queues = queues;
    queue->index_of_slot = must_allocate(setup.depth, sizeof *queue->index_of_slot);
    if (!io_loop_open(&queue->loop, thread, &setup, error))
        return false;
    if (thread->index == 0)
        queues->leader = thread;
    thread_barrier(thread, NULL);
    if (thread->index == 0) {
        queues->experiment(queues, queues->context);
        queues->over = true;
        thread_barrier(thread, NULL);
    } else {
        follow(queues, thread);
    }
    io_loop_close(&queue->loop);
    *error = queue->error;
    return !queue->failed;
}

bool queues_open_for(const struct queues_setup *setup, queues_experiment *experiment, void *context,
                     struct error *error)
{
    const uint32_t max_depth = setup->job->route.traits.max_depth;
    struct open_queues queues = {*setup, experiment, context, .random = {setup->seed}};
    queues.setup.depth =
        (uint32_t)min_u64(setup->depth, max_depth == 1 ? BLOCKING_THREADS_MAX : max_depth);
    queues.threads = max_depth == 1 ? queues.setup.depth : 1;
    queues.each = must_allocate(queues.threads, sizeof *queues.each);
    pthread_mutex_init(&queues.lock, NULL);
    const struct thread_task task = {setup->activity, queues.threads, &queues, work};
    const bool ok = thread_group_run(setup->context, &task, error);
    pthread_mutex_destroy(&queues.lock);
    for (uint32_t i = 0; i < queues.threads; i++) {
        io_loop_free(&queues.each[i].loop);
        free(queues.each[i].index_of_slot);
    }
    free(queues.each);
    return ok;
}

bool grid_shuffle(struct grid *grid, struct open_queues *queues)
{
    const uint64_t length = min_u64(queues_length(queues), grid->reach ? grid->reach : UINT64_MAX);
    if (grid->first + grid->extent > length)
        return false;
    const uint64_t slots = (length - grid->first - grid->extent) / grid->stride + 1;
    permutation_init(&grid->order, slots, random_next(&queues->random));
    return true;
}

uint64_t grid_offset(const void *offsets, uint64_t index)
{
    const struct grid *grid = offsets;
    const uint64_t group = max_u64(1, grid->group);
    const uint64_t turn = grid->scattered ? index : index / group;
    const uint64_t slot = permutation_at(&grid->order, turn % grid->order.count);
    uint64_t offset = grid->first + slot * grid->stride + index % group * grid->step;
    if (grid->spread > 0)
        offset += mix64(grid->order.keys[0] + turn) % (grid->spread / grid->block) * grid->block;
    return offset;
}
