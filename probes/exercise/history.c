#include "probes/exercise/history.h"

#include <inttypes.h>

#include "core/engine/channel.h"
#include "core/result/view.h"

#define TABLES_MAX 3

uint64_t history_begin(struct history *history, const struct event *event)
{
    history->ring[history->count % HISTORY_EVENTS] = *event;
    return history->count++;
}

void history_end(struct history *history, uint64_t ticket, uint64_t end_ns, bool failed)
{
    struct event *event = &history->ring[ticket % HISTORY_EVENTS];
    if (history->count - ticket > HISTORY_EVENTS)
        return;
    event->end_ns = end_ns;
    event->ended = true;
    event->failed = failed;
}

void history_keep(struct history *history, uint64_t offset, uint64_t length,
                  uint32_t expected_write)
{
    if (history->incident_count == INCIDENTS_MAX)
        return;
    struct incident *incident = &history->incidents[history->incident_count++];
    *incident = (struct incident){offset, length, expected_write, .count = 0};
    const uint64_t remembered = min_u64(history->count, HISTORY_EVENTS);
    /* Each kind has its share, or a busy sector's reads would crowd out the write that matters. */
    uint32_t room[] = {[OP_READ] = 3, [OP_WRITE] = INCIDENT_EVENTS - 4, [OP_FLUSH] = 1};
    for (uint64_t age = 1; age <= remembered && incident->count < INCIDENT_EVENTS; age++) {
        const struct event *event = &history->ring[(history->count - age) % HISTORY_EVENTS];
        const bool overlaps =
            event->offset < offset + length && offset < event->offset + event->length;
        if (room[event->op] > 0 && (overlaps || event->op == OP_FLUSH)) {
            room[event->op]--;
            incident->events[incident->count++] = *event;
        }
    }
}

static json_t *number_if(bool known, uint64_t value)
{
    return known ? json_count(value) : json_null();
}

static const char *outcome_of(const struct event *event)
{
    return !event->ended ? "pending" : event->failed ? "failed" : "done";
}

static json_t *incident_to_json(const struct incident *incident)
{
    json_t *object = json_pack("{so so so}", "offset", json_count(incident->offset), "length",
                               json_count(incident->length), "expected_write",
                               number_if(incident->expected_write, incident->expected_write));
    json_t *list = json_put(object, "requests", json_array());
    for (size_t i = incident->count; i-- > 0;) {
        const struct event *event = &incident->events[i];
        json_t *entry = json_push(list, json_object());
        json_put(entry, "start_ns", json_count(event->start_ns));
        json_put(entry, "end_ns", number_if(event->ended, event->end_ns));
        json_put(entry, "thread", json_count(event->thread));
        json_put(entry, "op", json_text(operation_name(event->op)));
        json_put(entry, "write", number_if(event->op == OP_WRITE, event->write));
        json_put(entry, "offset", number_if(event->op != OP_FLUSH, event->offset));
        json_put(entry, "length", number_if(event->op != OP_FLUSH, event->length));
        json_put(entry, "outcome", json_text(outcome_of(event)));
    }
    return object;
}

static void tabulate(const struct incident *incident, struct result *result)
{
    static const struct column columns[] = {
        {"at (us)", UNIT_COUNT, false}, {"thread", UNIT_COUNT, false},
        {"request", UNIT_TEXT, false},  {"offset", UNIT_COUNT, false},
        {"bytes", UNIT_COUNT, false},   {"took", UNIT_NS, false},
    };
    char title[100];
    text_format(title, sizeof title,
                incident->expected_write ? "History of offset %s, which should hold write %" PRIu32
                                         : "History of offset %s",
                show_count(incident->offset).text, incident->expected_write);
    json_t *table = view_table(result, title, columns, COUNT_OF(columns));
    for (size_t i = incident->count; i-- > 0;) {
        const struct event *event = &incident->events[i];
        VIEW_ROW(table, json_count(event->start_ns / NS_PER_US), json_count(event->thread),
                 event->op == OP_WRITE ? json_textf("write %" PRIu32, event->write)
                                       : json_text(operation_name(event->op)),
                 number_if(event->op != OP_FLUSH, event->offset),
                 number_if(event->op != OP_FLUSH, event->length),
                 event->ended && !event->failed ? json_count(event->end_ns - event->start_ns)
                                                : json_text(outcome_of(event)));
    }
}

void history_report(const struct history *history, struct result *result)
{
    json_t *list = result_find(result, "history", json_array());
    for (size_t i = 0; i < history->incident_count; i++) {
        json_push(list, incident_to_json(&history->incidents[i]));
        if (i < TABLES_MAX)
            tabulate(&history->incidents[i], result);
    }
}
