/* Merges events into the result, adds them up, and words the totals. */
#include "core/result/events.h"

#include <ctype.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/units.h"

#define REPEAT_NS (5 * NS_PER_S) /* the same event again within this time is a repeat */
#define MESSAGE_BYTES 300

static const struct {
    const char *name, *one, *many;
} kinds[EVENT_KIND_COUNT] = {
    {"stall", "stall", "stalls"},
    {"timeout", "timeout", "timeouts"},
    {"reset", "reset", "resets"},
    {"retry", "failed or retried command", "failed or retried commands"},
    {"sense", "report of sense data", "reports of sense data"},
    {"kernel-log", "complaint in the kernel's log", "complaints in the kernel's log"},
};

const char *event_kind_name(enum event_kind kind)
{
    return kinds[kind].name;
}

static uint64_t figure(const json_t *entry, const char *key)
{
    const double value = json_get_number(entry, key);
    return value > 0 && value < 0x1p63 ? (uint64_t)value : 0;
}

static bool is_of_target(const json_t *entry, size_t target)
{
    return target == EVERY_TARGET || json_get_number(entry, "target") == (double)target;
}

static bool is_marked(const json_t *entry, const char *key)
{
    return json_is_true(json_object_get(entry, key));
}

/* Messages that differ only in a sector or a tag say the same. */
static bool same_but_for_numbers(const char *a, const char *b)
{
    for (;; a++, b++) {
        while (isdigit((unsigned char)*a))
            a++;
        while (isdigit((unsigned char)*b))
            b++;
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* The entry that takes the event in, or NULL if it gets its own. */
static json_t *entry_for(const json_t *entries, const struct event *event, const char *message)
{
    json_t *latest = NULL, *alike = NULL;
    size_t of_its_kind = 0;
    EACH_JSON (entry, entries) {
        if (!is_of_target(entry, event->target) ||
            strcmp(json_get_text(entry, "kind"), kinds[event->kind].name) != 0)
            continue;
        of_its_kind++;
        if (strcmp(json_get_text(entry, "device"), event->device ? event->device : "") != 0 ||
            is_marked(entry, "harmless") != event->harmless ||
            is_marked(entry, "predicts_failure") != event->predicts_failure)
            continue;
        latest = entry;
        if (same_but_for_numbers(json_get_text(entry, "message"), message))
            alike = entry;
    }
    if (of_its_kind >= EVENTS_OF_A_KIND || json_array_size(entries) >= EVENTS_IN_ALL)
        return alike && event->kind != EVENT_STALL ? alike : latest;
    const bool repeats =
        event->kind != EVENT_STALL && alike && event->at_ns <= figure(alike, "last_ns") + REPEAT_NS;
    return repeats ? alike : NULL;
}

static json_t *new_entry(const struct event *event, json_t *message)
{
    json_t *entry = json_pack("{so so so ss si sO}", "at_ns", json_count(event->at_ns), "target",
                              json_count(event->target), "device", json_text(event->device), "kind",
                              kinds[event->kind].name, "count", 0, "message", message);
    if (event->harmless)
        json_put(entry, "harmless", json_true());
    if (event->predicts_failure)
        json_put(entry, "predicts_failure", json_true());
    return entry;
}

void result_add_event(struct result *result, const struct event *event)
{
    char cut[MESSAGE_BYTES];
    text_format(cut, sizeof cut, "%s", event->message);
    json_t *entries = result_part(result, "events"), *message = json_text(cut);
    json_t *entry = entry_for(entries, event, json_as_text(message));
    if (!entry)
        entry = json_push(entries, new_entry(event, message));
    else if (!same_but_for_numbers(json_get_text(entry, "message"), json_as_text(message)))
        json_put(entry, "mixed", json_true());
    json_decref(message);
    json_put(entry, "count", json_count(figure(entry, "count") + max_u64(event->count, 1)));
    json_put(entry, "last_ns", json_count(max_u64(figure(entry, "last_ns"), event->at_ns)));
    if (event->kind != EVENT_STALL)
        return;
    json_put(entry, "duration_ns", json_count(figure(entry, "duration_ns") + event->duration_ns));
    json_put(entry, "longest_ns",
             json_count(max_u64(figure(entry, "longest_ns"), event->duration_ns)));
}

/* A kind from a later version is a complaint like any other. */
static enum event_kind kind_of(const json_t *entry)
{
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (strcmp(json_get_text(entry, "kind"), kinds[kind].name) == 0)
            return (enum event_kind)kind;
    return EVENT_KERNEL_LOG;
}

struct event_totals events_total(const struct result *result, size_t target)
{
    struct event_totals totals = {0};
    EACH_JSON (entry, result_part(result, "events")) {
        if (!is_of_target(entry, target) || is_marked(entry, "harmless"))
            continue;
        totals.count += figure(entry, "count");
        totals.counts[kind_of(entry)] += figure(entry, "count");
        totals.stalled_ns += figure(entry, "duration_ns");
        totals.longest_stall_ns = max_u64(totals.longest_stall_ns, figure(entry, "longest_ns"));
        totals.predicts_failure |= is_marked(entry, "predicts_failure");
    }
    return totals;
}

bool events_involve(const struct result *result, size_t target, const char *device)
{
    EACH_JSON (entry, result_part(result, "events"))
        if (is_of_target(entry, target) && !is_marked(entry, "harmless") &&
            json_text_is(entry, "device", device))
            return true;
    return false;
}

void events_describe(const struct event_totals *totals, struct text *out)
{
    uint64_t left = totals->count;
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        const uint64_t count = totals->counts[kind];
        if (count == 0)
            continue;
        const char *joint = left == totals->count ? "" : left == count ? " and " : ", ";
        left -= count;
        text_add(out, "%s%s %s", joint, show_count(count).text,
                 count == 1 ? kinds[kind].one : kinds[kind].many);
        if (kind == EVENT_STALL && count == 1)
            text_add(out, " of %s", show_ns(totals->stalled_ns).text);
        else if (kind == EVENT_STALL)
            text_add(out, " (%s in all, %s at most)", show_ns(totals->stalled_ns).text,
                     show_ns(totals->longest_stall_ns).text);
        else if (kind == EVENT_SENSE && totals->predicts_failure)
            text_add(out, " (the drive predicts its own failure)");
    }
}
