#include "probes/exercise/walk.h"

#include <stdlib.h>

#include "core/base/memory.h"
#include "probes/exercise/inspect.h"
#include "probes/exercise/narrow.h"

/* Threads share one cursor, so the target sees one sequential stream at any depth. */
struct trip {
    struct exercise *exercise;
    const struct walk *walk;

    /* Under the exercise's lock. */
    uint64_t cursor;
    uint64_t *unfinished;        /* for each slot: where its unsettled bytes begin, or NO_OFFSET */
    uint64_t dead_from, dead_to; /* the last dead region that ran on past its request */
};

static enum offer next_record(void *context, struct worker *worker, struct request *request)
{
    struct trip *trip = context;
    struct exercise *exercise = trip->exercise;
    const uint64_t record = exercise->setup.record_bytes, end = exercise_end(exercise);
    pthread_mutex_lock(&exercise->lock);
    const uint64_t offset = trip->cursor;
    const uint64_t length =
        min_u64(record - (offset - exercise->setup.job.offset) % record, end - offset);
    trip->cursor += length;
    trip->unfinished[worker_slot(worker, request)] = length > 0 ? offset : NO_OFFSET;
    pthread_mutex_unlock(&exercise->lock);
    if (length == 0)
        return OFFER_NONE;

    request->op = trip->walk->kind == WALK_WRITE ? OP_WRITE : OP_READ;
    request->offset = offset;
    request->length = (uint32_t)length;
    if (request->op == OP_WRITE)
        stamp_fill(request->buffer, trip->walk->stamp, offset, request->length);
    return OFFER_READY;
}

/* Call it under the lock. */
static void count_checked(struct trip *trip, uint64_t offset, uint64_t end, uint64_t latency_ns)
{
    if (trip->walk->kind == WALK_WRITE || end <= offset)
        return;
    trip->exercise->checked_bytes += end - offset;
    surface_mark_read(&trip->exercise->surface, offset, end - offset, latency_ns);
}

/* The request is done with up to `reached`, which a dead region can carry past its end. */
static void settle(struct trip *trip, const struct worker *worker, const struct request *request,
                   uint64_t reached, uint64_t latency_ns)
{
    const uint64_t end = request->offset + request->length;
    pthread_mutex_lock(&trip->exercise->lock);
    trip->unfinished[worker_slot(worker, request)] = reached < end ? reached : NO_OFFSET;
    count_checked(trip, request->offset, min_u64(reached, end), latency_ns);
    if (reached > end) {
        trip->dead_from = end;
        trip->dead_to = reached;
        count_checked(trip, trip->cursor, reached, 0);
        trip->cursor = max_u64(trip->cursor, reached);
    }
    pthread_mutex_unlock(&trip->exercise->lock);
}

static struct reading reading_of(const struct trip *trip, const uint8_t *data, uint64_t offset,
                                 size_t length)
{
    return (struct reading){data, offset, length, trip->walk->stamp, .excuse_unwritable = true};
}

static bool accept_record(void *context, struct worker *worker, struct request *request,
                          uint64_t now_ns)
{
    struct trip *trip = context;
    const struct reading reading =
        reading_of(trip, request->buffer, request->offset, request->length);
    if (trip->walk->kind == WALK_CHECK && !inspect_passes(worker, &reading))
        return false;
    settle(trip, worker, request, request->offset + request->length, now_ns - request->start_ns);
    return true;
}

static size_t check_piece(void *context, struct worker *worker, const uint8_t *data,
                          uint64_t offset, size_t length)
{
    const struct reading reading = reading_of(context, data, offset, length);
    return inspect_closely(worker, &reading);
}

/* Requests that were already on their way into a dead region need not find it again. */
static uint64_t skip_dead(struct trip *trip, uint64_t offset)
{
    pthread_mutex_lock(&trip->exercise->lock);
    if (offset >= trip->dead_from && offset < trip->dead_to)
        offset = trip->dead_to;
    pthread_mutex_unlock(&trip->exercise->lock);
    return offset;
}

static bool follow_record(void *context, struct worker *worker, struct request *request,
                          struct error *error)
{
    struct trip *trip = context;
    if (!request_failed(request)) {
        const size_t judged =
            check_piece(trip, worker, request->buffer, request->offset, request->length);
        settle(trip, worker, request, request->offset + judged, 0);
        return true;
    }
    struct narrowing narrowing = {
        .worker = worker,
        .request = request,
        .stamp = trip->walk->stamp,
        .limit = exercise_end(trip->exercise),
        .salvage = trip->walk->kind == WALK_CHECK ? check_piece : NULL,
        .context = trip,
        .reached = skip_dead(trip, request->offset),
    };
    const bool ok = narrow(&narrowing, error);
    settle(trip, worker, request, narrowing.reached, 0);
    return ok;
}

static double trip_fraction(void *context, const struct progress *progress)
{
    struct trip *trip = context;
    const struct walk *walk = trip->walk;
    (void)progress;
    pthread_mutex_lock(&trip->exercise->lock);
    const double done = (double)(trip->cursor - walk->start);
    pthread_mutex_unlock(&trip->exercise->lock);
    const double whole = (double)max_u64(1, exercise_end(trip->exercise) - walk->start);
    return ((double)walk->index + done / whole) / (double)walk->count;
}

static uint64_t frontier(const struct trip *trip)
{
    const struct exercise *exercise = trip->exercise;
    uint64_t lowest = trip->cursor;
    for (size_t slot = 0; slot < pump_slot_count(exercise); slot++)
        lowest = min_u64(lowest, trip->unfinished[slot]);
    if (lowest == exercise_end(exercise))
        return lowest;
    return max_u64(trip->walk->start, round_down(lowest, exercise_sector_bytes(&exercise->setup)));
}

static bool travel(struct exercise *exercise, struct walk *walk, struct measurement *round,
                   struct error *error)
{
    const size_t slots = pump_slot_count(exercise);
    struct trip trip = {.exercise = exercise, .walk = walk, .cursor = walk->start};
    trip.unfinished = must_allocate(slots, sizeof *trip.unfinished);
    for (size_t slot = 0; slot < slots; slot++)
        trip.unfinished[slot] = NO_OFFSET;
    const struct duty duty = {
        .activity = walk->activity,
        .context = &trip,
        .prepare = next_record,
        .accept = accept_record,
        .follow_up = follow_record,
        .fraction = trip_fraction,
    };
    const bool ok = pump_run(exercise, &duty, round, error);
    walk->reached = frontier(&trip);
    free(trip.unfinished);
    return ok;
}

static bool write_and_flush(struct exercise *exercise, struct walk *walk, struct measurement *round,
                            struct error *error)
{
    const struct clock *clock = exercise->setup.context->clock;
    bool ok = travel(exercise, walk, round, error);
    if (ok && !any_thread_abandoned()) {
        const uint64_t start_ns = clock_now(clock);
        ok = pump_flush(exercise, error);
        round->flush_ns = clock_now(clock) - start_ns;
        round->elapsed_ns += round->flush_ns;
    }
    if (!ok || any_thread_abandoned())
        walk->reached = walk->start; /* what was not flushed may be lost, and that is no fault */
    return ok;
}

bool walk_run(struct exercise *exercise, struct walk *walk, struct measurement *sum,
              struct error *error)
{
    walk->reached = walk->start;
    if (walk->kind != WALK_WRITE && !pump_evict(exercise, error))
        return false;

    struct measurement *round = must_allocate(1, sizeof *round);
    struct meter meter;
    meter_start(&meter, exercise->setup.context, exercise->setup.job.route.target);
    const bool ok = walk->kind == WALK_WRITE ? write_and_flush(exercise, walk, round, error)
                                             : travel(exercise, walk, round, error);
    pump_stop_meter(&meter, round);
    measurement_add_trial(sum, round);
    free(round);
    return ok;
}
