#include "probes/exercise/churn.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "probes/exercise/inspect.h"
#include "probes/exercise/mood.h"
#include "probes/exercise/narrow.h"

#define RECENT_CELLS 64
#define PLACE_TRIES 8
#define PAGE_BYTES 4096

/* What one slot is doing. */
struct errand {
    struct random random;
    uint8_t *buffer; /* the slot's own; its request may start some sectors into it */
    uint32_t first, cells;
    uint32_t write;
    uint64_t ticket;
};

/* All of it is under the exercise's lock, but for errands and cells that a worker has claimed. */
struct mill {
    struct exercise *exercise;
    struct churn *churn;
    struct arena arena;
    struct errand *errands;
    uint64_t start_ns;
    uint32_t in_flight;
    uint32_t last_write;
    uint32_t recent[RECENT_CELLS]; /* where the latest requests began */
    uint32_t stream;               /* where the latest one ended */
    bool sweeping;
};

static uint32_t most_cells(const struct mill *mill)
{
    return mill->exercise->setup.record_bytes / mill->arena.cell_bytes;
}

/* Anywhere; or on the heels of another request, which caches and merging must get right. */
static uint32_t pick_cell(const struct mill *mill, struct random *random)
{
    const uint32_t cells = mill->arena.cells;
    const uint32_t anywhere = (uint32_t)random_below(random, cells);
    const uint32_t recent = mill->recent[random_below(random, RECENT_CELLS)];
    const uint32_t choices[] = {
        anywhere, anywhere, anywhere - anywhere % 8, recent, recent + anywhere % 16, mill->stream};
    return choices[random_below(random, COUNT_OF(choices))] % cells;
}

static enum offer pick_request(struct mill *mill, struct errand *errand, struct request *request,
                               uint64_t elapsed_ns)
{
    const struct churn *churn = mill->churn;
    const struct mood mood =
        mood_at(churn->seed, elapsed_ns, (uint32_t)pump_slot_count(mill->exercise));
    if (elapsed_ns >= churn->time_ns)
        return OFFER_NONE;
    if (mill->in_flight >= mood.in_flight)
        return OFFER_LATER;
    const enum operation op = mood_pick_op(&mood, &errand->random);
    request->op = op;
    errand->first = errand->cells = 0;
    if (op == OP_FLUSH)
        return OFFER_READY;

    const uint32_t wanted = mood_pick_sectors(
        &mood, &errand->random, churn->limit_bytes / mill->arena.cell_bytes, most_cells(mill));
    for (uint32_t i = 0; i < PLACE_TRIES && errand->cells == 0; i++) {
        errand->first = pick_cell(mill, &errand->random);
        request->op = mill->arena.writes[errand->first] == UNKNOWN_WRITE ? OP_WRITE : op;
        errand->cells = arena_claim(&mill->arena, errand->first, wanted, request->op == OP_READ);
    }
    return errand->cells > 0 ? OFFER_READY : OFFER_LATER;
}

static enum offer pick_sweep(struct mill *mill, struct errand *errand, struct request *request)
{
    while (mill->stream < mill->arena.cells && mill->arena.writes[mill->stream] == UNKNOWN_WRITE)
        mill->stream++;
    if (mill->stream == mill->arena.cells)
        return OFFER_NONE;
    request->op = OP_READ;
    errand->first = mill->stream;
    errand->cells = arena_claim(&mill->arena, errand->first, most_cells(mill), true);
    return OFFER_READY;
}

static void enter(struct mill *mill, struct errand *errand, struct request *request,
                  const struct worker *worker, uint64_t elapsed_ns)
{
    request->offset = errand->cells ? arena_offset(&mill->arena, errand->first) : 0;
    request->length = errand->cells * mill->arena.cell_bytes;
    if (request->op == OP_WRITE)
        errand->write = mill->last_write = mill->last_write % UINT32_MAX + 1;
    const struct event event = {.start_ns = elapsed_ns,
                                .offset = request->offset,
                                .length = request->length,
                                .write = errand->write,
                                .thread = worker->thread->index,
                                .op = request->op};
    errand->ticket = history_begin(&mill->churn->history, &event);
    if (request->op != OP_FLUSH) {
        mill->recent[errand->ticket % RECENT_CELLS] = errand->first;
        mill->stream = errand->first + errand->cells;
    }
    mill->in_flight++;
}

static struct stamp stamp_of(const struct mill *mill, uint32_t write)
{
    return (struct stamp){mill->churn->run, STAMP_STRESS_BASE + write};
}

/* Memory that starts in mid-page gives a driver's scatter lists their awkward cases. */
static void ready_buffer(const struct mill *mill, struct errand *errand, struct request *request)
{
    const uint32_t cell_bytes = mill->arena.cell_bytes;
    if (!errand->buffer)
        errand->buffer = request->buffer;
    const uint64_t shifts = PAGE_BYTES % cell_bytes == 0 ? PAGE_BYTES / cell_bytes : 1;
    const uint64_t shift = random_below(&errand->random, 2 * shifts);
    const bool fits = shift < shifts && shift + errand->cells <= most_cells(mill);
    request->buffer = errand->buffer + (fits ? shift * cell_bytes : 0);
    if (request->op == OP_WRITE)
        stamp_fill(request->buffer, stamp_of(mill, errand->write), request->offset,
                   request->length);
    else
        poison(request->buffer, request->length);
}

static enum offer next_request(void *context, struct worker *worker, struct request *request)
{
    struct mill *mill = context;
    struct errand *errand = &mill->errands[worker_slot(worker, request)];
    pthread_mutex_lock(&mill->exercise->lock);
    const uint64_t now_ns = clock_now(worker->thread->context->clock);
    if (mill->start_ns == 0)
        mill->start_ns = now_ns;
    const uint64_t elapsed_ns = now_ns - min_u64(mill->start_ns, now_ns);
    const enum offer offer = mill->sweeping ? pick_sweep(mill, errand, request)
                                            : pick_request(mill, errand, request, elapsed_ns);
    if (offer == OFFER_READY)
        enter(mill, errand, request, worker, elapsed_ns);
    pthread_mutex_unlock(&mill->exercise->lock);
    if (offer == OFFER_READY)
        ready_buffer(mill, errand, request);
    return offer;
}

/* The start of a span that was read, as far as one write made it. */
static struct reading first_stretch(const struct mill *mill, uint32_t cell, const uint8_t *data,
                                    size_t length)
{
    const uint32_t *writes = mill->arena.writes + cell;
    size_t cells = 1;
    while (cells * mill->arena.cell_bytes < length && writes[cells] == writes[0])
        cells++;
    return (struct reading){data, arena_offset(&mill->arena, cell), cells * mill->arena.cell_bytes,
                            stamp_of(mill, writes[0]), .excuse_unwritable = false};
}

static void keep_incident(struct mill *mill, uint64_t offset, uint64_t length, uint32_t write)
{
    pthread_mutex_lock(&mill->exercise->lock);
    history_keep(&mill->churn->history, offset, length, write);
    pthread_mutex_unlock(&mill->exercise->lock);
}

/* Whether the data of claimed cells is right. With `closely`, what is wrong is recorded too. */
static bool judge(struct mill *mill, struct worker *worker, uint32_t cell, const uint8_t *data,
                  size_t length, bool closely)
{
    bool right = true;
    for (size_t at = 0; at < length && (right || closely);) {
        const uint32_t here = cell + (uint32_t)(at / mill->arena.cell_bytes);
        const struct reading reading = first_stretch(mill, here, data + at, length - at);
        const size_t good =
            stamp_matching_bytes(reading.data, reading.expected, reading.offset, reading.length);
        if (good < reading.length && !closely) {
            inspect_passes(worker, &reading);
        } else if (good < reading.length) {
            if (right && !exercise_is_full(mill->exercise))
                keep_incident(mill, reading.offset + good,
                              stamp_piece_bytes(reading.offset + good, reading.length - good),
                              mill->arena.writes[here]);
            inspect_closely(worker, &reading);
        }
        right &= good == reading.length;
        at += reading.length;
    }
    return right;
}

/* Call it under the lock. */
static void end_event(struct mill *mill, const struct errand *errand, const struct request *request,
                      uint64_t now_ns)
{
    history_end(&mill->churn->history, errand->ticket, now_ns - min_u64(mill->start_ns, now_ns),
                request_failed(request));
}

static void tally(struct mill *mill, const struct request *request)
{
    struct churn *churn = mill->churn;
    churn->checked_requests += request->op == OP_READ;
    churn->writes += request->op == OP_WRITE;
    churn->flushes += request->op == OP_FLUSH;
    churn->over_limit += request->length > churn->limit_bytes;
    if (request->op == OP_READ)
        mill->exercise->checked_bytes += request->length;
}

static void leave(struct mill *mill, const struct errand *errand)
{
    arena_release(&mill->arena, errand->first, errand->cells);
    mill->in_flight--;
}

static bool accept_request(void *context, struct worker *worker, struct request *request,
                           uint64_t now_ns)
{
    struct mill *mill = context;
    const struct errand *errand = &mill->errands[worker_slot(worker, request)];
    const bool right = request->op != OP_READ ||
                       judge(mill, worker, errand->first, request->buffer, request->length, false);
    pthread_mutex_lock(&mill->exercise->lock);
    end_event(mill, errand, request, now_ns);
    tally(mill, request);
    if (request->op == OP_WRITE)
        arena_set(&mill->arena, errand->first, errand->cells, errand->write);
    if (right)
        leave(mill, errand);
    pthread_mutex_unlock(&mill->exercise->lock);
    return right;
}

struct salvage {
    struct mill *mill;
    const struct errand *errand;
};

static size_t judge_piece(void *context, struct worker *worker, const uint8_t *data,
                          uint64_t offset, size_t length)
{
    const struct salvage *salvage = context;
    const struct arena *arena = &salvage->mill->arena;
    const uint32_t first = salvage->errand->first;
    const uint64_t cells_in = (offset - arena_offset(arena, first)) / arena->cell_bytes;
    judge(salvage->mill, worker, first + (uint32_t)cells_in, data, length, true);
    return length;
}

static bool follow_failure(struct mill *mill, struct worker *worker, const struct request *request,
                           struct error *error)
{
    struct salvage salvage = {mill, &mill->errands[worker_slot(worker, request)]};
    pthread_mutex_lock(&mill->exercise->lock);
    end_event(mill, salvage.errand, request, clock_now(worker->thread->context->clock));
    pthread_mutex_unlock(&mill->exercise->lock);
    keep_incident(mill, request->offset, request->length, 0);
    if (request->op == OP_WRITE) {
        const struct damage damage = {request->offset, request->length, .kind = DAMAGE_UNWRITABLE};
        if (!target_still_answers(worker, error))
            return false;
        exercise_note(mill->exercise, &damage);
        return true;
    }
    struct narrowing narrowing = {.worker = worker,
                                  .request = request,
                                  .limit = request->offset + request->length,
                                  .salvage = judge_piece,
                                  .context = &salvage,
                                  .reached = request->offset};
    return narrow(&narrowing, error);
}

/* Afterwards the cells count as unknown, so nothing reads them until they are written again. */
static bool follow_request(void *context, struct worker *worker, struct request *request,
                           struct error *error)
{
    struct mill *mill = context;
    const struct errand *errand = &mill->errands[worker_slot(worker, request)];
    bool ok = true;
    if (request_failed(request))
        ok = follow_failure(mill, worker, request, error);
    else
        judge(mill, worker, errand->first, request->buffer, request->length, true);
    pthread_mutex_lock(&mill->exercise->lock);
    arena_set(&mill->arena, errand->first, errand->cells, UNKNOWN_WRITE);
    leave(mill, errand);
    pthread_mutex_unlock(&mill->exercise->lock);
    return ok;
}

static double load_fraction(void *context, const struct progress *progress)
{
    const struct mill *mill = context;
    return mill->sweeping ? 1
                          : fmin(1, (double)progress->elapsed_ns / (double)mill->churn->time_ns);
}

static bool run_stage(struct mill *mill, struct measurement *measurement, struct error *error)
{
    struct exercise *exercise = mill->exercise;
    const struct duty duty = {mill->sweeping ? "reading it all back" : "stressing",
                              .random_access = true,
                              mill,
                              next_request,
                              accept_request,
                              follow_request,
                              load_fraction};
    const uint64_t key = derive_key(~mill->churn->seed, mill->sweeping);
    for (size_t slot = 0; slot < pump_slot_count(exercise); slot++)
        mill->errands[slot] = (struct errand){.random = {derive_key(key, slot)}};
    struct meter meter;
    meter_start(&meter, exercise->setup.context, exercise->setup.job.route.target);
    const bool ok = pump_run(exercise, &duty, measurement, error);
    pump_stop_meter(&meter, measurement);
    return ok;
}

static bool cut_short(const struct exercise *exercise)
{
    return interrupt_signal() || exercise_is_full(exercise);
}

bool churn_run(struct exercise *exercise, struct churn *churn, struct error *error)
{
    const struct job *job = &exercise->setup.job;
    struct mill mill = {.exercise = exercise, .churn = churn};
    mill.errands = must_allocate(pump_slot_count(exercise), sizeof *mill.errands);
    arena_init(&mill.arena, job->offset, job->length, exercise_sector_bytes(&exercise->setup),
               mix64(churn->seed));
    churn->arena_bytes = (uint64_t)mill.arena.cells * mill.arena.cell_bytes;

    bool ok = run_stage(&mill, &churn->load, error);
    if (ok && !cut_short(exercise)) {
        mill.sweeping = true;
        mill.stream = 0;
        ok = pump_flush(exercise, error) && pump_evict(exercise, error) &&
             run_stage(&mill, &churn->sweep, error);
    }
    if (!ok && error->located)
        history_keep(&churn->history, error->offset, error->length, 0);
    churn->complete = ok && !cut_short(exercise);
    arena_free(&mill.arena);
    free(mill.errands);
    return ok;
}
