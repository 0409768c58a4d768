#include "probes/exercise/history.h"

#include <inttypes.h>

#include "core/engine/channel.h"
#include "core/result/field.h"

#define TABLES_MAX 3

uint64_t history_begin(struct history *history, const struct event *event)
{
    history->ring[history->count % history->capacity] = *event;
    return history->count++;
}

void history_end(struct history *history, uint64_t ticket, uint64_t end_ns, bool failed)
{
    struct event *event = &history->ring[ticket % history->capacity];
    if (history->count - ticket > history->capacity)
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
    const uint64_t remembered = min_u64(history->count, history->capacity);
    /* Each kind has its share, or a busy sector's reads would crowd out the write that matters. */
    uint32_t room[] = {[OP_READ] = 3, [OP_WRITE] = INCIDENT_EVENTS - 4, [OP_FLUSH] = 1};
    for (uint64_t age = 1; age <= remembered && incident->count < INCIDENT_EVENTS; age++) {
        const struct event *event = &history->ring[(history->count - age) % history->capacity];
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

static void add_event(struct table *table, const struct event *event)
{
    const bool write = event->op == OP_WRITE, placed = event->op != OP_FLUSH;
    json_t *request =
        write ? json_textf("write %" PRIu32, event->write) : json_text(operation_name(event->op));
    json_t *took = event->ended && !event->failed ? json_count(event->end_ns - event->start_ns)
                                                  : json_text(outcome_of(event));
    TABLE_ROW(table, field_count("start_ns", NULL, UNIT_NS, event->start_ns),
              field_json("end_ns", NULL, UNIT_NS, number_if(event->ended, event->end_ns)),
              field_count(NULL, "at (us)", UNIT_COUNT, event->start_ns / NS_PER_US),
              field_count("thread", "thread", UNIT_COUNT, event->thread),
              field_text("op", NULL, operation_name(event->op)),
              field_json("write", NULL, UNIT_COUNT, number_if(write, event->write)),
              field_json(NULL, "request", UNIT_TEXT, request),
              field_json("offset", "offset", UNIT_COUNT, number_if(placed, event->offset)),
              field_json("length", "bytes", UNIT_COUNT, number_if(placed, event->length)),
              field_text("outcome", NULL, outcome_of(event)),
              field_json(NULL, "took", UNIT_NS, took));
}

void history_report(const struct history *history, struct result *result)
{
    json_t *list = result_find(result, "history", json_array());
    for (size_t i = 0; i < history->incident_count; i++) {
        const struct incident *incident = &history->incidents[i];
        json_t *object = FIELDS_SAVE(
            json_push(list, json_object()),
            field_count("offset", NULL, UNIT_COUNT, incident->offset),
            field_count("length", NULL, UNIT_BYTES, incident->length),
            field_nonzero("expected_write", NULL, UNIT_COUNT, incident->expected_write));
        char title[100];
        text_format(title, sizeof title,
                    incident->expected_write
                        ? "History of offset %s, which should hold write %" PRIu32
                        : "History of offset %s",
                    show_count(incident->offset).text, incident->expected_write);
        struct table table = {i < TABLES_MAX ? result : NULL, title,
                              json_put(object, "requests", json_array()), NULL};
        for (size_t event = incident->count; event-- > 0;)
            add_event(&table, &incident->events[event]);
    }
}
