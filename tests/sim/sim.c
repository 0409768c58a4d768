#include "tests/sim/sim.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"

struct pending {
    struct request *request;
    uint64_t done_ns;
};

struct queue {
    struct sim *sim;
    uint32_t count;
    struct pending pending[];
};

static struct sim *sim_of_clock(const struct clock *clock)
{
    return (struct sim *)((const char *)clock - offsetof(struct sim, clock));
}

static uint64_t virtual_now(const struct clock *clock)
{
    return sim_of_clock(clock)->now_ns;
}

static void virtual_sleep(const struct clock *clock, uint64_t wake_ns)
{
    struct sim *sim = sim_of_clock(clock);
    sim->now_ns = max_u64(sim->now_ns, wake_ns);
}

static void read_counters(const struct target *target, struct device_counters *counters)
{
    *counters = ((const struct sim *)target)->counters;
}

static bool sim_check(const struct route *route, struct backend_traits *traits, struct error *error)
{
    (void)error;
    *traits = (struct backend_traits){.max_depth = DEPTH_LIMIT,
                                      .alignment_bytes = route->target->logical_block_bytes,
                                      .can_ping = true,
                                      .can_fua = true,
                                      .can_discard = true,
                                      .can_zero = true};
    return true;
}

static struct queue *sim_open(const struct queue_setup *setup, struct error *error)
{
    (void)error;
    struct queue *queue = must_allocate(1, sizeof *queue + setup->depth * sizeof(struct pending));
    queue->sim = (struct sim *)setup->route->target;
    return queue;
}

static void count_request(struct device_counters *counters, const struct request *request)
{
    const uint64_t bytes = request->outcome > 0 ? (uint64_t)request->outcome : 0;
    counters->discard_ios += request->op == OP_DISCARD;
    counters->discard_bytes += request->op == OP_DISCARD ? bytes : 0;
    counters->flushes += request->op == OP_FLUSH;
    counters->read_ios += request->op == OP_READ;
    counters->read_bytes += request->op == OP_READ ? bytes : 0;
    counters->write_ios += request->op == OP_WRITE;
    counters->write_bytes += request->op == OP_WRITE ? bytes : 0;
}

static void sim_submit(struct queue *queue, struct request *const *requests, uint32_t count)
{
    struct sim *sim = queue->sim;
    for (uint32_t i = 0; i < count; i++) {
        requests[i]->outcome = requests[i]->length - requests[i]->moved;
        const uint64_t done_ns = sim->serve(sim->model, requests[i], sim->now_ns);
        queue->pending[queue->count++] = (struct pending){requests[i], done_ns};
        count_request(&sim->counters, requests[i]);
    }
}

static int32_t sim_reap(struct queue *queue, uint64_t wait_ns, struct request **done)
{
    struct sim *sim = queue->sim;
    uint64_t until_ns = wait_ns == WAIT_FOREVER ? UINT64_MAX : sim->now_ns + wait_ns;
    for (uint32_t i = 0; i < queue->count; i++)
        until_ns = min_u64(until_ns, queue->pending[i].done_ns);
    if (queue->count > 0)
        virtual_sleep(&sim->clock, until_ns);
    int32_t ready = 0;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < queue->count; i++) {
        if (queue->pending[i].done_ns <= until_ns || queue->pending[i].done_ns <= sim->now_ns)
            done[ready++] = queue->pending[i].request;
        else
            queue->pending[kept++] = queue->pending[i];
    }
    queue->count = kept;
    return ready;
}

static void sim_close(struct queue *queue)
{
    free(queue);
}

static const struct backend sim_backend = {
    "sim", sim_check, sim_open, sim_submit, sim_reap, sim_close, NULL,
};

static bool may_write(const struct route *route, uint64_t offset, uint64_t length)
{
    return offset + length <= route->target->size_bytes;
}

void sim_init(struct sim *sim, uint64_t size_bytes, sim_serve *serve, void *model)
{
    static char path[] = "sim";
    memset(sim, 0, sizeof *sim);
    sim->target = (struct target){.path = path,
                                  .kind = TARGET_DISK,
                                  .size_bytes = size_bytes,
                                  .logical_block_bytes = 512,
                                  .physical_block_bytes = 512,
                                  .read_only = {-1, -1},
                                  .read_counters = read_counters};
    sim->clock = (struct clock){virtual_now, virtual_sleep};
    sim->now_ns = NS_PER_S;
    sim->counters.known = true;
    sim->serve = serve;
    sim->model = model;
    sim->context = (struct run_context){.clock = &sim->clock, .timeout_ns = UINT64_MAX};
    sim->job = (struct job){
        .route = {.target = &sim->target, .backend = &sim_backend, .may_write = may_write},
        .length = size_bytes};
    sim_check(&sim->job.route, &sim->job.route.traits, NULL);
}

uint64_t sim_ssd_serve(void *model, struct request *request, uint64_t now_ns)
{
    struct sim_ssd *ssd = model;
    uint64_t *unit = ssd->free_ns;
    for (uint32_t i = 1; i < ssd->units; i++)
        if (ssd->free_ns[i] < *unit)
            unit = &ssd->free_ns[i];
    const double transfer_ns = ssd->bytes_per_s > 0 ? request->length / ssd->bytes_per_s * 1e9 : 0;
    *unit = max_u64(*unit, now_ns) + ssd->per_request_ns + (uint64_t)transfer_ns;
    return *unit;
}
