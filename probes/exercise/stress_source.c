#include "probes/exercise/stress_source.h"

#include <math.h>
#include <stdlib.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "probes/exercise/inspect.h"
#include "probes/exercise/load_phase.h"
#include "probes/exercise/narrow.h"

#define RECENT_CELLS 64
#define PLACE_TRIES 8
#define PAGE_BYTES 4096

/* What one slot is doing. */
struct slot_state {
    struct random random;
    uint8_t *buffer; /* the slot's own; its request may start some sectors into it */
    uint32_t first, cells;
    uint32_t write;
    uint64_t ticket;
};

/* All of it is under the exercise's lock, but for slots and cells that a worker has claimed. */
struct stress_source {
    struct exercise *exercise;
    struct stress_load *stress;
    struct sector_map map;
    struct slot_state *slots;
    uint64_t start_ns;
    uint32_t in_flight;
    uint32_t last_write;
    uint32_t recent[RECENT_CELLS]; /* where the latest requests began */
    uint32_t stream;               /* where the latest one ended */
    bool sweeping;
};

static uint32_t most_cells(const struct stress_source *source)
{
    return source->exercise->setup.record_bytes / source->map.cell_bytes;
}

/* Anywhere; or on the heels of another request, which caches and merging must get right. */
static uint32_t pick_cell(const struct stress_source *source, struct random *random)
{
    const uint32_t cells = source->map.cells;
    const uint32_t anywhere = (uint32_t)random_below(random, cells);
    const uint32_t recent = source->recent[random_below(random, RECENT_CELLS)];
    const uint32_t choices[] = {
        anywhere,      anywhere, anywhere - anywhere % 8, recent, recent + anywhere % 16,
        source->stream};
    return choices[random_below(random, COUNT_OF(choices))] % cells;
}

static enum supply pick_request(struct stress_source *source, struct slot_state *slot,
                                struct request *request, uint64_t elapsed_ns)
{
    const struct stress_load *stress = source->stress;
    const struct load_phase phase =
        load_phase_at(stress->seed, elapsed_ns, (uint32_t)exercise_slot_count(source->exercise));
    if (elapsed_ns >= stress->time_ns)
        return SUPPLY_END;
    if (source->in_flight >= phase.in_flight)
        return SUPPLY_LATER;
    const enum operation op = load_phase_pick_op(&phase, &slot->random);
    request->op = op;
    slot->first = slot->cells = 0;
    if (op == OP_FLUSH)
        return SUPPLY_READY;

    const uint32_t wanted = load_phase_pick_sectors(
        &phase, &slot->random, stress->limit_bytes / source->map.cell_bytes, most_cells(source));
    for (uint32_t i = 0; i < PLACE_TRIES && slot->cells == 0; i++) {
        slot->first = pick_cell(source, &slot->random);
        request->op = source->map.writes[slot->first] == UNKNOWN_WRITE ? OP_WRITE : op;
        slot->cells = sector_map_claim(&source->map, slot->first, wanted, request->op == OP_READ);
    }
    return slot->cells > 0 ? SUPPLY_READY : SUPPLY_LATER;
}

static enum supply pick_sweep(struct stress_source *source, struct slot_state *slot,
                              struct request *request)
{
    while (source->stream < source->map.cells &&
           source->map.writes[source->stream] == UNKNOWN_WRITE)
        source->stream++;
    if (source->stream == source->map.cells)
        return SUPPLY_END;
    request->op = OP_READ;
    slot->first = source->stream;
    slot->cells = sector_map_claim(&source->map, slot->first, most_cells(source), true);
    return SUPPLY_READY;
}

static void enter(struct stress_source *source, struct slot_state *slot, struct request *request,
                  const struct worker *worker, uint64_t elapsed_ns)
{
    request->offset = slot->cells ? sector_map_offset(&source->map, slot->first) : 0;
    request->length = slot->cells * source->map.cell_bytes;
    if (request->op == OP_WRITE)
        slot->write = source->last_write = source->last_write % UINT32_MAX + 1;
    const struct event event = {.start_ns = elapsed_ns,
                                .offset = request->offset,
                                .length = request->length,
                                .write = slot->write,
                                .thread = worker->thread->index,
                                .op = request->op};
    slot->ticket = history_begin(&source->stress->history, &event);
    if (request->op != OP_FLUSH) {
        source->recent[slot->ticket % RECENT_CELLS] = slot->first;
        source->stream = slot->first + slot->cells;
    }
    source->in_flight++;
}

static struct stamp stamp_of(const struct stress_source *source, uint32_t write)
{
    return (struct stamp){source->stress->run, STAMP_STRESS_BASE + write};
}

/* Memory that starts in mid-page gives a driver's scatter lists their awkward cases. */
static void ready_buffer(const struct stress_source *source, struct slot_state *slot,
                         struct request *request)
{
    const uint32_t cell_bytes = source->map.cell_bytes;
    if (!slot->buffer)
        slot->buffer = request->buffer;
    const uint64_t shifts = PAGE_BYTES % cell_bytes == 0 ? PAGE_BYTES / cell_bytes : 1;
    const uint64_t shift = random_below(&slot->random, 2 * shifts);
    const bool fits = shift < shifts && shift + slot->cells <= most_cells(source);
    request->buffer = slot->buffer + (fits ? shift * cell_bytes : 0);
    if (request->op == OP_WRITE)
        stamp_fill(request->buffer, stamp_of(source, slot->write), request->offset,
                   request->length);
    else
        poison(request->buffer, request->length);
}

static enum supply next_request(void *context, struct worker *worker, struct request *request)
{
    struct stress_source *source = context;
    struct slot_state *slot = &source->slots[worker_slot(worker, request)];
    pthread_mutex_lock(&source->exercise->lock);
    const uint64_t now_ns = clock_now(worker->thread->context->clock);
    if (source->start_ns == 0)
        source->start_ns = now_ns;
    const uint64_t elapsed_ns = now_ns - min_u64(source->start_ns, now_ns);
    const enum supply supply = source->sweeping ? pick_sweep(source, slot, request)
                                                : pick_request(source, slot, request, elapsed_ns);
    if (supply == SUPPLY_READY)
        enter(source, slot, request, worker, elapsed_ns);
    pthread_mutex_unlock(&source->exercise->lock);
    if (supply == SUPPLY_READY)
        ready_buffer(source, slot, request);
    return supply;
}

/* The start of a span that was read, as far as one write made it. */
static struct reading first_stretch(const struct stress_source *source, uint32_t cell,
                                    const uint8_t *data, size_t length)
{
    const uint32_t *writes = source->map.writes + cell;
    size_t cells = 1;
    while (cells * source->map.cell_bytes < length && writes[cells] == writes[0])
        cells++;
    return (struct reading){data, sector_map_offset(&source->map, cell),
                            cells * source->map.cell_bytes, stamp_of(source, writes[0]),
                            .excuse_unwritable = false};
}

static void keep_incident(struct stress_source *source, uint64_t offset, uint64_t length,
                          uint32_t write)
{
    pthread_mutex_lock(&source->exercise->lock);
    history_keep(&source->stress->history, offset, length, write);
    pthread_mutex_unlock(&source->exercise->lock);
}

/* Whether the data of claimed cells is right. With `closely`, what is wrong is recorded too. */
static bool judge(struct stress_source *source, struct worker *worker, uint32_t cell,
                  const uint8_t *data, size_t length, bool closely)
{
    bool right = true;
    for (size_t at = 0; at < length && (right || closely);) {
        const uint32_t here = cell + (uint32_t)(at / source->map.cell_bytes);
        const struct reading reading = first_stretch(source, here, data + at, length - at);
        const size_t good =
            stamp_matching_bytes(reading.data, reading.expected, reading.offset, reading.length);
        if (good < reading.length && !closely) {
            inspect_passes(worker, &reading);
        } else if (good < reading.length) {
            if (right && !exercise_is_full(source->exercise))
                keep_incident(source, reading.offset + good,
                              stamp_piece_bytes(reading.offset + good, reading.length - good),
                              source->map.writes[here]);
            inspect_closely(worker, &reading);
        }
        right &= good == reading.length;
        at += reading.length;
    }
    return right;
}

/* Call it under the lock. */
static void end_event(struct stress_source *source, const struct slot_state *slot,
                      const struct request *request, uint64_t now_ns)
{
    history_end(&source->stress->history, slot->ticket, now_ns - min_u64(source->start_ns, now_ns),
                request_failed(request));
}

static void count_request(struct stress_source *source, const struct request *request)
{
    struct stress_load *stress = source->stress;
    stress->checked_requests += request->op == OP_READ;
    stress->writes += request->op == OP_WRITE;
    stress->flushes += request->op == OP_FLUSH;
    stress->over_limit += request->length > stress->limit_bytes;
    if (request->op == OP_READ)
        source->exercise->checked_bytes += request->length;
}

static void leave(struct stress_source *source, const struct slot_state *slot)
{
    sector_map_release(&source->map, slot->first, slot->cells);
    source->in_flight--;
}

static bool accept_request(void *context, struct worker *worker, struct request *request,
                           uint64_t now_ns)
{
    struct stress_source *source = context;
    const struct slot_state *slot = &source->slots[worker_slot(worker, request)];
    const bool right = request->op != OP_READ ||
                       judge(source, worker, slot->first, request->buffer, request->length, false);
    pthread_mutex_lock(&source->exercise->lock);
    end_event(source, slot, request, now_ns);
    count_request(source, request);
    if (request->op == OP_WRITE)
        sector_map_set(&source->map, slot->first, slot->cells, slot->write);
    if (right)
        leave(source, slot);
    pthread_mutex_unlock(&source->exercise->lock);
    return right;
}

struct salvage {
    struct stress_source *source;
    const struct slot_state *slot;
};

static size_t judge_piece(void *context, struct worker *worker, const uint8_t *data,
                          uint64_t offset, size_t length)
{
    const struct salvage *salvage = context;
    const struct sector_map *map = &salvage->source->map;
    const uint32_t first = salvage->slot->first;
    const uint64_t cells_in = (offset - sector_map_offset(map, first)) / map->cell_bytes;
    judge(salvage->source, worker, first + (uint32_t)cells_in, data, length, true);
    return length;
}

static bool follow_failure(struct stress_source *source, struct worker *worker,
                           const struct request *request, struct error *error)
{
    struct salvage salvage = {source, &source->slots[worker_slot(worker, request)]};
    pthread_mutex_lock(&source->exercise->lock);
    end_event(source, salvage.slot, request, clock_now(worker->thread->context->clock));
    pthread_mutex_unlock(&source->exercise->lock);
    keep_incident(source, request->offset, request->length, 0);
    if (request->op == OP_WRITE) {
        const struct damage damage = {request->offset, request->length, .kind = DAMAGE_UNWRITABLE};
        if (!target_still_answers(worker, error))
            return false;
        exercise_note(source->exercise, &damage);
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
    struct stress_source *source = context;
    const struct slot_state *slot = &source->slots[worker_slot(worker, request)];
    bool ok = true;
    if (request_failed(request))
        ok = follow_failure(source, worker, request, error);
    else
        judge(source, worker, slot->first, request->buffer, request->length, true);
    pthread_mutex_lock(&source->exercise->lock);
    sector_map_set(&source->map, slot->first, slot->cells, UNKNOWN_WRITE);
    leave(source, slot);
    pthread_mutex_unlock(&source->exercise->lock);
    return ok;
}

static double load_fraction(void *context, const struct progress *progress)
{
    const struct stress_source *source = context;
    return source->sweeping
               ? 1
               : fmin(1, (double)progress->elapsed_ns / (double)source->stress->time_ns);
}

static bool run_stage(struct stress_source *source, struct measurement *measurement,
                      struct error *error)
{
    struct exercise *exercise = source->exercise;
    const struct stage stage = {source->sweeping ? "reading it all back" : "stressing",
                                source->sweeping ? LOAD_READ : LOAD_MIXED,
                                .random_access = true,
                                source,
                                next_request,
                                accept_request,
                                follow_request,
                                load_fraction};
    const uint64_t key = derive_key(~source->stress->seed, source->sweeping);
    for (size_t slot = 0; slot < exercise_slot_count(exercise); slot++)
        source->slots[slot] = (struct slot_state){.random = {derive_key(key, slot)}};
    return stage_run(exercise, &stage, measurement, error);
}

static bool cut_short(const struct exercise *exercise)
{
    return interrupt_signal() || exercise_is_full(exercise);
}

bool stress_load_run(struct exercise *exercise, struct stress_load *stress, struct error *error)
{
    const struct job *job = &exercise->setup.job;
    struct stress_source source = {.exercise = exercise, .stress = stress};
    source.slots = must_allocate(exercise_slot_count(exercise), sizeof *source.slots);
    sector_map_init(&source.map, job->offset, job->length, exercise_sector_bytes(&exercise->setup),
                    exercise_share(&exercise->setup, SECTOR_MAP_BYTES), mix64(stress->seed));
    stress->history.capacity = exercise_share(&exercise->setup, HISTORY_EVENTS);
    stress->mapped_bytes = (uint64_t)source.map.cells * source.map.cell_bytes;

    bool ok = run_stage(&source, &stress->load, error);
    if (ok && !cut_short(exercise)) {
        source.sweeping = true;
        source.stream = 0;
        ok = run_stage(&source, &stress->sweep, error);
    }
    if (!ok && error->located)
        history_keep(&stress->history, error->offset, error->length, 0);
    stress->complete = ok && !cut_short(exercise);
    sector_map_free(&source.map);
    free(source.slots);
    return ok;
}
