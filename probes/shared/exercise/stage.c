/* Running a stage as a job, and holding back the requests that need a closer look. */
#include "probes/shared/exercise/stage.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/engine/measure.h"
#include "drivers/os/os.h"

#define POISON_BYTE 0xa5

void poison(uint8_t *buffer, size_t length)
{
    memset(buffer, POISON_BYTE, length);
}

/* A thread's state is only a pointer: its worker must outlast the job, should it hang. */
static struct worker *worker_of(void *state)
{
    return *(struct worker **)state;
}

static bool open_worker(void *state, const struct source_setup *setup, struct error *error)
{
    struct worker *worker = (struct worker *)setup->context + setup->thread->index;
    const struct channel_setup spare = {&setup->job->route, 1, setup->job->workload.record_bytes,
                                        setup->job->workload.random};
    *(struct worker **)state = worker;
    worker->thread = setup->thread;
    worker->first_slot = setup->first_slot;
    worker->spare = channel_open(setup->thread, &spare, error);
    return worker->spare != NULL;
}

static void close_worker(void *state)
{
    channel_close(worker_of(state)->spare);
}

static struct offer offer_requests(void *state, struct request *const *requests, uint32_t count,
                                   uint64_t now_ns)
{
    struct worker *worker = worker_of(state);
    worker->hurried = false;
    if (worker->stage->between)
        worker->stage->between(worker->stage->context, worker);
    struct offer offer = {0, exercise_is_full(worker->exercise) ? SUPPLY_END : SUPPLY_READY};
    while (offer.count < count && offer.supply == SUPPLY_READY) {
        offer.supply =
            worker->stage->prepare(worker->stage->context, worker, requests[offer.count]);
        offer.count += offer.supply == SUPPLY_READY;
    }
    offer.wake_ns = worker->hurried ? now_ns : 0;
    return offer;
}

/* Only an I/O error of a transfer belongs to a place. Any other failure ends the run. */
static enum disposition judge_failure(struct worker *worker, const struct request *request)
{
    struct exercise *exercise = worker->exercise;
    struct error error;
    channel_explain(worker->spare, request, &error);
    if (request->op == OP_FLUSH || strcmp(error.code, "io") != 0)
        return DISPOSITION_FAIL;
    pthread_mutex_lock(&exercise->lock);
    if (exercise->failed_requests++ == 0)
        exercise->first_failure = error;
    pthread_mutex_unlock(&exercise->lock);
    return DISPOSITION_HOLD;
}

static void take_requests(void *state, struct request *const *requests, uint32_t count,
                          uint64_t now_ns)
{
    struct worker *worker = worker_of(state);
    _Atomic uint64_t *witnesses = worker->exercise->witnesses;
    for (struct request *const *each = requests; each < requests + count; each++) {
        struct request *request = *each;
        if (request_failed(request)) {
            if (!worker->stage->excuse ||
                !worker->stage->excuse(worker->stage->context, worker, request))
                request->disposition = judge_failure(worker, request);
            continue;
        }
        if (request->op <= OP_WRITE)
            witnesses[witnesses[0] != NO_OFFSET] = request->offset;
        if (!worker->stage->accept(worker->stage->context, worker, request, now_ns))
            request->disposition = DISPOSITION_HOLD;
    }
}

static int compare_requests(const void *first, const void *second)
{
    const struct request *const *a = first, *const *b = second;
    return ((*a)->offset > (*b)->offset) - ((*a)->offset < (*b)->offset);
}

static bool follow_up(void *state, struct request **held, uint32_t count, struct error *error)
{
    struct worker *worker = worker_of(state);
    qsort(held, count, sizeof *held, compare_requests);
    for (uint32_t i = 0; i < count; i++) {
        worker->last = (struct damage){.offset = NO_OFFSET};
        if (request_failed(held[i]))
            channel_explain(worker->spare, held[i], error);
        if (!worker->stage->follow_up(worker->stage->context, worker, held[i], error))
            return false;
    }
    return true;
}

bool stage_run(struct exercise *exercise, const struct exercise_stage *stage,
               struct measurement *measurement, struct error *error)
{
    if (!load_writes(stage->load) && !exercise_evict(exercise, error))
        return false;
    struct job job = exercise_job(&exercise->setup, stage->activity, stage->load);
    const uint32_t threads = job.workload.threads * job_lanes(&job);
    struct worker *workers = must_allocate(threads, sizeof *workers);
    for (uint32_t i = 0; i < threads; i++)
        workers[i] = (struct worker){exercise, stage};
    job.workload.random = stage->random_access;
    job.source = (struct source){.context = workers,
                                 .state_bytes = sizeof(struct worker *),
                                 .open = open_worker,
                                 .close = close_worker,
                                 .next = offer_requests,
                                 .done = take_requests,
                                 .drained = follow_up};
    job.observer = (struct observer){
        stage->context, .fraction = exercise->setup.repeat_ns ? NULL : stage->fraction};
    const bool ok = measure(exercise->setup.context, &job, 1, measurement, error);
    for (uint32_t i = 0; i < threads; i++)
        if (workers[i].suspect.length > 0)
            exercise_note(exercise, &workers[i].suspect);
    free(workers);
    return ok;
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

bool exercise_evict(struct exercise *exercise, struct error *error)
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
