/* One trip through the range: its requests, and how far it has surely come. */
#include "probes/shared/exercise/walk.h"

#include "core/base/arena.h"
#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "probes/shared/exercise/inspect.h"
#include "probes/shared/exercise/narrow.h"
#include "probes/shared/exercise/zoned.h"

/* Threads share one cursor, so the target sees one sequential stream at any depth. */
struct walk_state {
    struct exercise *exercise;
    const struct range_walk *walk;
    struct zone_table *zones; /* NULL unless the range has write pointers */
    uint64_t leg_end_ns;      /* 0 if it goes in one */
    atomic_bool leg_over;

    /* Under the exercise's lock. */
    uint64_t cursor;
    uint64_t *unfinished;        /* for each slot: where its unsettled bytes begin, or NO_OFFSET */
    uint64_t dead_from, dead_to; /* the last dead region that ran on past its request */
};

/* Call it under the lock. A zone takes its writes only in order, and so one at a time. */
static bool must_wait(const struct walk_state *state)
{
    const bool ordered = state->zones && state->walk->kind == WALK_WRITE;
    for (size_t slot = 0; ordered && slot < exercise_slot_count(state->exercise); slot++)
        if (state->unfinished[slot] != NO_OFFSET)
            return true;
    return false;
}

/* Call it under the lock. Moves the cursor to bytes that can hold data, and says how many follow.
 */
static uint64_t room_at_cursor(struct walk_state *state)
{
    const uint64_t end = exercise_end(state->exercise);
    if (state->zones)
        state->cursor = zone_table_skip_gap(state->zones, state->cursor);
    return state->zones && state->cursor < end ? zone_table_room(state->zones, state->cursor)
                                               : end - state->cursor;
}

static enum supply next_record(void *context, struct worker *worker, struct request *request)
{
    struct walk_state *state = context;
    struct exercise *exercise = state->exercise;
    const uint64_t record = exercise->setup.record_bytes;
    if (state->leg_over)
        return SUPPLY_END;
    pthread_mutex_lock(&exercise->lock);
    if (must_wait(state)) {
        pthread_mutex_unlock(&exercise->lock);
        return SUPPLY_LATER;
    }
    const uint64_t room = room_at_cursor(state), offset = state->cursor;
    const uint64_t length = min_u64(record - (offset - exercise->setup.job.offset) % record, room);
    state->cursor += length;
    state->unfinished[worker_slot(worker, request)] = length > 0 ? offset : NO_OFFSET;
    pthread_mutex_unlock(&exercise->lock);
    if (length == 0)
        return SUPPLY_END;

    request->op = state->walk->kind == WALK_WRITE ? OP_WRITE : OP_READ;
    request->offset = offset;
    request->length = (uint32_t)length;
    if (request->op == OP_WRITE)
        stamp_fill(request->buffer, state->walk->stamp, offset, request->length);
    return SUPPLY_READY;
}

/* Call it under the lock. */
static void count_checked(struct walk_state *state, uint64_t offset, uint64_t end,
                          uint64_t latency_ns)
{
    if (state->walk->kind == WALK_WRITE || end <= offset)
        return;
    state->exercise->checked_bytes += end - offset;
    surface_mark_read(&state->exercise->surface, offset, end - offset, latency_ns);
}

/* The request is done with up to `reached`, which a dead region can carry past its end. */
static void settle(struct walk_state *state, const struct worker *worker,
                   const struct request *request, uint64_t reached, uint64_t latency_ns)
{
    const uint64_t end = request->offset + request->length;
    pthread_mutex_lock(&state->exercise->lock);
    state->unfinished[worker_slot(worker, request)] = reached < end ? reached : NO_OFFSET;
    count_checked(state, request->offset, min_u64(reached, end), latency_ns);
    if (reached > end) {
        state->dead_from = end;
        state->dead_to = reached;
        count_checked(state, state->cursor, reached, 0);
        state->cursor = max_u64(state->cursor, reached);
    }
    pthread_mutex_unlock(&state->exercise->lock);
}

static struct read_data reading_of(const struct walk_state *state, const uint8_t *data,
                                   uint64_t offset, size_t length)
{
    return (struct read_data){data, offset, length, state->walk->stamp, .excuse_unwritable = true};
}

static void watch_leg(struct walk_state *state, uint64_t now_ns)
{
    if (state->leg_end_ns && now_ns >= state->leg_end_ns)
        state->leg_over = true;
}

static bool accept_record(void *context, struct worker *worker, struct request *request,
                          uint64_t now_ns)
{
    struct walk_state *state = context;
    watch_leg(state, now_ns);
    const struct read_data reading =
        reading_of(state, request->buffer, request->offset, request->length);
    if (state->walk->kind == WALK_CHECK && !inspect_passes(worker, &reading))
        return false;
    settle(state, worker, request, request->offset + request->length,
           request->spanned_stop ? 0 : now_ns - request->start_ns);
    return true;
}

static size_t check_piece(void *context, struct worker *worker, const uint8_t *data,
                          uint64_t offset, size_t length)
{
    const struct read_data reading = reading_of(context, data, offset, length);
    return inspect_closely(worker, &reading);
}

/* Requests that were already on their way into a dead region need not find it again. */
static uint64_t skip_dead(struct walk_state *state, uint64_t offset)
{
    pthread_mutex_lock(&state->exercise->lock);
    if (offset >= state->dead_from && offset < state->dead_to)
        offset = state->dead_to;
    pthread_mutex_unlock(&state->exercise->lock);
    return offset;
}

static bool follow_record(void *context, struct worker *worker, struct request *request,
                          struct error *error)
{
    struct walk_state *state = context;
    if (!request_failed(request)) {
        const size_t judged =
            check_piece(state, worker, request->buffer, request->offset, request->length);
        settle(state, worker, request, request->offset + judged, 0);
        return true;
    }
    const bool at_pointer = state->zones && request->op == OP_WRITE;
    struct narrowing narrowing = {
        .worker = worker,
        .request = request,
        .stamp = state->walk->stamp,
        .limit = at_pointer ? request->offset + zone_table_room(state->zones, request->offset)
                            : exercise_end(state->exercise),
        .at_pointer = at_pointer,
        .salvage = state->walk->kind == WALK_CHECK ? check_piece : NULL,
        .context = state,
        .reached = skip_dead(state, request->offset),
    };
    const bool ok = narrow(&narrowing, error);
    watch_leg(state, clock_now(state->exercise->setup.context->clock));
    settle(state, worker, request, narrowing.reached, 0);
    return ok;
}

static double walk_fraction(void *context, const struct progress *progress)
{
    struct walk_state *state = context;
    const struct range_walk *walk = state->walk;
    (void)progress;
    pthread_mutex_lock(&state->exercise->lock);
    const double done = (double)(state->cursor - walk->start);
    pthread_mutex_unlock(&state->exercise->lock);
    const double whole = (double)max_u64(1, exercise_end(state->exercise) - walk->start);
    return ((double)walk->index + done / whole) / (double)walk->count;
}

static uint64_t frontier(const struct walk_state *state)
{
    const struct exercise *exercise = state->exercise;
    uint64_t lowest = state->cursor;
    for (size_t slot = 0; slot < exercise_slot_count(exercise); slot++)
        lowest = min_u64(lowest, state->unfinished[slot]);
    if (lowest == exercise_end(exercise))
        return lowest;
    return max_u64(state->walk->start, round_down(lowest, exercise_sector_bytes(&exercise->setup)));
}

static void close_zones(void *zones)
{
    zone_table_close(zones);
}

static bool run_legs(struct walk_state *state, struct range_walk *walk,
                     const struct exercise_stage *stage, struct measurement *sum,
                     struct error *error)
{
    struct exercise *exercise = state->exercise;
    const uint64_t leg_ns = exercise->keeper.every_ns;
    for (;;) {
        struct arena arena = {0};
        struct measurement *leg = arena_allocate(&arena, 1, sizeof *leg);
        state->leg_end_ns = leg_ns ? clock_now(exercise->setup.context->clock) + leg_ns : 0;
        state->leg_over = false;
        const bool ok = stage_run(exercise, stage, leg, error);
        /* What was not flushed may be lost, and that is no fault. */
        if (walk->kind != WALK_WRITE || (ok && !leg->unfinished))
            walk->reached = frontier(state);
        measurement_add_trial(sum, leg);
        arena_free(&arena);
        if (walk->noted)
            *walk->noted = walk->reached;
        if (!ok || !state->leg_over || walk->reached == exercise_end(exercise) ||
            interrupt_signal() || exercise_is_full(exercise))
            return ok;
        exercise_keep(exercise, false);
    }
}

bool walk_run(struct exercise *exercise, struct range_walk *walk, struct measurement *sum,
              struct error *error)
{
    const size_t slots = exercise_slot_count(exercise);
    const bool writes = walk->kind == WALK_WRITE;
    struct walk_state state = {.exercise = exercise, .walk = walk};
    const bool prepared =
        zones_prepare_walk(&exercise->setup, writes, &walk->start, &state.zones, error);
    walk->reached = state.cursor = walk->start;
    struct arena arena = {0};
    arena_defer(&arena, close_zones, state.zones);
    if (!prepared) {
        arena_free(&arena);
        return false;
    }
    state.unfinished = arena_allocate(&arena, slots, sizeof *state.unfinished);
    for (size_t slot = 0; slot < slots; slot++)
        state.unfinished[slot] = NO_OFFSET;
    const struct exercise_stage stage = {
        .activity = walk->activity,
        .load = writes ? LOAD_WRITE : LOAD_READ,
        .context = &state,
        .prepare = next_record,
        .accept = accept_record,
        .follow_up = follow_record,
        .fraction = walk_fraction,
    };
    const bool ok = run_legs(&state, walk, &stage, sum, error);
    arena_free(&arena);
    return ok;
}
