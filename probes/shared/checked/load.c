/* Carrying out a picker's actions, and keeping track of what each sector should hold. */
#include "probes/shared/checked/load.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/interrupt.h"
#include "core/base/memory.h"
#include "probes/shared/checked/commands.h"
#include "probes/shared/checked/judge.h"
#include "probes/shared/checked/resets.h"
#include "probes/shared/exercise/narrow.h"

struct load_stage {
    struct checked_load *load;
    const struct picker *picker;
};

void checked_open(struct checked_load *load, struct map_window *windows, size_t window_count,
                  uint64_t history_events)
{
    sector_map_init(&load->map, windows, window_count,
                    exercise_sector_bytes(&load->exercise->setup));
    load->map.keeps_apart = load->most_segments > 0;
    history_init(&load->history, history_events);
    const size_t slots = exercise_slot_count(load->exercise);
    const size_t pieces = (size_t)min_u64(checked_most_cells(load), PIECES_LIMIT);
    struct iovec *vectors = arena_allocate(&load->arena, slots * pieces, sizeof *vectors);
    load->slots = arena_allocate(&load->arena, slots, sizeof *load->slots);
    for (size_t i = 0; i < slots; i++)
        load->slots[i].scatter = (struct scatter){1, load->map.cell_bytes, vectors + i * pieces};
}

void checked_close(struct checked_load *load)
{
    arena_free(&load->arena);
    history_free(&load->history);
    sector_map_free(&load->map);
}

uint32_t checked_most_cells(const struct checked_load *load)
{
    return load->exercise->setup.record_bytes / load->map.cell_bytes;
}

uint64_t checked_elapsed_ns(const struct checked_load *load)
{
    return load->start_ns ? clock_now(load->exercise->setup.context->clock) - load->start_ns : 0;
}

static void enter(struct checked_load *load, struct load_slot *slot, const struct worker *worker,
                  uint64_t elapsed_ns)
{
    struct past_request *request = &slot->request;
    request->action.offset = slot->cells ? sector_map_offset(&load->map, slot->first) : 0;
    request->action.length = slot->cells * load->map.cell_bytes;
    request->start_ns = elapsed_ns;
    request->thread = worker->thread->index;
    if (request->action.op == OP_WRITE)
        request->write = load->last_write = load->last_write % (ZEROING_WRITE - 1) + 1;
    if (!slot->quiet)
        history_begin(&load->history, request);
    slot->busy = true;
    load->in_flight++;
    load->quiet_in_flight += slot->quiet;
}

static void leave(struct checked_load *load, struct load_slot *slot)
{
    sector_map_release(&load->map, slot->first, slot->cells);
    slot->busy = false;
    load->in_flight--;
    load->quiet_in_flight -= slot->quiet;
    load->quiet_reads += slot->quiet;
}

static void make_request(const struct checked_load *load, struct load_slot *slot,
                         const struct worker *worker, struct request *request)
{
    const struct load_action *action = &slot->request.action;
    if (!slot->buffer)
        slot->buffer = request->buffer;
    request->op = action->op;
    request->offset = action->offset;
    request->length = action->length;
    request->fua = action->fua;
    request->buffer = slot->buffer + action->buffer_offset;
    slot->scatter.pieces = action->pieces;
    request->scatter = action->pieces > 1 ? &slot->scatter : NULL;
    if (request->op == OP_READ)
        poison(request->buffer, request->length);
    if (request->op != OP_WRITE)
        return;
    stamp_fill(request->scatter ? worker_spare_buffer(worker) : request->buffer,
               stamp_of_write(load, slot->request.write), request->offset, request->length);
    if (request->scatter)
        scatter_spread(request, worker_spare_buffer(worker));
}

static enum supply next_request(void *context, struct worker *worker, struct request *request)
{
    const struct load_stage *stage = context;
    struct checked_load *load = stage->load;
    struct load_slot *slot = &load->slots[worker_slot(worker, request)];
    pthread_mutex_lock(&load->exercise->lock);
    if (load->start_ns == 0)
        load->start_ns = clock_now(worker->thread->context->clock);
    const uint64_t elapsed_ns = checked_elapsed_ns(load);
    slot->request = (struct past_request){0};
    slot->first = slot->cells = 0;
    slot->quiet = false;
    const enum supply supply =
        load->halt.code ? SUPPLY_END
                        : stage->picker->pick(stage->picker->context, worker, slot, elapsed_ns);
    if (supply == SUPPLY_READY)
        enter(load, slot, worker, elapsed_ns);
    pthread_mutex_unlock(&load->exercise->lock);
    if (supply == SUPPLY_READY)
        make_request(load, slot, worker, request);
    return supply;
}

static void between_batches(void *context, struct worker *worker)
{
    const struct picker *picker = ((const struct load_stage *)context)->picker;
    if (picker->between)
        picker->between(picker->context, worker);
}

/* Under the lock. */
static void end_event(struct checked_load *load, struct load_slot *slot, bool failed, bool remember)
{
    slot->request.end_ns = checked_elapsed_ns(load);
    slot->request.ended = true;
    slot->request.failed = failed;
    if (slot->quiet && remember)
        history_begin(&load->history, &slot->request);
    if (!slot->quiet || remember)
        history_end(&load->history, &slot->request);
}

static void count_request(struct checked_load *load, const struct load_action *action,
                          size_t judged)
{
    struct load_counts *counts = &load->counts;
    counts->reads += judged > 0;
    counts->writes += action->op == OP_WRITE;
    counts->flushes += action->op == OP_FLUSH;
    counts->over_limit += action->op <= OP_WRITE && action->length > load->limit_bytes;
    for (enum extra extra = 0; extra < EXTRA_COUNT; extra++)
        counts->extras[extra] += action_has(action, extra);
    load->exercise->checked_bytes += judged;
}

static void note_content(struct checked_load *load, const struct load_slot *slot)
{
    const enum operation op = slot->request.action.op;
    uint32_t *writes = load->map.writes + slot->first;
    if (op == OP_WRITE || op == OP_DISCARD)
        sector_map_set(&load->map, slot->first, slot->cells, slot->request.write);
    for (uint32_t i = 0; op == OP_ZERO && i < slot->cells; i++)
        if (writes[i] != UNKNOWN_WRITE || !load->doubts_zeros)
            writes[i] = ZEROING_WRITE;
}

static bool accept_request(void *context, struct worker *worker, struct request *request,
                           uint64_t now_ns)
{
    (void)now_ns;
    const struct load_stage *stage = context;
    struct checked_load *load = stage->load;
    struct load_slot *slot = &load->slots[worker_slot(worker, request)];
    size_t judged = 0;
    if (request->op == OP_READ && request->scatter) {
        scatter_gather(request, worker_spare_buffer(worker));
        memcpy(request->buffer, worker_spare_buffer(worker), request->length);
    }
    const bool right =
        request->op != OP_READ || judge_quickly(load, worker, slot, request, &judged);
    pthread_mutex_lock(&load->exercise->lock);
    end_event(load, slot, false, !right);
    count_request(load, &slot->request.action, judged);
    note_content(load, slot);
    checked_note_answer(load, request);
    if (stage->picker->ended)
        stage->picker->ended(stage->picker->context, slot);
    if (right)
        leave(load, slot);
    pthread_mutex_unlock(&load->exercise->lock);
    return right;
}

static void keep_error(struct checked_load *load, struct load_slot *slot,
                       const struct request *request)
{
    end_event(load, slot, true, true);
    struct incident incident = {INCIDENT_ERROR, slot->request, request->offset + request->moved,
                                request->length - request->moved,
                                .error_number = request_error_number(request)};
    text_format(incident.words, sizeof incident.words, "%s",
                request->detail ? request->detail : strerror(incident.error_number));
    if (request->exchange)
        incident.exchange = *request->exchange;
    history_keep(&load->history, &incident);
}

/*
 * The kernel sends again what a reset has cut off, but leaves that to the sender of a passthrough
 * command. And it announces some commands before it has asked the disk about them.
 */
static bool excuse_request(void *context, struct worker *worker, struct request *request)
{
    struct checked_load *load = ((const struct load_stage *)context)->load;
    struct load_slot *slot = &load->slots[worker_slot(worker, request)];
    pthread_mutex_lock(&load->exercise->lock);
    const bool cut_off =
        load->exercise->setup.job.route.traits.uncounted && request->start_ns < load->reset_end_ns;
    const bool refused = request->op >= OP_DISCARD && request->outcome == -EOPNOTSUPP;
    if (cut_off && !thread_stopping(worker->thread)) {
        request->disposition = DISPOSITION_FOLLOW;
        load->counts.resent++;
    } else if (cut_off || refused) {
        request->disposition = DISPOSITION_RELEASE;
        load->refused[request->op == OP_ZERO ? EXTRA_ZERO : EXTRA_DISCARD] |= refused;
        end_event(load, slot, true, true);
        sector_map_set(&load->map, slot->first, slot->cells, UNKNOWN_WRITE);
        leave(load, slot);
    } else {
        keep_error(load, slot, request);
    }
    pthread_mutex_unlock(&load->exercise->lock);
    return cut_off || refused;
}

static bool note_unwritable(struct worker *worker, const struct request *request,
                            struct error *error)
{
    const struct damage damage = {request->offset, request->length, .kind = DAMAGE_UNWRITABLE};
    if (!target_still_answers(worker, error))
        return false;
    exercise_note(worker->exercise, &damage);
    return true;
}

/* Afterwards the cells count as unknown, so nothing judges them until they are written again. */
static bool follow_request(void *context, struct worker *worker, struct request *request,
                           struct error *error)
{
    struct checked_load *load = ((const struct load_stage *)context)->load;
    struct load_slot *slot = &load->slots[worker_slot(worker, request)];
    const bool ok = request->op == OP_READ ? judge_closely(load, worker, slot, request, error)
                                           : note_unwritable(worker, request, error);
    pthread_mutex_lock(&load->exercise->lock);
    sector_map_set(&load->map, slot->first, slot->cells, UNKNOWN_WRITE);
    leave(load, slot);
    pthread_mutex_unlock(&load->exercise->lock);
    return ok;
}

static double fraction_done(void *context, const struct progress *progress)
{
    const struct picker *picker = ((const struct load_stage *)context)->picker;
    return picker->fraction ? picker->fraction(picker->context, progress) : 1;
}

/* The request that the watchdog named; failing that, it was a second try or the closing flush. */
void checked_note_hang(struct checked_load *load, const struct error *error)
{
    if (strcmp(error->code, "hang") != 0)
        return;
    struct incident incident = {INCIDENT_HANG, .offset = error->offset, .length = error->length,
                                .words = "no answer"};
    struct past_request *request = &incident.request;
    *request = (struct past_request){{error->offset, UINT64_MAX, .length = (uint32_t)error->length,
                                      .op = error->located ? OP_READ : OP_FLUSH}};
    for (size_t i = 0; i < exercise_slot_count(load->exercise); i++) {
        struct load_slot *slot = &load->slots[i];
        const struct load_action *action = &slot->request.action;
        if (!slot->busy || slot->request.ended)
            continue;
        if (slot->quiet)
            history_begin(&load->history, &slot->request);
        if (action->offset == error->offset && action->length == error->length) {
            *request = slot->request;
            commands_spell(load, &incident);
        }
    }
    if (!error->located && load->reset_end_ns == UINT64_MAX) {
        *request = load->reset;
        incident.exchange = (struct exchange){0};
    }
    history_keep(&load->history, &incident);
}

static bool run_stage(struct checked_load *load, const struct picker *picker,
                      struct measurement *measurement, struct error *error)
{
    struct load_stage own = {load, picker};
    const struct exercise_stage stage = {
        picker->activity, picker->load,   true,           &own,
        next_request,     accept_request, follow_request, fraction_done,
        between_batches,  excuse_request};
    for (size_t i = 0; i < exercise_slot_count(load->exercise); i++)
        load->slots[i].buffer = NULL;
    const bool ok = stage_run(load->exercise, &stage, measurement, error);
    if (!ok)
        checked_note_hang(load, error);
    if (ok && load->halt.code)
        *error = load->halt;
    return ok && !load->halt.code;
}

enum supply checked_pick_sweep(struct checked_load *load, struct load_slot *slot, uint32_t *cursor,
                               uint32_t since)
{
    while (*cursor < load->map.cells && load->map.writes[*cursor] <= since)
        ++*cursor;
    if (*cursor == load->map.cells)
        return SUPPLY_END;
    slot->request.action.op = OP_READ;
    slot->quiet = true;
    slot->first = *cursor;
    slot->cells = sector_map_claim(&load->map, slot->first, checked_most_cells(load), true);
    *cursor += slot->cells;
    return slot->cells > 0 ? SUPPLY_READY : SUPPLY_LATER;
}

struct sweep {
    struct checked_load *load;
    uint32_t cursor;
};

static enum supply pick_sweep(void *context, struct worker *worker, struct load_slot *slot,
                              uint64_t elapsed_ns)
{
    (void)worker, (void)elapsed_ns;
    struct sweep *sweep = context;
    return checked_pick_sweep(sweep->load, slot, &sweep->cursor, UNKNOWN_WRITE);
}

static bool cut_short(const struct exercise *exercise)
{
    return interrupt_signal() || exercise_is_full(exercise);
}

bool checked_run(struct checked_load *load, const struct picker *picker, bool sweep,
                 struct error *error)
{
    struct sweep all = {load};
    const struct picker sweeper = {"reading it all back", LOAD_READ, &all, pick_sweep};
    commands_prepare(load);
    const bool ok =
        run_stage(load, picker, &load->main, error) &&
        (!sweep || cut_short(load->exercise) || run_stage(load, &sweeper, &load->sweep, error));
    load->complete = ok && !cut_short(load->exercise);
    return ok;
}
