#include "probes/exercise/pump.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "drivers/os/os.h"

#define IDLE_NS (250 * NS_PER_US)
#define POISON_BYTE 0xa5

struct pump {
    struct exercise *exercise;
    const struct duty *duty;
    struct worker *workers;
    struct request **lists; /* room for every worker's tray */
    struct measurement *measurement;
    uint64_t first_ns, last_ns;
};

/* One worker's requests that are not in flight. */
struct tray {
    struct request **idle, **held, **done;
    uint32_t idle_count, held_count;
    bool exhausted; /* the duty has no more */
};
#define TRAY_LISTS 3

/* A backend that cannot queue so deep reaches the depth with more threads. */
static uint32_t members_for_each_thread(const struct exercise_setup *setup)
{
    return (uint32_t)divide_up(setup->depth, setup->job.route.traits.max_depth);
}

size_t pump_slot_count(const struct exercise *exercise)
{
    return (size_t)exercise->setup.depth * exercise->setup.threads;
}

void poison(uint8_t *buffer, size_t length)
{
    memset(buffer, POISON_BYTE, length);
}

static void issue(const struct duty *duty, struct worker *worker, struct tray *tray)
{
    uint32_t count = 0;
    while (count < tray->idle_count) {
        struct request *request = tray->idle[tray->idle_count - 1 - count];
        const enum offer offer = duty->prepare(duty->context, worker, request);
        tray->exhausted = offer == OFFER_NONE;
        if (offer != OFFER_READY)
            break;
        tray->done[count++] = request;
    }
    tray->idle_count -= count;
    if (count > 0)
        channel_submit(worker->channel, tray->done, count);
}

static void count_request(struct pump *pump, const struct request *request, uint64_t now_ns)
{
    struct measurement *measurement = pump->measurement;
    pump->first_ns = min_u64(pump->first_ns, request->start_ns);
    pump->last_ns = max_u64(pump->last_ns, now_ns);
    if (request_failed(request) || request->op == OP_FLUSH)
        return;
    measurement->ios++;
    measurement->bytes += request->length;
    *(request->op == OP_READ ? &measurement->read_bytes : &measurement->write_bytes) +=
        request->length;
    histogram_add(&measurement->latency, now_ns - request->start_ns);
    uint64_t *witnesses = pump->exercise->witnesses;
    witnesses[witnesses[0] != NO_OFFSET] = request->offset;
}

/* Only an I/O error of a transfer belongs to a place. Any other failure ends the run. */
static bool can_go_on(const struct worker *worker, const struct request *request,
                      struct error *error)
{
    if (!request_failed(request))
        return true;
    channel_explain(worker->channel, request, error);
    return request->op != OP_FLUSH && strcmp(error->code, "io") == 0;
}

static void count_batch(struct pump *pump, const struct worker *worker, struct request *const *done,
                        uint32_t count, uint64_t now_ns)
{
    struct exercise *exercise = pump->exercise;
    pthread_mutex_lock(&exercise->lock);
    for (uint32_t i = 0; i < count; i++) {
        count_request(pump, done[i], now_ns);
        struct error error;
        if (request_failed(done[i]) && can_go_on(worker, done[i], &error) &&
            exercise->failed_requests++ == 0)
            exercise->first_failure = error;
    }
    pthread_mutex_unlock(&exercise->lock);
}

static void collect(struct pump *pump, struct worker *worker, struct tray *tray)
{
    uint64_t now_ns;
    const uint32_t count = channel_reap(worker->channel, WAIT_FOREVER, tray->done, &now_ns);
    count_batch(pump, worker, tray->done, count, now_ns);
    for (uint32_t i = 0; i < count; i++) {
        struct request *request = tray->done[i];
        if (!request_failed(request) &&
            pump->duty->accept(pump->duty->context, worker, request, now_ns))
            tray->idle[tray->idle_count++] = request;
        else
            tray->held[tray->held_count++] = request;
    }
}

static int compare_requests(const void *first, const void *second)
{
    const struct request *const *a = first, *const *b = second;
    return ((*a)->offset > (*b)->offset) - ((*a)->offset < (*b)->offset);
}

static bool follow_up(const struct duty *duty, struct worker *worker, struct tray *tray,
                      struct error *error)
{
    qsort(tray->held, tray->held_count, sizeof *tray->held, compare_requests);
    for (uint32_t i = 0; i < tray->held_count; i++) {
        worker->last = (struct damage){.offset = NO_OFFSET};
        if (!can_go_on(worker, tray->held[i], error) ||
            !duty->follow_up(duty->context, worker, tray->held[i], error))
            return false;
        tray->idle[tray->idle_count++] = tray->held[i];
    }
    tray->held_count = 0;
    return true;
}

static bool circulate(struct pump *pump, struct worker *worker, struct error *error)
{
    const struct clock *clock = worker->thread->context->clock;
    struct tray tray = {.idle = pump->lists + TRAY_LISTS * worker->first_slot};
    tray.held = tray.idle + worker->depth;
    tray.done = tray.held + worker->depth;
    while (tray.idle_count < worker->depth) {
        tray.idle[tray.idle_count] = channel_request(worker->channel, tray.idle_count);
        tray.idle_count++;
    }
    for (;;) {
        const bool winding_up = tray.exhausted || worker_stopping(worker);
        if (!winding_up && tray.held_count == 0)
            issue(pump->duty, worker, &tray);
        if (channel_in_flight(worker->channel) > 0) {
            collect(pump, worker, &tray);
        } else if (tray.held_count > 0) {
            if (!follow_up(pump->duty, worker, &tray, error))
                return false;
        } else if (winding_up || tray.exhausted) {
            return true;
        } else {
            clock->sleep_until(clock, clock_now(clock) + IDLE_NS);
        }
    }
}

static bool pump_work(struct io_thread *thread, void *context, struct error *error)
{
    struct pump *pump = context;
    struct worker *worker = &pump->workers[thread->index];
    struct channel_setup setup = {
        .route = &pump->exercise->setup.job.route,
        .depth = worker->depth,
        .record_bytes = pump->exercise->setup.record_bytes,
        .random_access = pump->duty->random_access,
    };
    worker->thread = thread;
    worker->channel = channel_open(thread, &setup, error);
    setup.depth = 1;
    worker->spare = worker->channel ? channel_open(thread, &setup, error) : NULL;
    bool ok = worker->spare != NULL;
    if (ok) {
        thread_barrier(thread, NULL);
        ok = circulate(pump, worker, error);
    }
    channel_close(worker->spare);
    channel_close(worker->channel);
    return ok;
}

static double pump_fraction(void *context, const struct progress *progress)
{
    const struct duty *duty = ((const struct pump *)context)->duty;
    return duty->fraction(duty->context, progress);
}

/* Shares each thread's depth among its threads. */
static struct worker *hire(struct exercise *exercise, uint32_t threads)
{
    const uint32_t sharing = members_for_each_thread(&exercise->setup);
    struct worker *workers = must_allocate(threads, sizeof *workers);
    size_t slot = 0;
    for (uint32_t i = 0; i < threads; i++) {
        const uint32_t depth = (exercise->setup.depth + i % sharing) / sharing;
        workers[i] = (struct worker){.exercise = exercise, .depth = depth, .first_slot = slot};
        slot += depth;
    }
    return workers;
}

bool pump_run(struct exercise *exercise, const struct duty *duty, struct measurement *measurement,
              struct error *error)
{
    const uint32_t threads = exercise->setup.threads * members_for_each_thread(&exercise->setup);
    struct pump pump = {
        .exercise = exercise,
        .duty = duty,
        .workers = hire(exercise, threads),
        .lists = must_allocate(TRAY_LISTS * pump_slot_count(exercise), sizeof *pump.lists),
        .measurement = measurement,
        .first_ns = UINT64_MAX,
    };
    const struct thread_task task = {duty->activity, threads, &pump, pump_work,
                                     .fraction = pump_fraction};
    const bool ok = thread_group_run(exercise->setup.context, &task, error);
    for (uint32_t i = 0; i < threads; i++) {
        if (pump.workers[i].suspect.length > 0)
            exercise_note(exercise, &pump.workers[i].suspect);
    }
    measurement->elapsed_ns = pump.last_ns - min_u64(pump.first_ns, pump.last_ns);
    free(pump.lists);
    free(pump.workers);
    return ok;
}

void pump_stop_meter(const struct meter *meter, struct measurement *measurement)
{
    const uint64_t elapsed_ns = measurement->elapsed_ns;
    meter_stop(meter, measurement);
    measurement->elapsed_ns = elapsed_ns;
    measurement->achieved_depth =
        (double)measurement->latency.sum / (double)max_u64(1, elapsed_ns - measurement->flush_ns);
}

static bool flush_work(struct io_thread *thread, void *context, struct error *error)
{
    const struct exercise *exercise = context;
    const struct channel_setup setup = {
        .route = &exercise->setup.job.route,
        .depth = 1,
        .record_bytes = exercise_sector_bytes(&exercise->setup),
    };
    struct channel *channel = channel_open(thread, &setup, error);
    const bool ok = channel && channel_transfer(channel, OP_FLUSH, 0, 0, NULL, error);
    channel_close(channel);
    return ok;
}

bool pump_flush(struct exercise *exercise, struct error *error)
{
    const struct thread_task task = {"flushing", 1, exercise, .work = flush_work};
    return thread_group_run(exercise->setup.context, &task, error);
}

static bool evict_work(struct io_thread *thread, void *context, struct error *error)
{
    const struct target *target = ((const struct exercise *)context)->setup.job.route.target;
    const int descriptor = target->read_only.cached;
    thread_enter_call(thread, "emptying the page cache", clock_now(thread->context->clock));
    const int number = os_evict(descriptor) == 0 ? 0 : errno;
    thread_leave_call(thread);
    return number == 0 ||
           fail_errno(error, number, "cannot drop %s from the page cache", target->path);
}

bool pump_evict(struct exercise *exercise, struct error *error)
{
    const struct thread_task task = {"emptying the page cache", 1, exercise, .work = evict_work};
    return !exercise->setup.job.route.traits.cached ||
           thread_group_run(exercise->setup.context, &task, error);
}

bool worker_evict(struct worker *worker, struct error *error)
{
    return !worker->exercise->setup.job.route.traits.cached ||
           evict_work(worker->thread, worker->exercise, error);
}
