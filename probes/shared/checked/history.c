#include "probes/shared/checked/history.h"

#include <stdlib.h>

#include "core/base/memory.h"

#define NEIGHBOUR_BYTES 65536 /* how far zeros or a discard are suspected of having overrun */

void history_init(struct history *history, uint64_t capacity)
{
    *history =
        (struct history){capacity, .ring = must_allocate((size_t)capacity, sizeof *history->ring)};
}

void history_free(struct history *history)
{
    free(history->ring);
    free(history->incidents);
}

void history_begin(struct history *history, struct past_request *request)
{
    request->action.turn = history->count++;
    request->action.last_turn = UINT64_MAX;
    history->ring[request->action.turn % history->capacity] = *request;
}

void history_end(struct history *history, struct past_request *request)
{
    request->action.last_turn = history->count - 1;
    if (request->action.turn >= history_oldest_turn(history))
        history->ring[request->action.turn % history->capacity] = *request;
}

const struct past_request *history_at(const struct history *history, uint64_t turn)
{
    return &history->ring[turn % history->capacity];
}

uint64_t history_oldest_turn(const struct history *history)
{
    return history->count - min_u64(history->count, history->capacity);
}

static bool concerns(const struct load_action *action, const struct incident *incident)
{
    const uint64_t slack = action->op >= OP_DISCARD ? NEIGHBOUR_BYTES : 0;
    const uint64_t before = min_u64(slack, incident->offset);
    return action->length == 0 ||
           action_touches(action, incident->offset - before, before + incident->length + slack);
}

void history_keep(struct history *history, const struct incident *incident)
{
    if (history->incident_count == FAILURES_MAX)
        return;
    history->incidents =
        must_resize(history->incidents, history->incident_count + 1, sizeof *incident);
    struct incident *kept = &history->incidents[history->incident_count++];
    *kept = *incident;
    /* Each kind has its share, or a busy sector's reads would crowd out the write that matters. */
    uint32_t room[OPERATION_COUNT] = {[OP_READ] = 2, [OP_WRITE] = 3,   [OP_FLUSH] = 1,
                                      [OP_PING] = 1, [OP_DISCARD] = 1, [OP_ZERO] = 1};
    for (uint64_t turn = history->count;
         turn-- > history_oldest_turn(history) && kept->count < INCIDENT_EVENTS;) {
        const struct past_request *event = history_at(history, turn);
        const bool own = turn == incident->request.action.turn;
        if (own || (room[event->action.op] > 0 && concerns(&event->action, incident))) {
            room[event->action.op] -= room[event->action.op] > 0;
            kept->events[kept->count++] = *event;
        }
    }
}
